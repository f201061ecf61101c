package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host"
)

const (
	// patience is how long a hook waits for the sidecar, and shortPatience how
	// long once a wait has been in vain. What is missed is declared later.
	patience      = 2 * time.Second
	shortPatience = 250 * time.Millisecond
	// maxEvent is far above any tool result that a host passes to a hook.
	maxEvent = 64 << 20
	// maxID bounds the ids that are kept on disk; a session's becomes part of a file name.
	maxID = 120
)

// Run is the whole of a hook: it reads one event, declares it, and writes the
// answer, if there is one. An error has left the host's work undisturbed.
func Run(adapt func(parent Process, event []byte) Adapter, in io.Reader, out io.Writer) error {
	event, err := io.ReadAll(io.LimitReader(in, maxEvent+1))
	if err != nil {
		return err
	}
	if len(event) > maxEvent {
		return fmt.Errorf("the event is larger than the limit of %d MiB", maxEvent>>20)
	}
	parent, err := FindHost()
	if err != nil {
		return err
	}
	adapter := adapt(parent, event)
	d, err := adapter.Declare(event)
	if err != nil {
		return fmt.Errorf("standard input is no hook event: %w", err)
	}
	if d.Deny != "" {
		return json.NewEncoder(out).Encode(adapter.Encode(d, Answer{Deny: d.Deny}))
	}
	if err := checkIDs(d); err != nil {
		return err
	}
	if d.Allowed {
		return json.NewEncoder(out).Encode(adapter.Encode(d, Answer{Decision: &frame.Answer{Allow: true}}))
	}
	if d.Kind == NoEvent {
		return nil
	}
	link, err := NewLink(adapter)
	if err != nil {
		return err
	}
	// Most of what a subagent does is of no concern, and costs not even a lock.
	if d.Agent.IsSub() && d.ToolUse == "" && d.Kind != Prompt {
		link.store.endQuestions(d)
	} else {
		err = link.declare(d, out)
	}
	if d.Question == nil {
		return err
	}
	var decision *frame.Answer
	if err == nil {
		decision, err = link.raise(d)
	}
	if decision == nil && d.Question.MustAnswer {
		decision = &frame.Answer{Reason: "This needs approval, and bedsit cannot reach anybody to give it."}
	}
	if decision == nil {
		return err
	}
	return errors.Join(err, json.NewEncoder(out).Encode(adapter.Encode(d, Answer{Decision: decision})))
}

// declare records an event, and writes the answer if there is one. That to a question is written later.
func (l *Link) declare(d Declaration, out io.Writer) error {
	return l.store.update(context.Background(), l.client.Origin(d.Session).Seat, func(s *SeatState) error {
		s.Hooked = true
		answer, given, failure := l.respond(s, d)
		handOver(s, given, false)
		shown := d.Kind == TurnEnd || !l.adapter.Limits().LateNotices
		if shown && (d.Kind == ToolsDone || d.Kind == TurnEnd || len(given) > 0) {
			answer.Notice = cmp.Or(answer.Notice, s.takeNotices())
		}
		if answer == (Answer{}) {
			return failure
		}
		return errors.Join(failure, json.NewEncoder(out).Encode(l.adapter.Encode(d, answer)))
	})
}

func checkIDs(d Declaration) error {
	longest := max(len(d.Session), len(d.ToolUse), len(d.Turn))
	if d.Agent != nil {
		longest = max(longest, len(d.Agent.ID))
	}
	if d.Session == "" || longest > maxID {
		return fmt.Errorf("the event needs a session_id, and no id may be longer than %d bytes", maxID)
	}
	return nil
}

// leftBehind reports whether d comes from a script or a tool that has outlived its turn.
func (l *Link) leftBehind(s *SeatState, d Declaration) bool {
	inTurn := s.State != frame.Idle && d.Turn == s.Turn
	return l.adapter != nil && d.Session == s.Session && !inTurn && l.adapter.TurnIsOver(*s, d.Turn)
}

