package mail

import (
	"fmt"
	"iter"
	"slices"
	"strings"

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

	role string
	by   core.ClientID
	// on is the role waited for, if there is just one; task is its task that is waited for, if any.
	on, task string
	among    func(role string) bool
	// after is the note whose reply is waited for, if any.
	after int64
	// inTurn is true if a turn began the wait, and leftBehind once that turn is over.
	// No model reads the result of a wait that is left behind, so it takes no mail.
	inTurn, leftBehind bool

	end     frame.WaitEnd
	trigger int64 // the message that ended it
	cycle   []string
	// concluded is true once its result waits for the commit.
	concluded bool
}

func (w *Waiter) finish(end frame.WaitEnd, trigger int64) {
	if w.end == "" || end == frame.WaitSettled {
		w.end, w.trigger = end, trigger
	}
}

// urgent reports whether m is an operator's note or says that a task is cancelled.
// Either ends any wait of an agent's, since it cannot reach the model before that.
func (m *message) urgent() bool {
	return m.purpose == forNotice && m.task != "" ||
		m.from == frame.Operator && m.to != frame.Operator && m.purpose == forNote && m.deliver != frame.DeliverQueue
}

// consider ends the wait if m is what it waits for, or is urgent.
func (w *Waiter) consider(m *message) {
	awaited := w.task == "" && m.seq > w.after && (w.on == "" || w.on == m.from) && (w.among == nil || w.among(m.from))
	urgent := m.urgent() && (m.from != w.on || m.seq > w.after) // an earlier note is no reply
	// A task may be in line behind the waiter's own; resolve looks for one that is not.
	if m.wake == wakeNow && m.kind() == frame.Note && (awaited || urgent) {
		w.finish(frame.WaitMail, m.seq)
	}
}

