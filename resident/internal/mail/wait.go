package mail

import (
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// toolText is the most text that one tool result delivers. Hosts cut larger ones.
const toolText = 24 << 10

// Waiter is a wait in progress.
type Waiter struct {
	// Done gets the result, once what it reports is on disk.
	Done chan Answer[frame.Waited]

	// id names it to other machines. It is made when it is first needed.
	id   int64
	role string
	by   core.ClientID
	// tasks are those whose end it waits for. If it names none, on is the one role whose mail counts, if any.
	tasks []awaitedTask
	on    string
	// several is true if it was asked for a list of tasks, however long that is.
	several bool
	among   func(role string) bool
	// after is the note whose reply is waited for, if any.
	after int64
	// inTurn is true if a turn began the wait, and leftBehind once that turn is over.
	// No model reads the result of a wait that is left behind, so it takes no mail.
	inTurn, leftBehind bool

	end     frame.WaitEnd
	trigger int64 // the message that ended it
	// reason says why it ended, if no message does.
	reason string
	// concluded is true once its result waits for the commit.
	concluded bool
}

// awaitedTask is a task whose end is waited for. Its holder's notes after the seq since end the wait too.
type awaitedTask struct {
	id, holder string
	since      int64
}

// forMail reports whether the wait is for mail, and not for tasks.
func (w *Waiter) forMail() bool { return len(w.tasks) == 0 && !w.several }

func (w *Waiter) finish(end frame.WaitEnd, trigger int64) {
	if w.end == "" || end == frame.WaitSettled {
		w.end, w.trigger, w.reason = end, trigger, ""
	}
}

// urgent reports whether m is a person's word or says that a task is cancelled.
// Either ends any wait of an agent's, since it cannot reach the model before that.
func (s *Store) urgent(m *message) bool {
	return m.purpose == forNotice && m.task != "" || m.purpose == forAnswer ||
		m.to != frame.Operator && m.purpose == forNote && m.deliver != frame.DeliverQueue && s.isPerson(m.from, m.to)
}

// consider ends a wait if m is what it waits for, comes from or is about a holder of its tasks, or is urgent.
func (s *Store) consider(w *Waiter, m *message) {
	// A task may be in line behind the waiter's own; finishWaits looks for one that is not.
	if m.wake != wakeNow || m.kind() != frame.Note {
		return
	}
	awaited := w.forMail() && m.seq > w.after && (w.on == "" || w.on == m.from) && (w.among == nil || w.among(m.from))
	urgent := s.urgent(m) && (m.from != w.on || m.seq > w.after) // an earlier note is no reply
	switch {
	case m.purpose == forBlocked:
		t := s.open[m.task]
		if t != nil && (awaited || slices.Contains(s.awaited(w), t.holder)) {
			w.finish(frame.WaitBlocked, m.seq)
		}
	case m.purpose == forStalled && awaited && w.role != frame.Operator:
		w.finish(frame.WaitStalled, m.seq)
	case awaited || urgent || s.isFromHolder(w, m):
		w.finish(frame.WaitMail, m.seq)
	}
}

// isFromHolder reports whether m is a note from the holder of an open task that w waits for.
func (s *Store) isFromHolder(w *Waiter, m *message) bool {
	return m.purpose == forNote && slices.ContainsFunc(w.tasks, func(t awaitedTask) bool {
		return t.holder == m.from && m.seq > t.since && s.IsOpen(t.id)
	})
}

// considerUnread ends a wait on the oldest unread message that it waits for and can be given.
func (s *Store) considerUnread(w *Waiter) {
	for _, l := range s.box(w.role).owed {
		if w.end != "" || w.watchesOnly() {
			return
		}
		if !l.fetched && !l.undecided && !slices.Contains(l.shownBy, w.by) {
			s.consider(w, &l.message)
		}
	}
}

// watchesOnly reports whether the wait only watches for new mail, and takes none.
func (w *Waiter) watchesOnly() bool { return w.by == 0 }

// triggerIsKept reports whether the guard has stopped the message that was to end a wait.
func (s *Store) triggerIsKept(tx *ledger.Tx, w *Waiter) bool {
	l := s.box(w.role).pendingAt(w.trigger)
	if l != nil {
		return l.undecided
	}
	return isWithdrawn(tx, w.trigger)
}

func endOf(p purpose) frame.WaitEnd {
	return map[purpose]frame.WaitEnd{forGone: frame.WaitGone, forStalled: frame.WaitStalled, forBlocked: frame.WaitBlocked}[p]
}

// Wait starts a wait by a role or the operator. If among is set, only mail from roles it accepts counts.
// With no client the wait takes nothing, and sees only mail that is new.
func (s *Store) Wait(tx *ledger.Tx, role string, args frame.WaitArgs, among func(string) bool, by core.ClientID) (*Waiter, error) {
	w := &Waiter{Done: make(chan Answer[frame.Waited], 1), role: role, by: by, on: s.local(args.From), among: among}
	b := s.box(role)
	w.inTurn = b.mayBeInTurn()
	if err := s.setTargets(tx, w, args); err != nil {
		return nil, err
	}
	s.considerUnread(w)
	s.catchUpOnBlocked(w)
	s.endWaitOnSleeper(w)
	b.waiters, s.waiters = append(b.waiters, w), append(s.waiters, w)
	s.touch(b)
	s.breakCycle(w)
	s.WaitBegan.Emit(w)
	return w, nil
}

func (s *Store) endWaitsOn(t *task, end frame.WaitEnd, trigger int64) {
	for _, w := range s.waiters {
		concerned := slices.ContainsFunc(w.tasks, func(a awaitedTask) bool { return a.id == t.id })
		if concerned && (end != frame.WaitSettled || s.allEnded(w)) {
			w.finish(end, trigger)
			s.touchRole(w.role)
		}
	}
}

func (s *Store) allEnded(w *Waiter) bool {
	return !slices.ContainsFunc(w.tasks, func(t awaitedTask) bool { return s.IsOpen(t.id) })
}

func (s *Store) removeWaiter(w *Waiter) {
	b := s.box(w.role)
	b.waiters, s.waiters = without(b.waiters, w), without(s.waiters, w)
}

// abandon ends a wait without a result. If it had one, that mail goes out again.
func (s *Store) abandon(w *Waiter) {
	s.removeWaiter(w)
	select {
	case lost := <-w.Done:
		s.recall(s.box(w.role), func(l *pending) bool { return l.fetched && slices.Contains(lost.Receipts, s.idOf(&l.message)) })
	default:
	}
}

// endWaits stops the waits of a role whose session has lost its rights.
func (s *Store) endWaits(role string) {
	for _, w := range slices.Clone(s.box(role).waiters) {
		s.removeWaiter(w)
		close(w.Done)
	}
}

func (s *Store) finishWaits(tx *ledger.Tx, b *box) {
	for _, w := range b.waiters {
		t := b.current()
		if t != nil && w.forMail() && (w.on == "" || w.on == t.sender) && (w.among == nil || w.among(t.sender)) {
			l := b.pendingAt(t.envelope)
			if l != nil && wakes(l) && !l.fetched && !l.undecided {
				w.finish(frame.WaitMail, l.seq)
			}
		}
		if w.end == frame.WaitMail && s.triggerIsKept(tx, w) {
			w.end, w.trigger = "", 0
			s.considerUnread(w)
		}
		if w.end != "" && !w.concluded {
			result := s.waitAnswer(tx, b, w)
			w.concluded = true
			tx.AfterCommit(func() {
				s.removeWaiter(w)
				w.Done <- result
			})
		}
	}
}

// leaveWaitsBehind follows the end of a role's turn.
func (b *box) leaveWaitsBehind() {
	for _, w := range b.waiters {
		w.leftBehind = w.inTurn
	}
}

// IsWaiting reports whether a role is in a wait.
func (s *Store) IsWaiting(role string) bool { return s.box(role).waiting() }

// waiting reports whether the role has a wait that can take mail.
func (b *box) waiting() bool {
	return slices.ContainsFunc(b.waiters, func(w *Waiter) bool { return !w.leftBehind })
}
