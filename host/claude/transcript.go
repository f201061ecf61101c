package claude

import (
	"encoding/json"

	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// ReadEntry implements [hook.Adapter]. The transcript also holds each hook's
// raw output and each tool's raw result, which the model may never be given.
// It is written with a delay, so the model's replies prove no order and are not reported.
func (*Adapter) ReadEntry(line []byte) hook.Entry {
	var e struct {
		Type        string
		IsSidechain bool
		Message     struct{ Content json.RawMessage }
		Attachment  struct {
			Type            string
			Content, Prompt json.RawMessage
		}
	}
	if json.Unmarshal(line, &e) != nil || e.IsSidechain {
		return hook.Entry{}
	}
	switch {
	case e.Type == "user": // a prompt, or the results of tools
		return hook.Entry{Kind: hook.ContextEntry, Text: string(e.Message.Content)}
	case e.Attachment.Type == "hook_additional_context":
		return hook.Entry{Kind: hook.ContextEntry, Text: string(e.Attachment.Content)}
	case e.Attachment.Type == "queued_command": // the result of a call that went to the background
		return hook.Entry{Kind: hook.ContextEntry, Text: string(e.Attachment.Prompt)}
	}
	return hook.Entry{}
}

// TurnIsOver implements [hook.Adapter]. Claude Code starts no tool after its turn has ended.
func (*Adapter) TurnIsOver(hook.SeatState, string) bool { return false }
