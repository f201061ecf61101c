package qwen

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// ReadEntry implements [hook.Adapter]. The transcript is written with a
// delay, so the model's replies prove no order and are not reported.
func (*Adapter) ReadEntry(line []byte) hook.Entry {
	var e struct {
		Type        string
		IsSidechain bool
		Message     struct{ Parts json.RawMessage }
	}
	if json.Unmarshal(line, &e) != nil || e.IsSidechain || e.Type != "user" && e.Type != "tool_result" {
		return hook.Entry{}
	}
	return hook.Entry{Kind: hook.ContextEntry, Text: string(e.Message.Parts)}
}

// awaitCall reports whether the main session's model has made the call with this id.
func awaitCall(transcript, id string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	quoted, _ := json.Marshal(id) // a string
	for !bytes.Contains(hook.Tail(transcript, 1<<20), append([]byte(`"functionCall":{"id":`), quoted...)) {
		if !files.Exists(transcript) || !pause.For(ctx, glance) { // the person may have turned recording off
			return false
		}
	}
	return true
}

// LastFailure implements [hook.QuietFailer]. Headless, Qwen Code runs no hook when its provider refuses.
func (*Adapter) LastFailure(s hook.SeatState) (failure string) {
	for line := range bytes.Lines(hook.Tail(s.Transcript, 256<<10)) {
		var e struct {
			Type          string
			SystemPayload struct {
				UIEvent struct {
					Name    string `json:"event.name"`
					Message string `json:"error_message"`
				}
			}
		}
		_ = json.Unmarshal(line, &e) // the first line may be cut
		switch {
		case e.SystemPayload.UIEvent.Name == "qwen-code.api_error":
			failure = e.SystemPayload.UIEvent.Message
		case e.Type == "assistant", e.Type == "user", e.Type == "tool_result":
			failure = ""
		}
	}
	return failure
}

// TurnIsOver implements [hook.Adapter]. Qwen Code starts no tool after its turn has ended.
func (*Adapter) TurnIsOver(hook.SeatState, string) bool { return false }

// Observe implements [hook.Adapter].
func (a *Adapter) Observe(_ context.Context, s hook.SeatState) hook.Declaration {
	if s.State == frame.Idle {
		a.channel().discardEvents()
	}
	return hook.Declaration{}
}