// respond declares d, and returns the answer with the ids of the messages in it.
func (l *Link) respond(s *SeatState, d Declaration) (answer Answer, given []string, err error) {
	if d.Kind == WakePrompt {
		// Unless mail turns up below, the model need not run.
		answer.DropPrompt = "bedsit has no mail for this conversation just now."
	}
	if d.IsOwn != nil && (s.State == frame.Idle || s.hasNoMail() || !d.IsOwn()) {
		return answer, nil, nil
	}
	if len(d.Candidates) > 0 && !s.useCandidate(d.Candidates) {
		return Answer{Deny: SubagentDenial}, nil, nil
	}
	if (d.Kind == ToolCall || d.Kind == ToolsDone) && l.leftBehind(s, d) {
		return answer, nil, nil
	}
	// The MCP server makes a tool call's declaration, so it costs no second connection.
	if !l.take(s, d) || d.Kind == ToolCall || l.dormant(s) {
		return answer, nil, nil
	}
	// This is most hooks, and they are spared the socket.
	if d.Kind == ToolsDone && s.hasNoMail() {
		return answer, nil, nil
	}
	wait := patience
	if s.Behind && d.Kind == ToolsDone {
		wait = shortPatience
	}
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	activity := s.activityAt(d.Kind, l.adapter.Limits())
	if d.Mute {
		activity.Pull = nil
	}
	if activity.Pull == nil && d.Kind != Start && d.Kind != Compacted {
		return answer, nil, unlessRefusal(l.report(ctx, s, activity))
	}
	conn, pulled, err := l.sync(ctx, s, activity)
	if err != nil {
		if host.IsFinal(err) && !s.Refused {
			answer.Notice = "bedsit: " + safetext.Printable(err.Error())
			s.Refused = true
		}
		return answer, nil, unlessRefusal(err)
	}
	defer conn.Close()
	if d.Mute {
		return answer, nil, nil
	}
	for _, assign := range pulled.Mail {
		given = append(given, assign.Envelope.ID)
		s.Notices = append(s.Notices, notice(assign.Envelope.Kind, assign.Envelope.From.Role.Role, assign.Subject))
	}
	text := s.compose(d.Kind, pulled, l.briefing(conn), l.adapter.Limits())
	if text != "" {
		answer = Answer{Text: l.adapter.Defuse(text)}
	}
	return answer, given, exportScratch(s, conn.Welcome().Scratch)
}

// hasNoMail is true if the sidecar is known to have nothing for the session, and nothing to hear.
func (s *SeatState) hasNoMail() bool {
	return len(s.Remarks) == 0 && s.NoMailFile != "" && files.Exists(s.NoMailFile)
}

// SleeperAdvice ends the briefing of a [Sleeper].
const SleeperAdvice = "In this host, mail cannot wake you once your turn has ended. While you expect a reply or a result, call the wait tool and do not end your turn."

// briefing returns what the model is told of its role.
func (l *Link) briefing(conn *host.Conn) string {
	prose := conn.Welcome().Prose
	if _, sleeps := l.adapter.(Sleeper); sleeps {
		return prose + "\n" + SleeperAdvice
	}
	return prose
}

// unlessRefusal drops a refusal, which the person is shown once and then is no news.
func unlessRefusal(err error) error {
	if host.IsFinal(err) {
		return nil
	}
	return err
}

// compose returns the text for the model: the briefing if it is due, then any remarks, then the mail or the nudge.
func (s *SeatState) compose(kind EventKind, pulled frame.Pulled, briefing string, limits Limits) string {
	parts := s.Remarks
	s.Remarks = nil
	for _, assign := range pulled.Mail {
		parts = append(parts, assign.Text)
	}
	if pulled.Nudge != "" {
		parts = append(parts, pulled.Nudge)
	}
	text := strings.Join(parts, "\n\n")
	if text == "" && (kind == TurnEnd || kind == WakePrompt) {
		return "" // a briefing is not worth a turn
	}
	if text != "" {
		s.State, s.Failure = frame.Busy, ""
	}
	// A briefing that would push the mail past the host's limit waits for the next hook.
	if !s.Briefed && (text == "" || len(briefing)+len(text) <= limits.Text) {
		s.Briefed = true
		text = strings.TrimSpace(briefing + "\n\n" + text)
	}
	return text
}

// exportScratch makes the scratch folder the shell tool's temporary one, except
// in a sandbox that may not write there. The script is shared with other hooks.
func exportScratch(s *SeatState, dir string) error {
	if s.EnvFile == "" || dir == "" {
		return nil
	}
	script, err := os.OpenFile(s.EnvFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	s.EnvFile = ""
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(script, "\nif [ -w %[1]s ]; then export TMPDIR=%[1]s TMP=%[1]s TEMP=%[1]s; fi\n", shellquote.Join(dir))
	return errors.Join(err, script.Close())
}
