package hook

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/host"
)

// CallDigest identifies a call of one of our tools, where a host gives it no id.
// It is the same however the host spells the JSON of the arguments.
func CallDigest(tool string, args json.RawMessage) string {
	fields := map[string]any{}
	_ = json.Unmarshal(args, &fields) // the sidecar refuses arguments that are no object
	if fields == nil {                // null
		fields = map[string]any{}
	}
	canonical, _ := json.Marshal(fields)
	return fmt.Sprintf("%s %x", tool, sha256.Sum256(canonical))
}

// noteApproval remembers the calls that the host puts to its approval. It announces every
// call before that, so a question that was answered with no does not count for a later call.
func (s *SeatState) noteApproval(d Declaration) {
	s.takeApproval(d.Call)
	if d.Kind == Approval || d.Kind == Review {
		s.Approvals = appendBounded(s.Approvals, d.Call)
	}
}

// takeApproval reports whether the host has put a call to its approval, which counts once.
func (s *SeatState) takeApproval(call string) bool {
	i := slices.Index(s.Approvals, call)
	if i >= 0 {
		s.Approvals = slices.Delete(s.Approvals, i, i+1)
	}
	return i >= 0
}

// holdForAnswer stands in for the dialog that a host lacks. The call stays open and shows how
// to answer from outside, since a later answer could not wake the session.
func holdForAnswer(progress func(string)) func(context.Context, frame.Confirm) *frame.Answer {
	return func(ctx context.Context, question frame.Confirm) *frame.Answer {
		ctx, cancel := context.WithTimeout(ctx, launchedHold)
		defer cancel()
		text := fmt.Sprintf("Needs your answer: run `bedsit approve %s` or `bedsit deny %[1]s` in another terminal.", frame.ShortID(question.Key))
		progress(text)
		for pause.For(ctx, 2*round) { // the call's pulse wipes it
			progress(text)
		}
		return nil
	}
}

// confirmer shows the person the questions that the sidecar pushes during one tool call.
type confirmer struct {
	ctx  context.Context // ends with the call
	show func(context.Context, frame.Confirm) *frame.Answer
	conn atomic.Pointer[host.Conn]
	open sync.Map // what closes each dialog, by key
}

func (c *confirmer) pushed(p host.Push) {
	var question frame.Confirm // a dismissal has just its key
	if p.Op != frame.OpConfirm && p.Op != frame.OpDismiss || p.Decode(&question) != nil {
		return
	}
	if dismiss, open := c.open.LoadAndDelete(question.Key); open {
		dismiss.(context.CancelFunc)()
	}
	if p.Op == frame.OpDismiss {
		return
	}
	ctx, cancel := context.WithCancel(c.ctx)
	c.open.Store(question.Key, cancel)
	go func() {
		answer := c.show(ctx, question)
		conn := c.conn.Load()
		if conn != nil && ctx.Err() == nil {
			_ = conn.Notify(frame.OpConfirmed, frame.Confirmed{Key: question.Key, Answer: answer}) // a lost connection fails the call
		}
	}()
}
