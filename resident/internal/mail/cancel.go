package mail

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Cancel ends a task for the operator, or withdraws a note that is still unread.
func (s *Store) Cancel(tx *ledger.Tx, id, reason string) (frame.Completed, error) {
	id, err := s.wholeID(tx, id)
	if err != nil {
		return frame.Completed{}, err
	}
	t := s.taskOrItsMessage(tx, id)
	if t != nil {
		return s.cancel(tx, t, frame.Operator, reason, Retry{}), nil
	}
	m, found := header(tx, s.seqOf(tx, id))
	if !found {
		return frame.Completed{}, noSuchTask(id)
	}
	l := s.box(m.to).pendingAt(m.seq)
	if l == nil {
		return frame.Completed{}, frame.Invalidf("id", "note %s is no longer unread, so it cannot be withdrawn", id).
			WithFix("if it was delivered, correct it with `bedsit send %s`", m.to)
	}
	s.withdraw(tx, s.box(m.to), m.seq)
	if frame.IsRemote(m.to) {
		return frame.Completed{Remark: "The note is withdrawn, unless " + m.to + " gets it before its machine hears of that."}, nil
	}
	if l.takenBy != 0 {
		return frame.Completed{Remark: "The note is withdrawn, but " + m.to + "'s host has it already and may still show it."}, nil
	}
	return frame.Completed{Remark: "The note is withdrawn; " + m.to + " will not get it."}, nil
}

// cancel ends a task for its sender or the operator, and tells its holder to stop.
func (s *Store) cancel(tx *ledger.Tx, t *task, by, reason string, retry Retry) frame.Completed {
	if t.outcome != "" {
		return t.alreadyEnded()
	}
	name := by
	if by == frame.Operator {
		name = "the operator"
	}
	head := strings.TrimSuffix("Cancelled by "+name+": "+safetext.Excerpt(reason, maxHead), ": ")
	return frame.Completed{TaskID: t.id, Remark: s.stop(tx, t, by, frame.ReportData{Outcome: frame.Cancelled, Head: head}, retry)}
}

// stop ends an open task over its holder's head, and returns a remark on what the holder knows.
func (s *Store) stop(tx *ledger.Tx, t *task, by string, r frame.ReportData, retry Retry) string {
	b, remote := s.box(t.holder), frame.IsRemote(t.holder)
	// An open task may have been seen although its receipt has not come.
	mayHaveBegun := !remote && t == b.current() && (t.attempt > 0 || b.pendingAt(t.envelope) == nil || s.claims.Role(t.holder).Held())
	s.withdraw(tx, b, t.envelope)
	s.endTask(tx, t, by, r, retry)
	if by == t.sender { // it need not be woken by its own doing
		s.markDelivered(tx, s.box(by), t.result)
	}
	switch {
	case remote && s.away(t.holder) != "":
		return t.holder + " has yet to hear of it, and may still be at work. " + s.away(t.holder)
	case remote: // its own sidecar tells it
		return t.holder + " is told to stop."
	case !mayHaveBegun:
		return t.holder + " had not begun it."
	}
	b.betweenTasks = true
	s.post(tx, message{
		purpose: forNotice, from: frame.Sidecar, to: t.holder, task: t.id,
		text: fmt.Sprintf("Task %s is cancelled. Stop work on it; no result is owed.\n%s", t.id, r.Head),
	})
	return t.holder + " is told to stop."
}

// Clear cancels every task of a role and withdraws all its unread mail, which stays in the history.
func (s *Store) Clear(tx *ledger.Tx, role, reason string) (frame.Completed, error) {
	role = s.local(role)
	if err := s.checkSender(role); err != nil {
		return frame.Completed{}, err
	}
	b, notes, before := s.box(role), 0, s.last
	tasks := slices.Concat(b.tasks, b.elsewhere)
	for _, t := range slices.Backward(tasks) { // last first, so that none moves up
		s.cancel(tx, t, frame.Operator, reason, Retry{})
	}
	holder := s.claims.Role(role)
	for _, l := range slices.Backward(slices.Clone(b.owed)) {
		// Only a holder that may be at work needs to hear of the cancellation.
		if l.seq <= before {
			notes++
		} else if holder != nil && holder.Held() {
			continue
		}
		s.withdraw(tx, b, l.seq)
	}
	return frame.Completed{Remark: fmt.Sprintf("Cancelled %d tasks and withdrew %d notes of %s.", len(tasks), notes, role)}, nil
}