// considerUnread ends the wait on the oldest unread message that it waits for and can be given.
func (w *Waiter) considerUnread(b *box) {
	for _, l := range b.owed {
		if w.end != "" || w.watchesOnly() {
			return
		}
		if !l.fetched && !l.undecided {
			w.consider(&l.message)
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
	if p == forGone {
		return frame.WaitGone
	}
	return frame.WaitStalled
}

// Wait starts a wait by a role or the operator. If among is set, only mail from roles it accepts counts.
// With no client the wait takes nothing, and sees only mail that is new.
func (s *Store) Wait(tx *ledger.Tx, role string, args frame.WaitArgs, among func(string) bool, by core.ClientID) (*Waiter, error) {
	w := &Waiter{Done: make(chan Answer[frame.Waited], 1), role: role, by: by, on: args.From, among: among}
	b := s.box(role)
	w.inTurn = b.mayBeInTurn()
	if args.ID != "" {
		if err := s.setTarget(tx, w, args.ID); err != nil {
			return nil, err
		}
	} else if w.on != "" && w.on != frame.Operator {
		if _, err := s.Lookup(w.on); err != nil {
			return nil, err
		}
	}
	w.considerUnread(b)
	b.waiters, s.waiters = append(b.waiters, w), append(s.waiters, w)
	s.touch(b)
	cycle := s.cycle(w, w, nil)
	if cycle != nil && w.end == "" {
		s.breakCycle(cycle)
	}
	return w, nil
}

// setTarget points a wait at a task or at the reply to a note, and ends it if that has come already.
func (s *Store) setTarget(tx *ledger.Tx, w *Waiter, id string) error {
	t := s.taskOrItsMessage(tx, id)
	if t != nil {
		if t.holder == w.role && t.outcome == "" {
			return frame.Invalidf("id", "task %s is your own, so waiting cannot end it", t.id).WithFix("call complete")
		}
		w.on, w.task = t.holder, t.id
		notice, found := header(tx, t.notice)
		// An agent that has read the notice and waits again means to.
		l := s.box(w.role).pendingAt(t.notice)
		unseen := l != nil && !l.fetched && !w.watchesOnly()
		if t.outcome != "" {
			w.finish(frame.WaitSettled, t.result)
		} else if found && (unseen || w.role == frame.Operator && notice.purpose == forGone) {
			w.finish(endOf(notice.purpose), t.notice)
		}
		return nil
	}
	note, found := header(tx, s.ids.seq(id))
	if !found {
		return noSuchTask(id)
	}
	if note.from != w.role {
		return frame.Invalidf("id", "note %s was sent by %s", id, note.from).WithFix("wait for the reply to one of your own")
	}
	w.on, w.after = note.to, note.seq
	for m := range s.scan(tx, []string{between(w.on, w.role)}, note.seq, true) {
		if m.from == w.on && m.to == w.role {
			if w.consider(&m); w.end != "" {
				break
			}
		}
	}
	return nil
}

func (s *Store) endWaitsOn(t *task, end frame.WaitEnd, trigger int64) {
	for _, w := range s.waiters {
		if w.task == t.id {
			w.finish(end, trigger)
			s.touchRole(w.role)
		}
	}
}

func (s *Store) removeWaiter(w *Waiter) {
	b := s.box(w.role)
	b.waiters, s.waiters = without(b.waiters, w), without(s.waiters, w)
}

// cycle returns the waits that lead from w back to the role of start, or nil.
// Every cycle is broken as it closes, so none exists that leaves out start.
func (s *Store) cycle(start, w *Waiter, path []*Waiter) []*Waiter {
	on := s.awaited(w)
	if w.end != "" || w.leftBehind || on == "" || w.role == frame.Operator || slices.Contains(path, w) {
		return nil
	}
	path = append(path, w)
	if on == start.role {
		return path
	}
	for _, next := range s.box(on).waiters {
		cycle := s.cycle(start, next, path)
		if cycle != nil {
			return cycle
		}
	}
	return nil
}

// awaited returns the role that w waits for, or "". With no work given out, a wait for any
// mail counts as one for the sender of the open task, if that has yet to see a note from the waiter.
func (s *Store) awaited(w *Waiter) string {
	asked := func(l *pending) bool { return l.from == w.role && l.purpose == forNote && wakes(l) && !l.fetched }
	b := s.box(w.role)
	t := b.current()
	if w.on == "" && t != nil && len(b.sent) == 0 && slices.ContainsFunc(s.box(t.sender).owed, asked) {
		return t.sender
	}
	return w.on
}

func (s *Store) breakCycle(cycle []*Waiter) {
	var pairs []string
	for _, w := range cycle {
		pairs = append(pairs, w.role+" waits for "+s.awaited(w))
	}
	for _, w := range cycle {
		w.finish(frame.WaitDeadlock, 0)
		w.cycle = pairs
		s.touchRole(w.role)
	}
}

// abandon ends a wait without a result. If it had one, that mail goes out again.
func (s *Store) abandon(w *Waiter) {
	s.removeWaiter(w)
	select {
	case lost := <-w.Done:
		s.recall(s.box(w.role), func(l *pending) bool { return l.fetched && slices.Contains(lost.Receipts, s.ids.of(l.seq)) })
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
		if t != nil && w.task == "" && (w.on == "" || w.on == t.sender) && (w.among == nil || w.among(t.sender)) {
			l := b.pendingAt(t.envelope)
			if l != nil && wakes(l) && !l.fetched && !l.undecided {
				w.finish(frame.WaitMail, l.seq)
			}
		}
		if w.end == frame.WaitMail && s.triggerIsKept(tx, w) {
			w.end, w.trigger = "", 0
			w.considerUnread(b)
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

// waitAnswer gives a wait its message, after any older mail that has not gone out.
func (s *Store) waitAnswer(tx *ledger.Tx, b *box, w *Waiter) Answer[frame.Waited] {
	if w.leftBehind {
		return Answer[frame.Waited]{Result: frame.Result[frame.Waited]{Text: w.leftBehindText(), Data: frame.Waited{End: w.end}}}
	}
	var result Answer[frame.Page]
	if w.role != frame.Operator { // a command prints one message, so it takes only that
		result = s.fetch(tx, b, b.ready(nil), w.by)
	}
	waited := frame.Waited{End: w.end}
	var parts []string
	switch w.end {
	case frame.WaitDeadlock:
		parts = append(parts, fmt.Sprintf("You are waiting on each other: %s. Every one of these waits has ended; answer or finish your part first.", strings.Join(w.cycle, ", ")))
	case frame.WaitGone:
		parts = append(parts, w.on+" is gone. What you sent it is kept.")
	}
	if result.Text != "" {
		parts = append(parts, result.Text)
	}
	if m, found := header(tx, w.trigger); found {
		m = withText(tx, m, whole)
		entry := s.entry(tx, &m, 0)
		waited.Message, waited.Outcome = &entry, entry.Outcome
		if !slices.Contains(result.Receipts, entry.ID) {
			text, attachments := s.asText(tx, &m, 0, toolText)
			parts, result.Attachments = append(parts, text), append(result.Attachments, attachments...)
			l := b.pendingAt(m.seq)
			if l != nil && !w.watchesOnly() {
				b.handOut(l, w.by)
				l.fetched, result.Receipts = true, append(result.Receipts, entry.ID)
			}
		}
	} else {
		t := s.task(tx, w.task)
		if t != nil && t.outcome != "" { // its messages were pruned
			waited.Outcome, parts = t.outcome, append(parts, fmt.Sprintf("Task %s ended as %s.", t.id, t.outcome))
		}
	}
	return Answer[frame.Waited]{frame.Result[frame.Waited]{Text: strings.Join(parts, "\n\n"), Data: waited, Receipts: result.Receipts}, result.Attachments}
}

func (w *Waiter) leftBehindText() string {
	if w.end == frame.WaitGone && w.trigger == 0 {
		return w.on + " is gone. What you sent it is kept."
	}
	return "Mail has come. The turn that began this wait is over, so the mail is delivered by itself."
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

// fetch hands out messages in a tool's result.
func (s *Store) fetch(tx *ledger.Tx, b *box, messages iter.Seq[*pending], by core.ClientID) (result Answer[frame.Page]) {
	var texts []string
	mail, more := s.fill(tx, b, messages, toolText, by, true)
	for _, assign := range mail {
		texts, result.Receipts = append(texts, assign.Text), append(result.Receipts, assign.Envelope.ID)
		result.Attachments = append(result.Attachments, assign.Attachments...)
	}
	result.Data.More = more
	if more {
		texts = append(texts, "There is more unread mail; call read.")
	}
	result.Text = strings.Join(texts, "\n\n")
	return result
}
