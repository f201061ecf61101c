package mail

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// What another machine says of mail and tasks that both have. Each method
// ignores an id that has nothing to do with that machine.

// sentTo returns the box and the seq of a message or a task that went to a machine, or no box.
func (s *Store) sentTo(tx *ledger.Tx, machine, id string) (*box, int64) {
	seq := s.ids.seq(id)
	if seq == 0 {
		seq = tx.Int(`SELECT envelope FROM tasks WHERE id = ?`, id)
	}
	to := tx.Text(`SELECT recipient FROM messages WHERE seq = ?`, seq)
	if frame.MachineOf(to) != machine {
		return nil, 0
	}
	return s.box(to), seq
}

// Confirmed takes a machine's word that a letter was delivered or withdrawn there.
func (s *Store) Confirmed(tx *ledger.Tx, machine, id string, end frame.Delivery) {
	b, seq := s.sentTo(tx, machine, id)
	switch {
	case b == nil:
	case end != frame.Delivered:
		s.withdraw(tx, b, seq)
	case !s.markDelivered(tx, b, seq): // its withdrawal came too late
		tx.Exec(`DELETE FROM withdrawn WHERE seq = ?`, seq)
	}
}

// Refused takes a machine's refusal of a letter: a task fails, a note is withdrawn, and the sender is told why.
func (s *Store) Refused(tx *ledger.Tx, machine, id string, why *frame.Error) {
	b, seq := s.sentTo(tx, machine, id)
	if b == nil || b.pendingAt(seq) == nil {
		return
	}
	m, reason := b.pendingAt(seq).message, safetext.Excerpt(why.Error(), longQuestion)
	s.withdraw(tx, b, seq)
	if m.purpose == forTask && s.IsOpen(m.task) {
		s.endTask(tx, s.open[m.task], sidecarOf(m.to), frame.ReportData{Outcome: frame.Failed, Head: machine + " refused the task for " + m.to, Details: reason}, Retry{})
	} else if m.purpose == forNote || m.purpose == forResult && m.from != frame.Sidecar {
		s.tellWithdrawn(tx, sidecarOf(m.to), &m, s.notDelivered(&m, reason))
	}
}

// isNoteFrom reports whether m is a note or a notice from a machine. Tasks and results are neither.
func (m *message) isNoteFrom(machine string) bool {
	return frame.MachineOf(m.from) == machine && m.kind() == frame.Note && m.purpose != forResult
}

// Recalled withdraws a machine's note or notice, unless it has been delivered.
func (s *Store) Recalled(tx *ledger.Tx, machine, id string) {
	m, found := header(tx, s.seqOf(tx, id))
	if found && m.isNoteFrom(machine) {
		s.withdraw(tx, s.box(m.to), m.seq)
	}
}

// Cancelled ends a task whose giver has ended it, and tells its holder to stop.
func (s *Store) Cancelled(tx *ledger.Tx, machine, id, head string) {
	t := s.open[id]
	if t != nil && frame.MachineOf(t.sender) == machine {
		s.stop(tx, t, t.sender, frame.ReportData{Outcome: frame.Cancelled, Head: "On " + machine + ": " + safetext.Excerpt(head, maxHead)}, Retry{})
	}
}

// Stood takes the news that a remote role cannot get on, or gets on again. Its machine
// has sent the notices about tasks already. It reports whether anybody here depends on the role.
func (s *Store) Stood(tx *ledger.Tx, news Standstill) bool {
	b := s.box(news.Role)
	b.blockedBy, b.reported = "", news.Hindrance
	s.touch(b)
	if news.Why == "" {
		b.knowBlocked = nil
		for _, t := range b.tasks {
			t.clearNotice(tx)
		}
		return len(b.tasks) > 0
	}
	told := s.endWaitsFor(b, news.Why, news.Text, nil)
	if news.Why == frame.WaitBlocked {
		maps.Copy(told, b.knowBlocked)
		b.blockedBy, b.knowBlocked = news.Text, told
		for _, w := range s.waiters {
			s.catchUpOnBlocked(w)
			s.touchRole(w.role)
		}
	}
	return len(b.tasks)+len(told) > 0
}

// Restore sets what a remote role's machine last said of it, as the store is loaded.
func (s *Store) Restore(news Standstill) { s.box(news.Role).reported = news.Hindrance }

// StandstillOf reports whether new mail finds a role blocked: by a question that is overdue, or since it cannot be woken.
func (s *Store) StandstillOf(role string) (Standstill, bool) {
	b := s.boxes[role]
	switch {
	case b == nil:
	case b.blockedBy != "":
		return Standstill{Role: role, Why: frame.WaitBlocked, Text: b.blockedBy, Hindrance: s.hindrance(b, b.state)}, true
	case b.sleeps() && slices.ContainsFunc(b.owed, wantsTurn):
		return b.sleep(""), true
	}
	return Standstill{}, false
}

// Part ends all that is open with a machine that will not be heard from again. why is a clause
// such as "box has left".
func (s *Store) Part(tx *ledger.Tx, machine, why string) {
	var boxes []*box
	for _, b := range s.boxes {
		if frame.MachineOf(b.role) == machine {
			boxes = append(boxes, b)
		}
	}
	failure := frame.ReportData{Outcome: frame.Failed, Head: "The task has failed, since " + why + ". It may be partly done."}
	for _, b := range boxes {
		for _, t := range slices.Backward(slices.Concat(b.tasks, b.sent)) { // last first, so that none moves up
			s.stop(tx, t, frame.Sidecar, failure, Retry{})
		}
		s.endWaitsFor(b, frame.WaitGone, b.role+" is gone, since "+why+".", nil)
	}
	for _, b := range boxes {
		s.withdrawAll(tx, b, why)
		b.turnState, b.loop = turnState{state: frame.Idle}, loopCount{}
		s.forgetContacts(tx, b.role)
	}
}

// withdrawAll withdraws a remote address's mail, and tells each sender of notes once.
func (s *Store) withdrawAll(tx *ledger.Tx, b *box, why string) {
	var senders []string
	notes := map[string][]message{}
	for len(b.owed) > 0 {
		m := b.owed[0].message
		s.withdraw(tx, b, m.seq)
		if m.purpose != forNote {
			continue
		}
		if notes[m.from] == nil {
			senders = append(senders, m.from)
		}
		notes[m.from] = append(notes[m.from], m)
	}
	for _, sender := range senders {
		first := &notes[sender][0]
		text := fmt.Sprintf("Note %s to %s is withdrawn, since %s. It was not confirmed, so it may never arrive.", s.idOf(first), b.role, why)
		more := len(notes[sender]) - 1
		if more > 0 {
			text += fmt.Sprintf(" The same holds for %d later notes of yours.", more)
		}
		s.tellWithdrawn(tx, frame.Sidecar, first, text)
	}
}

// WithdrawFrom withdraws the unread notes and notices of a machine that is no longer trusted. They stay in the history.
func (s *Store) WithdrawFrom(tx *ledger.Tx, machine string) {
	for _, b := range s.boxes {
		for _, l := range slices.Clone(b.owed) {
			if l.isNoteFrom(machine) {
				s.withdraw(tx, b, l.seq)
			}
		}
	}
}
