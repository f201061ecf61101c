package hook

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// A host may write its transcript a little late. These bound the wait for it.
const (
	lagAtTurnEnd  = time.Second
	lagAtToolCall = 500 * time.Millisecond
)

// take is [SeatState.Take] together with the search for receipts.
func (l *Link) take(s *SeatState, d Declaration) bool {
	if d.Kind == Start || d.Unannounced != "" && d.Session != s.Session {
		l.scan(s) // a last look at the session that is replaced
		l.store.removeQuestions(questionPrefix(s.Session))
	}
	l.store.endQuestions(d)
	if !s.Take(d, time.Now()) {
		return false
	}
	if len(s.Handed) == 0 && d.Kind != Prompt {
		return true
	}
	unseen := len(s.Handed)
	if d.Text != "" {
		s.see(Entry{ContextEntry, d.Text})
	}
	switch d.Kind {
	case TurnEnd, Halted, Interrupted, Unloaded, Prompt, ProgramPrompt, WakePrompt:
		l.scanUntil(s, time.Now().Add(max(lagAtTurnEnd, l.adapter.Limits().Lag)), func(handed) bool { return true })
		if s.endTurn(d.Kind == TurnEnd) {
			s.Trouble = fmt.Sprintf("bedsit cannot read the transcript of %s, so mail that the model was given stays unread", l.adapter.Describe(*s))
		}
	case ToolCall:
		// The call may complete the very task that a hook has just handed over.
		l.scanUntil(s, time.Now().Add(lagAtToolCall), func(h handed) bool { return time.Since(time.UnixMilli(h.At)) < lagAtToolCall })
	default:
		l.scan(s)
	}
	if d.Kind == Prompt {
		s.Misses = nil
	}
	if len(s.Handed) != unseen {
		s.NoMailFile = ""
	}
	return true
}

// scanUntil scans until no message is awaited that is worth the wait, or the deadline has passed.
func (l *Link) scanUntil(s *SeatState, deadline time.Time, worthWaiting func(handed) bool) {
	l.scan(s)
	for slices.ContainsFunc(s.awaited(), worthWaiting) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
		l.scan(s)
	}
}

// scan reads the whole lines that the transcript has gained, for as long as a message is unseen.
func (l *Link) scan(s *SeatState) {
	if len(s.Handed) == 0 {
		return
	}
	file, size := openRegular(s.Transcript)
	if file == nil {
		return
	}
	defer file.Close()
	if size < s.Scanned { // it was written anew
		s.Scanned = 0
	}
	lines := bufio.NewReader(io.NewSectionReader(file, s.Scanned, size-s.Scanned))
	for len(s.Handed) > 0 {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		s.Scanned += int64(len(line))
		s.see(l.adapter.ReadEntry(line))
	}
}

// handOver notes that the host is being given these messages.
func handOver(s *SeatState, ids []string, byTool bool) {
	if len(ids) == 0 {
		return
	}
	var size int64
	if info, err := os.Stat(s.Transcript); err == nil {
		size = info.Size()
	}
	s.hand(ids, byTool, size, time.Now())
}

// Tail returns up to size bytes from the end of a file, or none if there is no such file.
func Tail(path string, size int64) []byte {
	file, _ := openRegular(path)
	if file == nil {
		return nil
	}
	defer file.Close()
	data, _ := files.ReadEnd(file, size) // what could be read will do
	return data
}

// FirstLine returns the first line of a file, or nothing if there is no such file.
func FirstLine(path string) []byte {
	file, _ := openRegular(path)
	if file == nil {
		return nil
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 4<<20)).ReadBytes('\n') // what could be read will do
	return line
}

// openRegular returns nil for anything but a regular file, since opening a pipe would block.
func openRegular(path string) (file *os.File, size int64) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0
	}
	file, err = os.Open(path)
	if err != nil {
		return nil, 0
	}
	return file, info.Size()
}
