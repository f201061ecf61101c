package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// What a hook looks for was mostly written just before it, so the search starts with a small tail.
const (
	smallestTail = 32 << 10
	largestTail  = 32 << 20
)

// sideChat is the source of a thread that /side opened.
const sideChat = "tui_side_chat"

// entry is one line of a thread's transcript.
type entry struct {
	Type    string `json:"type"`
	Payload struct {
		Type     string                   `json:"type"`
		Turn     string                   `json:"turn_id"`
		Source   string                   `json:"thread_source"`
		Reviewer string                   `json:"approvals_reviewer"`
		Error    struct{ Message string } `json:"error"`
		Sandbox  struct {
			Type string `json:"type"`
		} `json:"sandbox_policy"`
		// Codex 0.169 has the collaboration mode in a turn's context, and later ones at its start.
		Collaboration struct {
			Mode string `json:"mode"`
		} `json:"collaboration_mode"`
		CollaborationKind string `json:"collaboration_mode_kind"`
	} `json:"payload"`
}

// lastEntry returns the latest entry of a kind, which is its type or its payload's.
func lastEntry(transcript, kind string) (entry, bool) {
	for size := int64(smallestTail); size <= largestTail; size *= 4 {
		tail := hook.Tail(transcript, size)
		if e, found := lastIn(tail, kind); found || int64(len(tail)) < size {
			return e, found
		}
	}
	return entry{}, false
}

func lastIn(tail []byte, kind string) (entry, bool) {
	for {
		at := bytes.LastIndex(tail, []byte(`"`+kind+`"`))
		if at < 0 {
			return entry{}, false
		}
		start := bytes.LastIndexByte(tail[:at], '\n') + 1
		line, _, _ := bytes.Cut(tail[start:], []byte{'\n'})
		var e entry
		if json.Unmarshal(line, &e) == nil && (e.Type == kind || e.Payload.Type == kind) {
			return e, true
		}
		tail = tail[:start]
	}
}

// turnPermissions reads the real modes of a turn from the transcript. With no turn, it takes the latest.
func (a *Adapter) turnPermissions(transcript, turn string) frame.Permissions {
	if transcript == "" {
		return a.unreadable("it keeps no transcript of this thread")
	}
	context, found := lastEntry(transcript, "turn_context")
	if !found || turn != "" && context.Payload.Turn != turn {
		return a.unreadable("its transcript does not hold this turn's settings")
	}
	s := settings{context.Payload.Sandbox.Type, context.Payload.Reviewer, context.Payload.Collaboration.Mode}
	if s.collaboration == "" {
		started, _ := lastEntry(transcript, "task_started")
		if started.Payload.Turn == context.Payload.Turn {
			s.collaboration = started.Payload.CollaborationKind
		}
	}
	return a.permissions(s)
}

// lastFailure returns the provider's message if a turn has died. With no turn, it takes the latest.
func lastFailure(transcript, turn string) string {
	ended, _ := lastIn(hook.Tail(transcript, smallestTail), "task_complete")
	if turn != "" && ended.Payload.Turn != turn {
		return ""
	}
	return ended.Payload.Error.Message
}

// isSideChat reports whether a forked thread is a side conversation, which has no transcript or says so in it.
func (a *Adapter) isSideChat(transcript string) bool {
	if transcript == "" {
		return !a.oneShot()
	}
	var first entry
	_ = json.Unmarshal(hook.FirstLine(transcript), &first) // an unknown source counts as the person's
	return cmp.Or(first.Payload.Source, "user") != "user"
}

// findTranscript returns the path of a thread's transcript, or "".
func (a *Adapter) findTranscript(thread string) string {
	if path, ok := a.transcripts.Load(thread); ok {
		return path.(string)
	}
	sessions := filepath.Join(homeDir(os.Getenv), "sessions")
	all, _ := fs.Glob(os.DirFS(sessions), "*/*/*/rollout-*.jsonl") // the pattern is sound
	for _, name := range all {
		if strings.HasSuffix(name, "-"+thread+".jsonl") {
			path := filepath.Join(sessions, name)
			a.transcripts.Store(thread, path)
			return path
		}
	}
	return ""
}

// ReadEntry implements [hook.Adapter]. Only a response item is part of the
// conversation. The other lines also hold results that a script never printed.
func (*Adapter) ReadEntry(line []byte) hook.Entry {
	var e struct {
		Type    string
		Payload struct {
			Type, Role      string
			Content, Output json.RawMessage
		}
	}
	if json.Unmarshal(line, &e) != nil || e.Type != "response_item" {
		return hook.Entry{}
	}
	item := e.Payload
	switch {
	case strings.HasSuffix(item.Type, "_call_output"):
		return hook.Entry{Kind: hook.ResultEntry, Text: string(item.Output)}
	case strings.HasSuffix(item.Type, "_call"), item.Role == "assistant":
		return hook.Entry{Kind: hook.ReplyEntry}
	case item.Type == "message":
		return hook.Entry{Kind: hook.ContextEntry, Text: string(item.Content)}
	}
	return hook.Entry{}
}

// TurnIsOver implements [hook.Adapter]. A script that calls tools can outlive its turn.
func (*Adapter) TurnIsOver(s hook.SeatState, turn string) bool {
	if turn == "" {
		return false
	}
	if turn != s.Turn {
		started, found := lastEntry(s.Transcript, "task_started")
		return found && started.Payload.Turn != turn
	}
	tail := hook.Tail(s.Transcript, smallestTail)
	completed, _ := lastIn(tail, "task_complete")
	aborted, _ := lastIn(tail, "turn_aborted")
	return completed.Payload.Turn == turn || aborted.Payload.Turn == turn
}
