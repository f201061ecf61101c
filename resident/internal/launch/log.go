package launch

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

const (
	maxLog  = 4 << 20
	maxTail = 2000 // bytes of output that go into a message
)

// boundedLog is a file that drops its older half whenever it is full.
type boundedLog struct {
	file    *os.File
	size    int64
	midLine bool
}

func createLog(path string) (*boundedLog, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	return &boundedLog{file: file}, err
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
		kept, err := readEnd(l.file, maxLog/2)
		if err == nil {
			err = l.file.Truncate(0)
		}
		if err != nil {
			return err
		}
		kept = append(kept, p...)
		p, l.size = append([]byte("[earlier output dropped]\n"), kept[max(0, len(kept)-maxLog/2):]...), 0
	}
	n, err := l.file.Write(p)
	l.size += int64(n)
	return err
}

func readEnd(file *os.File, limit int64) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-limit), limit))
}

// LogEnd returns the end of the log of a launch that has ended, fit to show.
func (r Record) LogEnd() string {
	end, err := logEnd(r.Log)
	if err != nil {
		return fmt.Sprintf("[it left no log, so the sidecar may have stopped just before starting it: %v]", err)
	}
	return end
}

func logEnd(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := readEnd(file, 4*maxTail)
	return tail(string(data)), err
}

// tail returns the last lines of output that hold anything, safe for a terminal.
func tail(output string) string {
	var lines []string
	for line := range strings.Lines(output) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			lines = append(lines, line)
		}
	}
	text := strings.Join(lines, "\n")
	if len(text) > maxTail {
		text = "…" + strings.ToValidUTF8(text[len(text)-maxTail:], "")
	}
	return frame.Printable(text)
}
