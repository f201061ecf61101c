package lane

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

const (
	logHead = 1 << 20
	logTail = 3 << 20
	// A result may be read long after its run, so a log goes only when it is
	// older than keptTime and not among the last keptLogs, or to stay below keptBytes.
	keptLogs  = 100
	keptTime  = 7 * 24 * time.Hour
	keptBytes = 1 << 30
	// trimEvery spares most runs the listing of the folder.
	trimEvery = time.Minute
)

// A LogFile is the output of a run that has ended.
type LogFile struct {
	Path, Role string
	Ended      time.Time
	Bytes      int64
}

// Logs lists the logs of ended runs, oldest first. Any of them may be deleted.
func (l *Lanes) Logs() ([]LogFile, error) { return l.logs.ended() }

// logFolder names each log TIME-RANDOM_ROLE.log.
type logFolder struct {
	dir string

	mu      sync.Mutex
	open    map[string]bool
	trimmed time.Time
}

func (f *logFolder) ended() ([]LogFile, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var logs []LogFile
	for _, entry := range entries {
		path := filepath.Join(f.dir, entry.Name())
		_, escaped, named := strings.Cut(strings.TrimSuffix(entry.Name(), ".log"), "_")
		role, roleErr := url.PathUnescape(escaped)
		if info, err := entry.Info(); err == nil && roleErr == nil && named && !f.open[path] {
			logs = append(logs, LogFile{Path: path, Role: role, Ended: info.ModTime(), Bytes: info.Size()})
		}
	}
	return logs, err
}

// trim removes the logs that are past the limits.
func (f *logFolder) trim() {
	logs, _ := f.ended() // a later run tries again
	var bytes int64
	for i, log := range slices.Backward(logs) {
		bytes += log.Bytes
		if bytes > keptBytes || len(logs)-i > keptLogs && time.Since(log.Ended) > keptTime {
			_ = os.Remove(log.Path) // cleanup may have been quicker
		}
	}
}

func (f *logFolder) isTrimDue() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.trimmed) < trimEvery {
		return false
	}
	f.trimmed = time.Now()
	return true
}

// create starts a log, and makes room for it.
func (f *logFolder) create(role string) (*runLog, error) {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return nil, err
	}
	if f.isTrimDue() {
		f.trim()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := os.CreateTemp(f.dir, time.Now().UTC().Format("20060102-150405")+"-*_"+url.PathEscape(role)+".log")
	if err != nil {
		return nil, err
	}
	f.open[file.Name()] = true
	return &runLog{folder: f, path: file.Name(), file: file, room: logHead, rest: report.Clip{Tail: logTail}}, nil
}

// A runLog writes the start of the output as it comes, and the end when it is closed.
type runLog struct {
	folder *logFolder
	path   string
	file   *os.File
	room   int
	rest   report.Clip
	err    error
}

// Write never fails, so that a full disk does not stop the output from being read.
func (l *runLog) Write(p []byte) (int, error) {
	n := min(len(p), l.room)
	l.room -= n
	if n > 0 && l.err == nil {
		_, l.err = l.file.Write(p[:n])
	}
	_, _ = l.rest.Write(p[n:]) // a clip takes everything
	return len(p), nil
}

func (l *runLog) close() error {
	_, err := l.file.WriteString(l.rest.String())
	l.folder.mu.Lock()
	defer l.folder.mu.Unlock()
	delete(l.folder.open, l.path)
	return cmp.Or(l.err, err, l.file.Close())
}
