package approvals

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// defaultTimeout is how long a call waits while no terminal shows its question.
const defaultTimeout = 30 * time.Minute

// ErrNotAsked ends the wait for a message's approval when the sender's terminal could not ask. The question stays open.
var ErrNotAsked = errors.New("the host could not ask")

// asker is a call that waits for the answer to its question.
type asker struct {
	call *core.Call
	id   string
	// changed has it look at its question again.
	changed chan struct{}
	// inHostPrompt is true if the host shows the question by itself, and inDialog while it does so for the sidecar.
	inHostPrompt, inDialog bool
}

// wake closes the call's dialog, and has the call look at its question again.
func (a *asker) wake(tx *ledger.Tx) {
	if a.inDialog {
		a.inDialog = false
		a.call.Client().Push(tx, frame.OpDismiss, frame.Dismiss{Key: a.id})
	}
	tx.AfterCommit(func() {
		select {
		case a.changed <- struct{}{}:
		default:
		}
	})
}

// askOp puts a host's permission prompt in the queue.
func (q *Queue) askOp(ctx context.Context, c *core.Call, ask frame.Ask) (frame.Answer, error) {
	const maxKey = 1024
	switch {
	case ask.Key == "" || len(ask.Key) > maxKey:
		return frame.Answer{}, frame.Invalidf("key", "a question needs a key of 1 to %d bytes", maxKey)
	case len(ask.Text) > frame.MaxText:
		return frame.Answer{}, frame.Invalidf("text", "the text has %d bytes, over the limit of %d (1 MiB)", len(ask.Text), frame.MaxText)
	}
	wants := "wants to use " + safetext.Excerpt(ask.Tool, 100)
	if ask.Subagent != "" {
		wants = "has a subagent that " + wants
	}
	question := Question{Session: c.Session, Key: ask.Tool + " " + ask.Key, Approval: frame.Approval{
		Role: c.Role, Kind: frame.ApproveTool, Text: ask.Text, Wants: wants,
		Always: safetext.Excerpt(ask.Always, 4096), TerminalOnly: ask.TerminalOnly,
	}}
	return q.await(ctx, &asker{call: c, inHostPrompt: !ask.Headless}, question)
}

// Await holds a call until its question is answered, and shows that in the caller's
// terminal if the host can ask. It must not run on the writer.
func (q *Queue) Await(ctx context.Context, c *core.Call, question Question) (frame.Answer, error) {
	return q.await(ctx, &asker{call: c}, question)
}

func (q *Queue) await(ctx context.Context, a *asker, question Question) (frame.Answer, error) {
	timeout := q.timeout()
	a.changed = make(chan struct{}, 1)
	err := a.call.Do(func(tx *ledger.Tx, _ core.Caller) error { return q.join(tx, a, question) })
	if err == nil && question.Kind != frame.ApproveTool {
		a.call.Progress(fmt.Sprintf("Waiting for the person to approve this: `bedsit approve %s`", frame.ShortID(a.id)))
	}
	for err == nil {
		var state askerState
		err = a.call.Do(func(tx *ledger.Tx, _ core.Caller) (err error) {
			state, err = q.look(tx, a, timeout)
			return err
		})
		if err != nil {
			break
		}
		if state.answer != nil {
			return *state.answer, nil
		}
		select {
		case <-a.changed:
		case <-state.deadline:
		case <-ctx.Done():
			err = frame.Errorf(frame.CodeInternal, "the call was aborted before it was approved")
		}
	}
	// A sidecar that stops keeps the question, which the call asks again after the restart.
	if q.sidecar.Ctx.Err() == nil && !errors.Is(err, ErrNotAsked) {
		q.sidecar.RetryUntilStored(q.sidecar.Ctx, func(tx *ledger.Tx) { q.leave(tx, a) })
	}
	return frame.Answer{}, err
}

func (q *Queue) timeout() time.Duration {
	const longest = 7 * 24 * time.Hour
	file, err := q.sidecar.Settings.Read(q.sidecar.Place.Config())
	if err == nil && file.Approvals.Timeout > 0 {
		return time.Duration(min(file.Approvals.Timeout, longest.Seconds()) * float64(time.Second))
	}
	return defaultTimeout
}

func (q *Queue) join(tx *ledger.Tx, a *asker, question Question) error {
	e, err := q.put(tx, question)
	if err != nil {
		return err
	}
	a.id, q.askers[e.ID] = e.ID, a
	q.sidecar.MarkChanged()
	client, request := a.call.Client(), a.call.Request.ID
	if e.Answer == nil && e.Kind != frame.ApproveTool && request != nil && CanConfirm(client) {
		a.inDialog = true
		client.Push(tx, frame.OpConfirm, frame.Confirm{ID: *request, Key: e.ID, Text: e.Role + " " + e.Wants + ":\n\n" + e.Text, Always: e.Always})
	}
	return nil
}

// CanConfirm reports whether a client can put a question to the person at its terminal.
func CanConfirm(c *core.Client) bool { return !c.IsCLI && c.Can(frame.CanConfirm) }

// askerState is either a call's answer, or how long it may still wait. A nil deadline is none.
type askerState struct {
	answer   *frame.Answer
	deadline <-chan time.Time
}

// look gives a call its answer, if there is one or its time is up.
func (q *Queue) look(tx *ledger.Tx, a *asker, timeout time.Duration) (askerState, error) {
	e := q.byID(a.id)
	switch {
	case e == nil:
		return askerState{}, frame.Errorf(frame.NotResident, "the question was withdrawn, since a role that it concerns has gone")
	case e.Answer != nil:
	case a.inHostPrompt || a.inDialog:
		return askerState{}, nil
	case e.outlivesCall():
		delete(q.askers, a.id)
		q.sidecar.MarkChanged()
		return askerState{}, ErrNotAsked
	case e.age() < timeout:
		return askerState{deadline: time.After(timeout - e.age())}, nil
	default:
		q.end(tx, e, TimedOut, frame.Answer{Reason: fmt.Sprintf("Nobody answered within %s.", timeout)})
	}
	delete(q.askers, a.id)
	if !e.awaitsResend() {
		q.remove(tx, e)
	}
	return askerState{answer: e.Answer}, nil
}

// leave withdraws the question of a call that has ended without its answer.
func (q *Queue) leave(tx *ledger.Tx, a *asker) {
	current := q.askers[a.id]
	if current != nil && current != a {
		return
	}
	e := q.byID(a.id)
	if e != nil {
		q.drop(tx, e)
	}
	delete(q.askers, a.id)
}

// confirmedOp takes what came of a dialog, from the connection that was given it and from no other.
func (q *Queue) confirmedOp(r *core.Request) error {
	args, err := core.Decode[frame.Confirmed](r)
	if err != nil {
		return err
	}
	_ = r.Run(core.Residents, func(tx *ledger.Tx, _ core.Caller) (any, error) {
		a, e := q.askers[args.Key], q.byID(args.Key)
		if a == nil || e == nil || !a.inDialog || a.call.Client() != r.Client {
			return nil, nil
		}
		a.inDialog = false
		if args.Answer == nil {
			a.wake(tx)
		} else {
			q.decide(tx, e, *args.Answer)
		}
		return nil, nil
	})
	return nil
}
