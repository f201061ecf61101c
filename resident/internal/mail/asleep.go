package mail

import (
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// endWaitOnSleeper ends a wait for a role that has the waiter's mail and cannot be woken
// for it. A waiter is told once until that role's next turn, so it can choose to wait on.
func (s *Store) endWaitOnSleeper(w *Waiter) {
	unseen := func(l *pending) bool { return l.from == w.role && wantsTurn(l) }
	for _, role := range s.awaited(w) {
		b := s.box(role)
		if w.end == "" && b.sleeps() && !slices.Contains(b.knowAsleep, w.role) && slices.ContainsFunc(b.owed, unseen) {
			w.finish(frame.WaitBlocked, 0)
			w.reason, b.knowAsleep = b.asleep()+" Only the operator can start one.", append(b.knowAsleep, w.role)
			s.touchRole(w.role)
		}
	}
}

func (b *box) sleeps() bool { return b.unwakeable != "" && b.state == frame.Idle && !b.waiting() }

// wantsTurn reports whether the sender of l expects its recipient to act on it.
func wantsTurn(l *pending) bool { return wakes(l) && l.purpose != forResult }

// sleep is the news for a sender that the role cannot be woken.
func (b *box) sleep(sender string) Standstill {
	return Standstill{Role: b.role, Why: frame.WaitBlocked, Text: b.asleep(), Hindrance: "has mail and cannot be woken: " + b.obstacle(), Asleep: true, Sender: sender}
}
