package gemini

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Observe implements [hook.Adapter]. No hook tells of Escape, of a yes to a prompt, or of
// messages that compression or a rewind has taken away, among which the briefing may be.
func (a *Adapter) Observe(_ context.Context, s hook.SeatState) hook.Declaration {
	if s.State != frame.Idle {
		end := last(s.Transcript, func(r record) bool { return r.cancels() || r.fails() || r.goesOn() })
		ofThisTurn := end.Timestamp.UnixMilli() >= s.Attended
		switch {
		case ofThisTurn && end.fails():
			return hook.Declaration{Kind: hook.Halted, Failure: end.text()}
		case ofThisTurn && end.cancels():
			return hook.Declaration{Kind: hook.Interrupted}
		}
	}
	if s.State == frame.Blocked && a.runsCommand(lastMessage(s.Transcript).running()) {
		return hook.Declaration{Kind: hook.ToolsDone}
	}
	// Between turns, the next prompt's hook sees this.
	if a.watched.advance(s.Transcript) && s.State != frame.Idle && !holdsBriefing(s.Transcript) {
		return hook.Declaration{Kind: hook.Compacted}
	}
	return hook.Declaration{}
}

// runsCommand reports whether the shell command of one of the calls has started. Until it ends, that is the only sign of a yes.
func (a *Adapter) runsCommand(calls []toolCall) bool {
	processes, _ := peer.List() // without them, the command's end will tell
	for _, p := range processes {
		if p.Parent != a.process.PID {
			continue
		}
		script := strings.Join(peer.Args(p.PID), " ")
		for _, call := range calls {
			command := strings.TrimSpace(setup.Lookup[string](call.Args, "command"))
			if call.Name == shellTool && strings.Contains(script, "\n"+command+"\n") {
				return true
			}
		}
	}
	return false
}

func (r record) cancels() bool { return r.Type == "info" && r.text() == "Request cancelled." }

func (r record) fails() bool { return r.Type == "error" && strings.HasPrefix(r.text(), "[API Error") }

// goesOn reports whether r is a prompt or a reply, as opposed to the tidying up that follows Escape.
func (r record) goesOn() bool {
	if r.Type == "user" {
		return bytes.HasPrefix(r.Content, []byte(`[{"text"`))
	}
	return r.Type == "gemini" && !slices.ContainsFunc(r.ToolCalls, func(call toolCall) bool { return call.Status == "cancelled" })
}

// failureOf returns why a terminal's latest request has had no reply.
func failureOf(transcript string) string {
	end := last(transcript, func(r record) bool { return r.isMessage() || r.Type == "error" })
	return cmp.Or(end.text(), "the model gave no answer")
}

// reportedFailure returns the cause of a request's failure, or "". Headless, Gemini CLI
// records that only in a report in the temporary folder, which names no session.
func reportedFailure(requested time.Time) string {
	entries, _ := os.ReadDir(os.TempDir()) // no folder, no report; the names sort by time
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "gemini-client-error-Turn.run") {
			continue
		}
		info, err := entry.Info()
		if err == nil && info.ModTime().After(requested) {
			return setup.Lookup[string](hook.Tail(filepath.Join(os.TempDir(), entry.Name()), maxTail), "error", "message")
		}
	}
	return ""
}

// position is a place in a transcript.
type position struct {
	path   string
	offset int64
}

// advance moves to the end of a transcript, and reports whether messages were taken away meanwhile.
func (p *position) advance(path string) (removed bool) {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	before := *p
	*p = position{path, info.Size()}
	if path != before.path || p.offset <= before.offset {
		return false
	}
	for line := range bytes.Lines(hook.Tail(path, p.offset-before.offset)) {
		removed = removed || bytes.HasPrefix(line, []byte(`{"$`)) && parse(line).removes()
	}
	return removed
}
