package mail

import (
	"fmt"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// withdraw takes back a message, unless it has been delivered. It stays in the history.
func (s *Store) withdraw(tx *ledger.Tx, b *box, seq int64) {
	if !s.takeOff(tx, b, seq, frame.Withdrawn) {
		return
	}
	tx.Exec(`INSERT INTO withdrawn VALUES (?)`, seq)
	for _, w := range s.waiters {
		if w.after == seq {
			s.endWaitForReply(w)
		}
	}
}

func isWithdrawn(tx *ledger.Tx, seq int64) bool {
	return tx.Int(`SELECT 1 FROM withdrawn WHERE seq = ?`, seq) == 1
}

// endWaitForReply ends a wait whose note has been withdrawn.
func (s *Store) endWaitForReply(w *Waiter) {
	if w.end == "" {
		w.finish(frame.WaitGone, 0)
		w.reason = fmt.Sprintf("Note %s to %s was withdrawn, so no reply will come.", s.ids.of(w.after), w.on)
		s.touchRole(w.role)
	}
}

// tellWithdrawn tells the sender of a withdrawn note why, or the operator if the sender has been removed.
func (s *Store) tellWithdrawn(tx *ledger.Tx, by string, m *message, text string) {
	notice := message{purpose: forNotice, from: by, to: m.from, text: text, depth: m.depth}
	switch {
	case s.claims.Role(m.from) != nil: // it may be waiting for work that the note was to start
		notice.purpose = forAnswer
	case !frame.IsRemote(m.from):
		notice.to = frame.Operator
	}
	seq := s.notify(tx, notice)
	for _, w := range s.box(m.from).waiters {
		if w.after == m.seq && w.end == frame.WaitGone {
			w.trigger = seq
		}
	}
}

func (s *Store) notDelivered(m *message, reason string) string {
	return fmt.Sprintf("Note %s was not delivered to %s. %s", s.idOf(m), m.to, reason)
}
