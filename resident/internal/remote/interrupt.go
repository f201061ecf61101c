package remote

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// interruptPatience bounds each of an interrupt's two round trips.
const interruptPatience = 5 * time.Second

// interrupt asks that a role's turn be stopped.
type interrupt struct {
	ID     string      `json:"id"`
	From   string      `json:"from"`
	To     string      `json:"to"`
	Modes  frame.Modes `json:"modes"`
	Reason string      `json:"reason,omitempty"`
}

// interrupted answers an interrupt that was not refused.
type interrupted struct {
	ID        string `json:"id"`
	Requested bool   `json:"requested,omitempty"`
}

type awaitedInterrupt struct {
	machine string
	answer  chan interruptAnswer
}

type interruptAnswer struct {
	requested bool
	refusal   error
}

func (s *Feature) addInterrupts() {
	s.interrupts = link.Declare(s.links, "interrupt", link.Handlers[interrupt]{
		Receive: s.receiveInterrupt,
		Refused: func(_ *ledger.Tx, by, id string, why *frame.Error) {
			refusal := frame.Errorf(why.Code, "on %s: %s", by, safetext.Excerpt(why.Message, maxNews))
			s.answerInterrupt(by, id, interruptAnswer{refusal: refusal})
		},
	})
	s.interruptEnd = link.Declare(s.links, "interrupted", link.Handlers[interrupted]{Receive: func(_ *ledger.Tx, from string, r interrupted) error {
		s.answerInterrupt(from, r.ID, interruptAnswer{requested: r.Requested})
		return nil
	}})
}

func (s *Feature) answerInterrupt(machine, id string, answer interruptAnswer) {
	call, found := s.awaited[id]
	if found && call.machine == machine {
		delete(s.awaited, id)
		call.answer <- answer
	}
}

// Interrupt implements [mail.Carrier]. Unlike mail it does not queue, since hours later it would stop some other turn.
func (s *Feature) Interrupt(ctx context.Context, c *core.Call, args frame.InterruptArgs) (result frame.Result[frame.Interrupted], err error) {
	role, machine := frame.SplitAddress(args.Role)
	if err := c.Do(func(_ *ledger.Tx, who core.Caller) error { return s.mail.Permit(who.Role, args.Role, frame.Task) }); err != nil {
		return result, err
	}
	probing, stop := context.WithTimeout(ctx, interruptPatience)
	defer stop()
	if s.members.Probe(probing, machine) != nil {
		return result, frame.Errorf(frame.CodeMachineUnreachable, "the machine %s does not answer, so %s is not interrupted", machine, args.Role).
			WithFix("send it a note, which it gets when its machine is back")
	}
	id, call := uuid.NewString(), awaitedInterrupt{machine, make(chan interruptAnswer, 1)}
	defer s.Ledger.Always(func() { delete(s.awaited, id) })
	err = c.Do(func(tx *ledger.Tx, who core.Caller) error {
		s.awaited[id] = call
		send(s, tx, s.interrupts, machine, id, interrupt{id, who.Role, role, who.Modes, safetext.Excerpt(args.Reason, maxNews)})
		return nil
	})
	if err != nil {
		return result, err
	}
	answer := interruptAnswer{requested: true}
	result.Text = args.Role + " is asked to stop its turn"
	select {
	case answer = <-call.answer:
	case <-time.After(interruptPatience):
		result.Text += ", but its machine has not answered yet"
	case <-ctx.Done():
		return result, ctx.Err()
	}
	if !answer.requested {
		result.Text = args.Role + " has no turn to stop"
	}
	result.Text, result.Data = result.Text+".", frame.Interrupted{Role: args.Role, Requested: answer.requested}
	return result, answer.refusal
}

func (s *Feature) receiveInterrupt(tx *ledger.Tx, machine string, r interrupt) error {
	from, err := addressOf(r.From, machine)
	if err != nil {
		return err
	}
	role := s.Claims.Role(r.To)
	if role == nil {
		return mail.UnknownRole(r.To)
	}
	if err := s.CheckIncoming(from, r.Modes, role, role.ModesAtMost(), frame.Task); err != nil {
		return err
	}
	result, err := s.mail.Interrupt(tx, from, role, r.Reason)
	if err == nil {
		send(s, tx, s.interruptEnd, machine, "", interrupted{safetext.Cut(r.ID, maxNews), result.Data.Requested})
	}
	return err
}
