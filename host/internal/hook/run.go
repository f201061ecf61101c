package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

const (
	// patience is how long a hook waits for the sidecar, and shortPatience how
	// long once a wait has been in vain. What is missed is declared later.
	patience      = 2 * time.Second
	shortPatience = 250 * time.Millisecond
)

// answer is what a hook writes for its host.
type answer struct {
	// Decision "block" drops a prompt, or continues a turn with Reason.
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Warning is shown to the person.
	Warning string `json:"systemMessage,omitempty"`
	Added   struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	} `json:"hookSpecificOutput,omitzero"`
}

// Run is the whole of a hook: it reads one event, declares it, and writes the
// answer, if there is one. An error has left the host's work undisturbed.
func Run(adapt func(Process, Event) Hooked, in io.Reader, out io.Writer) error {
	event, err := ReadEvent(in)
	if err != nil {
		return err
	}
	process, err := FindHost()
	if err != nil {
		return err
	}
	adapter := adapt(process, event)
	d := adapter.Declare(event)
	// Most of what a subagent does is of no concern, and costs not even a file.
	if d.Moment == Unknown || d.Agent.IsSub() && d.ToolUse == "" && d.Moment != Prompt {
		return nil
	}
	link, err := NewLink(process, adapter)
	if err != nil {
		return err
	}
	return link.store.update(context.Background(), adapter.Origin(d.Session).Seat, func(m *Memory) error {
		m.Hooked = true
		reply, given, failure := link.respond(m, d)
		if reply.Added.Context != "" {
			reply.Added.Event = event.Name
		}
		if reply != (answer{}) {
			if err := json.NewEncoder(out).Encode(reply); err != nil {
				return err
			}
		}
		m.hand(d.Turn, given)
		return failure
	})
}

// respond declares d, and returns the answer with the ids of the messages in it.
func (l *Link) respond(m *Memory, d Declaration) (reply answer, given []string, err error) {
	if d.Moment == Doorbell {
		// Unless mail turns up below, the model need not run.
		reply = answer{Decision: "block", Reason: "bedsit has no mail for this conversation just now."}
	}
	// The MCP server makes a tool call's declaration, so it costs no second connection.
	if !m.Take(d, time.Now(), m.recorder()) || d.Moment == ToolCall || l.dormant(m) {
		return reply, nil, nil
	}
	// This is most hooks, and they are spared the socket.
	if d.Moment == ToolsDone && m.Quiet != "" {
		if _, err := os.Stat(m.Quiet); err == nil {
			return reply, nil, nil
		}
	}
	wait := patience
	if m.Behind && d.Moment == ToolsDone {
		wait = shortPatience
	}
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	activity := m.activity(d.Moment)
	if activity.Pull == nil && d.Moment != Start && d.Moment != Compacted {
		return reply, nil, unlessRefusal(l.report(ctx, m, activity))
	}
	conn, pulled, err := l.tell(ctx, m, activity)
	if err != nil {
		if refused(err) && d.Moment == Start {
			reply.Warning = "bedsit: " + frame.Printable(err.Error())
		}
		return reply, nil, unlessRefusal(err)
	}
	defer conn.Close()
	for _, assign := range pulled.Mail {
		given = append(given, assign.Envelope.ID)
	}
	text := defuse(m.compose(d.Moment, pulled, conn.Welcome().Prose))
	switch {
	case text == "":
	case d.Moment == TurnEnd && !d.TakesContext:
		reply = answer{Decision: "block", Reason: text}
	default:
		reply = answer{}
		reply.Added.Context = text
	}
	return reply, given, m.exportScratch(conn.Welcome().Scratch)
}

// unlessRefusal drops a refusal, which is said once at the start and then is no news.
func unlessRefusal(err error) error {
	if refused(err) {
		return nil
	}
	return err
}

// compose returns the text for the model: the briefing if it is due, then the mail or the nudge.
func (m *Memory) compose(moment Moment, pulled frame.Pulled, briefing string) string {
	var parts []string
	for _, assign := range pulled.Mail {
		parts = append(parts, assign.Text)
	}
	if pulled.Nudge != "" {
		parts = append(parts, pulled.Nudge)
	}
	text := strings.Join(parts, "\n\n")
	if text == "" && (moment == TurnEnd || moment == Doorbell) {
		return "" // a briefing is not worth a turn
	}
	if text != "" {
		m.State = frame.Busy
	}
	// A briefing that would push the mail past the hosts' limit waits for the next hook.
	if !m.Briefed && (text == "" || len(briefing)+len(text) <= maxText) {
		m.Briefed, text = true, strings.TrimSpace(briefing+"\n\n"+text)
	}
	return text
}

// exportScratch makes the scratch folder the shell tool's temporary one, except
// in a sandbox that may not write there. The script is shared with other hooks.
func (m *Memory) exportScratch(dir string) error {
	if m.EnvFile == "" || dir == "" {
		return nil
	}
	script, err := os.OpenFile(m.EnvFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	m.EnvFile = ""
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(script, "\nif [ -w %[1]s ]; then export TMPDIR=%[1]s TMP=%[1]s TEMP=%[1]s; fi\n", Quote(dir))
	return errors.Join(err, script.Close())
}
