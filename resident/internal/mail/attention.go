package mail

import (
	"context"
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// A role that cannot get on says why, in the same words, to those who wait for
// it, to those who write to it, and in listings.

const (
	inItsTerminal = "waits for an answer in its terminal"
	// shortQuestion is how much of a question a line shows, and longQuestion how much a notice does.
	shortQuestion, longQuestion = 200, 2000
	maxFailure                  = 1000
)

// hindrance returns why a role cannot get on, as a phrase to follow its name, or "".
func (s *Store) hindrance(b *box, state frame.State) string {
	open := s.Approvals.Blocking(b.role)
	if len(open) == 0 && state != frame.Blocked {
		open = s.Approvals.OpenFor(b.role)
	}
	switch {
	case b.reported != "":
		return b.reported
	case len(open) > 1:
		return fmt.Sprintf("%s (and %d more)", needs(open[0], shortQuestion), len(open)-1)
	case len(open) == 1:
		return needs(open[0], shortQuestion)
	case state == frame.Blocked:
		return inItsTerminal
	case b.failure != "":
		return "had its last turn fail: " + b.failure
	}
	return ""
}

// needs is a phrase to follow the name of the role that asks.
func needs(a frame.Approval, limit int) string {
	need := "needs approval " + frame.ShortID(a.ID)
	if a.TerminalOnly {
		need = inItsTerminal
	}
	return fmt.Sprintf("%s: %s (it %s)", need, safetext.Excerpt(a.Text, limit), a.Wants)
}

// reportOverdue tells those who wait for a role that its question has had no answer.
func (s *Store) reportOverdue(tx *ledger.Tx, a frame.Approval) {
	s.reportBlocked(tx, s.box(a.Role), overdueText(a))
}

func overdueText(a frame.Approval) string {
	next := fmt.Sprintf("Only the operator can answer, in `bedsit top` or with `bedsit approve %s` or `bedsit deny %[1]s`.", frame.ShortID(a.ID))
	if a.TerminalOnly {
		next = "Only the operator can answer."
	}
	return fmt.Sprintf("%s is blocked. It %s\n%s", a.Role, needs(a, longQuestion), next)
}

// watchPrompt reports a host that stays at a prompt which is not in the queue.
func (s *Store) watchPrompt(b *box) {
	b.endPromptWatch()
	watch, cancel := context.WithCancel(s.sidecar.Ctx)
	b.stopWatch = cancel
	s.sidecar.Background(func(context.Context) {
		defer cancel()
		if !pause.For(watch, approvals.Patience) {
			return
		}
		s.sidecar.RetryUntilStored(watch, func(tx *ledger.Tx) {
			if watch.Err() == nil && len(s.Approvals.Blocking(b.role)) == 0 {
				s.reportBlocked(tx, b, b.role+" is blocked. It "+inItsTerminal+", which only the operator can give.")
			}
		})
	})
}

func (d *turnState) endPromptWatch() {
	if d.stopWatch != nil {
		d.stopWatch()
		d.stopWatch = nil
	}
}

func (s *Store) reportBlocked(tx *ledger.Tx, b *box, text string) {
	b.blockedBy, b.knowBlocked = text, s.reportStandstill(tx, b, forBlocked, text)
}

// catchUpOnBlocked ends a new wait for a role whose question was reported before the waiter had to do with it.
func (s *Store) catchUpOnBlocked(w *Waiter) {
	for _, role := range s.awaited(w) {
		b := s.box(role)
		if w.end == "" && b.blockedBy != "" && !b.knowBlocked[w.role] {
			w.finish(frame.WaitBlocked, 0)
			w.reason, b.knowBlocked[w.role] = b.blockedBy, true
		}
	}
}

// reportStandstill sends a notice to each sender of a role's tasks, and ends every wait for that role. It returns whom it told.
func (s *Store) reportStandstill(tx *ledger.Tx, b *box, why purpose, text string) map[string]bool {
	notices := map[string]int64{}
	for sender, tasks := range bySender(b.tasks) {
		if sender != b.role {
			notices[sender] = s.tellSender(tx, why, fmt.Sprintf("%s Task %s stays open.", text, tasks[0].id), tasks...)
		}
	}
	s.Halted.Emit(tx, Standstill{Role: b.role, Why: endOf(why), Text: text, Hindrance: s.hindrance(b, b.state)})
	return s.endWaitsFor(b, endOf(why), text, notices)
}

// endWaitsFor ends every wait for a role's mail, with the waiter's notice if it has one. It returns who has a notice or had such a wait.
func (s *Store) endWaitsFor(b *box, end frame.WaitEnd, text string, notices map[string]int64) map[string]bool {
	told := map[string]bool{}
	for role := range notices {
		told[role] = true
	}
	for _, w := range s.waiters {
		if w.on == b.role && w.end == "" {
			w.finish(end, notices[w.role])
			w.reason, told[w.role] = text, true
			s.touchRole(w.role)
		}
	}
	return told
}

// withdrawBlocked takes back the notices that a role is blocked once it no longer is, unless they have gone out.
func (s *Store) withdrawBlocked(tx *ledger.Tx, b *box) {
	others := s.Approvals.BlockingOverdue(b.role)
	if len(others) > 0 {
		b.blockedBy = overdueText(others[0])
		return
	}
	if b.blockedBy != "" {
		b.blockedBy = ""
		s.Halted.Emit(tx, Standstill{Role: b.role})
	}
	if len(s.Approvals.OpenFor(b.role)) > 0 {
		return
	}
	for sender, tasks := range bySender(b.tasks) {
		told := s.box(sender)
		for _, l := range slices.Clone(told.owed) {
			if l.purpose == forBlocked && l.takenBy == 0 && slices.ContainsFunc(tasks, func(t *task) bool { return t.id == l.task }) {
				s.withdraw(tx, told, l.seq)
			}
		}
	}
}

// FailedTurn is a turn that died, as on a quota. TaskID is the role's open task, if it has one.
type FailedTurn struct{ Role, Reason, TaskID string }

// turnFailed records the provider's reason. A host repeats it until its next turn, and it is reported once.
func (s *Store) turnFailed(tx *ledger.Tx, b *box, reason string, afterRestart bool) {
	if b.failureReported {
		return
	}
	b.failure, b.failureReported = safetext.Excerpt(reason, maxFailure), true
	s.touch(b)
	t := b.current()
	if afterRestart && (t == nil || t.notice != 0) { // the last sidecar has reported it
		return
	}
	s.TurnFailed.Emit(tx, FailedTurn{Role: b.role, Reason: b.failure, TaskID: s.OpenTask(b.role)})
	s.reportStandstill(tx, b, forStalled, fmt.Sprintf("%s has stalled. Its turn failed: %s\nWrite to it to try again, or ask your person.", b.role, b.failure))
}

// turnSucceeded forgets the failure of an earlier turn.
func (s *Store) turnSucceeded(tx *ledger.Tx, b *box) {
	if b.failure == "" {
		return
	}
	b.failure = ""
	for _, t := range b.tasks {
		if t.notice != 0 && t.idled < stallTurns {
			t.notice = 0
			t.save(tx)
		}
	}
}

// noteQuestion follows a message from one role to another. A holder's note to its
// task's sender is a question, which stays open until that sender or the operator writes to it.
func (s *Store) noteQuestion(m *message) {
	own := s.box(m.from).current()
	if own != nil && own.sender == m.to && m.from != m.to && m.purpose == forNote {
		own.asked = true
	}
	theirs := s.box(m.to).current()
	if theirs != nil && (theirs.sender == m.from || s.isPerson(m.from, m.to)) && m.purpose == forNote {
		theirs.asked = false
	}
}

// loadQuestions finds the open questions in the history.
func (s *Store) loadQuestions(tx *ledger.Tx) {
	for _, b := range s.boxes {
		t := b.current()
		if t == nil || t.sender == t.holder {
			continue
		}
		for m := range s.scan(tx, []string{between(t.holder, t.sender)}, s.last+1, false) {
			if m.purpose == forNote || m.seq <= t.envelope {
				t.asked = m.from == t.holder && m.seq > t.envelope
				break
			}
		}
	}
}

func (d *turnState) markKnowsBlocked(role string) {
	if d.knowBlocked == nil {
		d.knowBlocked = map[string]bool{}
	}
	d.knowBlocked[role] = true
}
