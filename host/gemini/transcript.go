package gemini

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// The transcript is read from its end, in a piece of firstTail bytes and then in larger ones.
const (
	firstTail = 16 << 10
	maxTail   = 64 << 20
)

// record is a line of the transcript. A message is written again, whole, each time that it changes.
type record struct {
	ID string
	// Type is user or gemini for a message, and info, warning or error for a line on the screen.
	Type      string
	Timestamp time.Time
	Model     string
	Content   json.RawMessage
	ToolCalls []toolCall
	// RewindTo and Patch take messages out of the conversation.
	RewindTo string                       `json:"$rewindTo"`
	Patch    struct{ RemoveIDs []string } `json:"$patch"`
	// Set names the session when its conversation is loaded again.
	Set struct{ SessionID string } `json:"$set"`
}

type toolCall struct {
	ID, Name, Status, Timestamp string
	Args                        json.RawMessage
}

func (c toolCall) digest() string {
	return hook.CallDigest(strings.TrimPrefix(c.Name, toolPrefix), hook.WithoutArgs(c.Args, addedArg))
}

func hasTool(calls []toolCall, name string) bool {
	return slices.ContainsFunc(calls, func(call toolCall) bool { return call.Name == name })
}

func parse(line []byte) (r record) {
	_ = json.Unmarshal(line, &r) // what does not fit is of no concern
	return r
}

func (r record) isMessage() bool { return r.Type == "user" || r.Type == "gemini" }

// isReply is false for what Gemini CLI writes in the model's name, such as the answer to a summary.
func (r record) isReply() bool { return r.Type == "gemini" && r.Model != "" }

func (r record) removes() bool { return r.RewindTo != "" || len(r.Patch.RemoveIDs) > 0 }

// unanswered reports whether a conversation that ends in r lacks the model's reply.
func (r record) unanswered() bool { return r.Type == "user" }

func (r record) text() (text string) {
	_ = json.Unmarshal(r.Content, &text) // a line on the screen is a string
	return text
}

// running returns the calls of a reply that are not over. Only the main session's are ever recorded.
func (r record) running() []toolCall {
	return slices.DeleteFunc(r.ToolCalls, func(call toolCall) bool { return call.Status != "scheduled" })
}

// last returns the latest record of a transcript that is wanted, or an empty one.
func last(path string, wanted func(record) bool) record {
	for size := int64(firstTail); size <= maxTail; size *= 8 {
		tail := hook.Tail(path, size)
		for _, line := range slices.Backward(bytes.Split(tail, []byte("\n"))) {
			r := parse(line) // the first may be cut, and is then empty
			if wanted(r) {
				return r
			}
		}
		if int64(len(tail)) < size {
			break
		}
	}
	return record{}
}

func lastMessage(path string) record { return last(path, record.isMessage) }

// holdsBriefing replays a transcript, and reports whether the conversation still has the briefing.
func holdsBriefing(path string) bool {
	var order []string
	briefings := map[string]bool{}
	for line := range bytes.Lines(hook.Tail(path, maxTail)) {
		r := parse(line)
		gone := r.Patch.RemoveIDs
		if r.RewindTo != "" {
			from := max(0, slices.Index(order, r.RewindTo))
			order, gone = order[:from], order[from:]
		}
		for _, id := range gone {
			delete(briefings, id)
		}
		if r.ID != "" {
			order = append(order, r.ID)
		}
		if r.Type == "user" && bytes.Contains(r.Content, []byte(hook.SleeperAdvice)) {
			briefings[r.ID] = true
		}
	}
	return len(briefings) > 0
}

// ReadEntry implements [hook.Adapter].
func (*Adapter) ReadEntry(line []byte) hook.Entry {
	r := parse(line)
	switch {
	case r.Type == "user": // a prompt, or the results of tools
		return hook.Entry{Kind: hook.RequestEntry, Text: string(r.Content)}
	case r.isReply():
		return hook.Entry{Kind: hook.ReplyEntry}
	}
	return hook.Entry{}
}
