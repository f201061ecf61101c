package report

import (
	"bytes"
	"fmt"
)

// A Clip is a writer that keeps the first Head and the last Tail bytes it is given.
type Clip struct {
	Head, Tail int

	head, tail []byte
	total      int64
}

func newMessage() *Clip { return &Clip{Head: messageHead, Tail: messageTail} }

// NewTail returns a clip for as much of the end of some output as an error can show.
func NewTail() *Clip { return &Clip{Tail: messageHead + messageTail} }

func (c *Clip) Write(p []byte) (int, error) {
	c.add(p)
	return len(p), nil
}

func (c *Clip) add(p []byte) {
	c.total += int64(len(p))
	n := min(len(p), c.Head-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, last(p[n:], c.Tail)...)
	if len(c.tail) > 2*c.Tail { // so each byte is moved once at most
		c.tail = append(c.tail[:0], last(c.tail, c.Tail)...)
	}
}

// String returns what was kept, with a line that says how much was not.
func (c *Clip) String() string {
	tail := last(c.tail, c.Tail)
	gap := c.total - int64(len(c.head)+len(tail))
	if gap == 0 {
		return string(c.head) + string(tail)
	}
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", c.head, gap, tail)
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }

const maxLine = 256 << 10

// Lines is a writer that passes on whole lines with their line feed, and a very long line in pieces.
type Lines struct {
	// Each must not keep its argument.
	Each func(line []byte)

	partial []byte
}

func (l *Lines) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		l.partial = append(l.partial, line...)
		if line[len(line)-1] == '\n' || len(l.partial) >= maxLine {
			l.Flush()
		}
	}
	return len(p), nil
}

// Flush passes on a last line that has no line feed.
func (l *Lines) Flush() {
	if len(l.partial) > 0 {
		l.Each(l.partial)
		l.partial = l.partial[:0]
	}
}
