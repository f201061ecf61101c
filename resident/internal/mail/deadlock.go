package mail

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

// breakCycle ends every wait in a cycle that a new one closes. Each cycle is broken as it closes, so no other exists.
func (s *Store) breakCycle(start *Waiter) {
	cycle := s.pathTo(start.role, start, map[*Waiter]bool{})
	if cycle == nil {
		return
	}
	roles := make([]string, len(cycle))
	for i, w := range cycle {
		roles[i] = w.role
	}
	for _, w := range cycle {
		s.endInDeadlock(w, roles)
	}
}

// endInDeadlock ends the wait of one of these roles, which each wait for the next.
func (s *Store) endInDeadlock(w *Waiter, roles []string) {
	var pairs []string
	for i, role := range roles {
		pairs = append(pairs, role+" waits for "+roles[(i+1)%len(roles)])
	}
	w.finish(frame.WaitDeadlock, 0)
	w.reason = fmt.Sprintf("You are waiting on each other: %s. Every one of these waits has ended; answer or finish your part first.", strings.Join(pairs, ", "))
	s.touchRole(w.role)
}

// pathTo returns the waits that lead from w to a role, or nil.
func (s *Store) pathTo(role string, w *Waiter, seen map[*Waiter]bool) []*Waiter {
	if !w.inProgress() || seen[w] {
		return nil
	}
	seen[w] = true
	for _, on := range s.awaited(w) {
		if on == role {
			return []*Waiter{w}
		}
		for _, next := range s.box(on).waiters {
			path := s.pathTo(role, next, seen)
			if path != nil {
				return append([]*Waiter{w}, path...)
			}
		}
	}
	return nil
}

// awaited returns the roles that w waits for. With no work given out, a wait for any mail
// counts as one for the sender of the open task, if that has yet to see a note from the waiter.
func (s *Store) awaited(w *Waiter) (roles []string) {
	for _, t := range w.tasks {
		if s.IsOpen(t.id) {
			roles = append(roles, t.holder)
		}
	}
	if w.on != "" {
		return []string{w.on}
	}
	unseen := func(l *pending) bool { return l.from == w.role && l.purpose == forNote && wakes(l) && !l.fetched }
	b := s.box(w.role)
	t := b.current()
	if w.forMail() && t != nil && len(b.sent) == 0 && slices.ContainsFunc(s.box(t.sender).owed, unseen) {
		return []string{t.sender}
	}
	return roles
}
