package mail

import (
	"math/rand/v2"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// Step is one wait in a chain of roles that each wait for the next. Its fields are part of the protocol.
type Step struct {
	Role string `json:"role"`
	Wait int64  `json:"wait"`
}

// Chain is waits on this machine that lead to the remote address Next. With no Next, they lead to the wait that was sought.
type Chain struct {
	Steps []Step
	Next  string
}

func (w *Waiter) step() Step {
	if w.id == 0 {
		w.id = rand.Int64() | 1
	}
	return Step{w.role, w.id}
}

func (w *Waiter) inProgress() bool { return w.end == "" && !w.leftBehind && w.role != frame.Operator }

// ChainsFrom returns the chains from a wait to other machines. It returns none once the wait is over.
func (s *Store) ChainsFrom(w *Waiter) []Chain {
	if !slices.Contains(s.waiters, w) {
		return nil
	}
	return s.chains([]*Waiter{w}, nil, map[*Waiter]bool{})
}

// ChainsAfter returns the chains that carry on from a role after these steps: to other machines, or back to the first step.
func (s *Store) ChainsAfter(steps []Step, role string) []Chain {
	b := s.boxes[role]
	if b == nil {
		return nil
	}
	return s.chains(b.waiters, steps, map[*Waiter]bool{})
}

func (s *Store) chains(waiters []*Waiter, steps []Step, seen map[*Waiter]bool) (found []Chain) {
	for _, w := range waiters {
		at := slices.Index(steps, w.step())
		if at == 0 && w.inProgress() {
			return []Chain{{Steps: steps}}
		}
		if at >= 0 || seen[w] || !w.inProgress() {
			continue
		}
		seen[w] = true
		longer := append(slices.Clip(steps), w.step())
		for _, next := range slices.Compact(slices.Sorted(slices.Values(s.awaited(w)))) {
			if frame.IsRemote(next) {
				found = append(found, Chain{longer, next})
			} else {
				found = append(found, s.chains(s.box(next).waiters, longer, seen)...)
			}
		}
	}
	return found
}

// BreakRing ends those waits of a ring that are on this machine and still in progress.
func (s *Store) BreakRing(ring []Step) {
	roles := make([]string, len(ring))
	for i, step := range ring {
		roles[i] = step.Role
	}
	for _, w := range s.waiters {
		if w.inProgress() && slices.Contains(ring, w.step()) {
			s.endInDeadlock(w, roles)
		}
	}
}
