package codex

import (
	"bytes"
	"encoding/json"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// A turn's context is written just before its first hook, so it is nearly
// always in the smallest tail of the transcript.
const (
	smallestTail = 32 << 10
	largestTail  = 32 << 20
)

// entry is one line of a thread's transcript.
type entry struct {
	Type    string `json:"type"`
	Payload struct {
		Type     string `json:"type"`
		Turn     string `json:"turn_id"`
		Reviewer string `json:"approvals_reviewer"`
		Sandbox  struct {
			Type string `json:"type"`
		} `json:"sandbox_policy"`
		Collaboration struct {
			Mode string `json:"mode"`
		} `json:"collaboration_mode"`
	} `json:"payload"`
}

// lastEntry returns the last whole line of tail that holds mark and that wanted accepts.
func lastEntry(tail []byte, mark string, wanted func(entry) bool) (entry, bool) {
	for {
		at := bytes.LastIndex(tail, []byte(mark))
		if at < 0 {
			return entry{}, false
		}
		start := bytes.LastIndexByte(tail[:at], '\n') + 1
		line, _, _ := bytes.Cut(tail[start:], []byte{'\n'})
		var e entry
		if json.Unmarshal(line, &e) == nil && wanted(e) {
			return e, true
		}
		tail = tail[:start]
	}
}

// turnPermissions reads the real modes of a turn from the transcript. With no turn, it takes the latest.
func turnPermissions(transcript, turn string) frame.Permissions {
	for size := int64(smallestTail); size <= largestTail; size *= 4 {
		tail := hook.Tail(transcript, size)
		e, found := lastEntry(tail, `"turn_context"`, func(e entry) bool { return e.Type == "turn_context" })
		if found && (turn == "" || e.Payload.Turn == turn) {
			return e.permissions()
		}
		if found || int64(len(tail)) < size {
			break
		}
	}
	return hook.Unsure()
}

func (e entry) permissions() frame.Permissions {
	modes := frame.Modes{
		Runtime:     runtimeMode(e.Payload.Sandbox.Type, e.Payload.Reviewer != "" && e.Payload.Reviewer != "user"),
		Interaction: frame.InteractionMode(e.Payload.Collaboration.Mode),
	}
	if modes.Runtime == "" || modes.Interaction.Rank() < 0 {
		return hook.Unsure()
	}
	return frame.Permissions{Modes: modes}
}

// runtimeMode returns "" for a sandbox that it does not know. reviewed says
// that a model, not the person, answers requests for approval.
func runtimeMode(sandbox string, reviewed bool) frame.RuntimeMode {
	switch {
	case sandbox == "danger-full-access":
		return frame.FullAccess
	case sandbox != "read-only" && sandbox != "workspace-write":
		return ""
	case reviewed:
		return frame.Auto
	case sandbox == "workspace-write":
		return frame.AutoAcceptEdits
	}
	return frame.ApprovalRequired
}

// Observe implements [hook.Adapter]. Codex runs no hook when a turn fails.
func (a *Adapter) Observe(m hook.Memory) hook.Moment {
	_, over := lastEntry(hook.Tail(m.Transcript, smallestTail), `"task_complete"`, func(e entry) bool {
		return e.Payload.Type == "task_complete" && e.Payload.Turn == m.Turn
	})
	if over {
		return hook.Halt
	}
	return hook.Unknown
}
