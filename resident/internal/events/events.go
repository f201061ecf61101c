// Package events keeps the latest published events for their readers, and
// notifies the person of those that need them.
package events

import (
	"context"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

type events struct {
	*core.Sidecar
	// Only the writer touches the journal.
	journal journal
}

// Register adds the events to a sidecar.
func Register(sidecar *core.Sidecar, store *mail.Store) {
	s := &events{Sidecar: sidecar, journal: journal{start: sidecar.LastSeq()}}
	s.Published.Subscribe(s.journal.add)
	s.Published.Subscribe(newLimiter(s.startNotifier).consider)
	store.TaskEnded.Subscribe(s.taskEnded)
	store.TurnFailed.Subscribe(s.turnFailed)
	store.Approvals.Asked.Subscribe(s.asked)
	store.Approvals.Ended.Subscribe(s.approvalEnded)
	s.AddOp(frame.OpEvents, core.Slow(core.Anyone, s.read))
}

func (s *events) taskEnded(tx *ledger.Tx, t mail.EndedTask) {
	s.Publish(tx, frame.Event{
		Kind: frame.EventTaskEnded, Role: t.Holder, From: t.Sender, ID: t.ID, Outcome: string(t.Outcome), Text: t.Head,
		NeedsYou: t.Sender == frame.Operator && t.By != frame.Operator,
	})
}

func (s *events) turnFailed(tx *ledger.Tx, t mail.FailedTurn) {
	s.Publish(tx, frame.Event{Kind: frame.EventTurnFailed, Role: t.Role, ID: t.TaskID, Text: t.Reason})
}

func (s *events) asked(tx *ledger.Tx, a frame.Approval) {
	s.Publish(tx, frame.Event{Kind: frame.EventApproval, Role: a.Role, ID: a.ID, Text: a.Wants + ": " + a.Text})
}

func (s *events) approvalEnded(tx *ledger.Tx, a approvals.Ended) {
	s.Publish(tx, frame.Event{Kind: frame.EventApprovalEnded, Role: a.Role, ID: a.ID, Outcome: string(a.End), Text: a.Answer.Reason})
}

func (s *events) read(ctx context.Context, c *core.Call, q frame.EventsQuery) (page frame.Events, err error) {
	if q.After < 0 || q.Latest < 0 {
		return page, frame.Invalidf("args", "after and latest must not be negative")
	}
	for {
		var seen frame.Revision
		err := c.Do(func(*ledger.Tx, core.Caller) error {
			page, seen.Revision = s.journal.page(q), s.Revision()
			return nil
		})
		if err != nil || !q.Wait || len(page.Events) > 0 {
			return page, err
		}
		q.After = page.Next
		if _, err := s.AwaitChange(ctx, c, seen); err != nil {
			return page, err
		}
	}
}
