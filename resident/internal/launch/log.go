package launch

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

const (
	maxLog  = 4 << 20
	maxTail = 2000 // bytes of output that go into a message

	droppedNotice = "[earlier output dropped]\n"
)

// boundedLog is a file that drops its older half whenever it is full.
type boundedLog struct {
	path    string
	file    *os.File
	size    int64
	midLine bool
}

func createLog(path string) (*boundedLog, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	return &boundedLog{path: path, file: file}, err
}

func (l *boundedLog) Close() error { return l.file.Close() }

// Write never fails: a full disk may cost output, but must not break the agent's pipe.
func (l *boundedLog) Write(p []byte) (int, error) {
	_ = l.append(p)
	return len(p), nil
}

// line adds text as a line of its own.
func (l *boundedLog) line(text string) error {
	if l.midLine {
		text = "\n" + text
	}
	return l.append([]byte(text + "\n"))
}

func (l *boundedLog) append(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	l.midLine = p[len(p)-1] != '\n'
	if l.size+int64(len(p)) > maxLog {
		if err := l.dropOlderHalf(); err != nil {
			return err
		}
	}
	n, err := l.file.Write(p)
	l.size += int64(n)
	return err
}

// dropOlderHalf replaces the file, so that a [LogFollower] can read the old one to its end.
func (l *boundedLog) dropOlderHalf() error {
	kept, err := files.ReadEnd(l.file, maxLog/2)
	if err != nil {
		return err
	}
	next, err := createLog(l.path + ".new")
	if err != nil {
		return err
	}
	err = next.append(append([]byte(droppedNotice), kept...))
	if err == nil {
		err = os.Rename(next.path, l.path)
	}
	if err != nil {
		return errors.Join(err, next.Close())
	}
	l.file.Close()
	l.file, l.size = next.file, next.size
	return nil
}

// LogEnd returns the end of the log of a launch that has ended, fit to show.
func (r Record) LogEnd() string {
	end, err := logEnd(r.Log, maxTail)
	if err != nil {
		return fmt.Sprintf("[it left no log, so the sidecar may have stopped just before starting it: %v]", err)
	}
	return end
}

func logEnd(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := files.ReadEnd(file, 4*int64(limit))
	return tail(string(data), limit), err
}

// tail returns the last lines of output that hold anything, safe for a terminal.
func tail(output string, limit int) string {
	var lines []string
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, " \t\r\n")
		if line != "" {
			lines = append(lines, line)
		}
	}
	text := strings.Join(lines, "\n")
	if len(text) > limit {
		text = "…" + strings.ToValidUTF8(text[len(text)-limit:], "")
	}
	return safetext.Printable(text)
}
