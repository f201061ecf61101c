package mail

import (
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// endWaitOnSleeper ends a wait for a role that has the waiter's mail and cannot be woken
// for it. A waiter is told once until that role's next turn, so it can choose to wait on.
func (s *Store) endWaitOnSleeper(w *Waiter) {
	unseen := func(l *pending) bool { return l.from == w.role && wakes(l) && l.purpose != forResult }
	for _, role := range s.awaited(w) {
		b := s.box(role)
		sleeps := b.unwakeable != "" && b.state == frame.Idle && !b.waiting()
		if w.end == "" && sleeps && !slices.Contains(b.knowAsleep, w.role) && slices.ContainsFunc(b.owed, unseen) {
			w.finish(frame.WaitBlocked, 0)
			w.reason, b.knowAsleep = b.asleep()+" Only the person can start one.", append(b.knowAsleep, w.role)
			s.touchRole(w.role)
		}
	}
}
