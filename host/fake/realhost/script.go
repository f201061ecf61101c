//go:build realhosts

package realhost

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// An Author is who a message is from, in the model's eyes.
type Author string

// The authors of messages.
const (
	System    Author = "system"
	User      Author = "user" // a person, or context that the host or an adapter adds
	Assistant Author = "assistant"
	Tool      Author = "tool" // the result of a tool call
)

// A Message is one entry of a conversation, whatever the vendor's API calls it.
type Message struct {
	From   Author
	Text   string
	Images int
}

// A Request is what a host sent to the model.
type Request struct {
	Messages []Message
	Tools    []string // the names of the tools on offer; none in a request for a title or a summary
	Path     string   // of its URL
	Body     []byte   // as it arrived
	Time     time.Time
}

// Text joins the messages from the given authors, or from all if none is given.
func (r Request) Text(from ...Author) string {
	var texts []string
	for _, m := range r.Messages {
		if len(from) == 0 || slices.Contains(from, m.From) {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// News returns the request with only the messages that follow the model's last reply.
func (r Request) News() Request {
	for i, m := range slices.Backward(r.Messages) {
		if m.From == Assistant {
			r.Messages = r.Messages[i+1:]
			break
		}
	}
	return r
}

// A Call is the model's use of a tool.
type Call struct {
	ID   string // set by the Model
	Name string
	Args json.RawMessage
}

// A Reply is one answer of the model.
type Reply struct {
	Text  string
	Calls []Call
	Gate  <-chan struct{} // if set, the answer is held back until it is closed
	// Status, if set, refuses the request with that HTTP status, and Text is the provider's message.
	Status int
}

// A Step works out one reply of a script.
type Step func(Request) Reply

// Say answers with text, which ends the turn.
func Say(text string) Step {
	return func(Request) Reply { return Reply{Text: text} }
}

// Fail refuses the request, as a provider does on a quota or a bad login.
func Fail(status int, message string) Step {
	return func(Request) Reply { return Reply{Status: status, Text: message} }
}

// Use calls a tool. args is a JSON object. If Codex offers the tool only to scripts, the model
// writes one that calls it and prints the result.
func Use(tool, args string) Step {
	return func(Request) Reply { return Reply{Calls: []Call{{Name: tool, Args: json.RawMessage(args)}}} }
}

// After holds step's reply back until gate is closed, which keeps the host busy.
func After(gate <-chan struct{}, step Step) Step {
	return func(r Request) Reply {
		reply := step(r)
		reply.Gate = gate
		return reply
	}
}

// A script is the replies that follow a cue.
type script struct {
	from  Author
	cue   string
	steps []Step
}

// nextStep finds the latest cue in the conversation and counts the replies given since. It keeps no
// state, so retries, subagents and several hosts can share one model.
func nextStep(scripts []script, r Request) Step {
	replies := 0
	for i, m := range slices.Backward(r.Messages) {
		// Some APIs spread one reply over several entries.
		if m.From == Assistant && (i == 0 || r.Messages[i-1].From != Assistant) {
			replies++
		}
		for _, s := range slices.Backward(scripts) {
			if m.From != s.from || !strings.Contains(m.Text, s.cue) {
				continue
			}
			if replies < len(s.steps) {
				return s.steps[replies]
			}
			return Say(DefaultReply)
		}
	}
	return Say(DefaultReply)
}
