package workspace

import (
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Resident is an agent that is alive or starting. One role may have several folders.
type Resident struct {
	Role string
	Dir  string
	// Busy is set in the middle of a turn.
	Busy bool
}

type roster []Resident

func (m *Manager) roster() (list roster, err error) {
	err = m.ledger.Do(func(tx *ledger.Tx) error {
		list = slices.Clone(m.residents(tx))
		return nil
	})
	for i := range list {
		list[i].Dir = socket.Canonical(list[i].Dir)
	}
	return list, err
}

func (list roster) alive(role string) bool {
	return slices.ContainsFunc(list, func(r Resident) bool { return r.Role == role })
}

func (list roster) without(drop func(Resident) bool) roster {
	return slices.DeleteFunc(slices.Clone(list), drop)
}

// inside names the roles at or below folder.
func (list roster) inside(folder string) []string {
	var roles []string
	for _, r := range list {
		if within(r.Dir, folder) {
			roles = append(roles, r.Role)
		}
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}

// others leaves out the caller, and those in bedsit's worktrees, which are
// checkouts of their own even when the state folder lies inside checkout.
func (r *repository) others(list roster, checkout string) roster {
	return list.without(func(other Resident) bool {
		return other.Role == r.caller.Role || within(other.Dir, r.root) && !within(checkout, r.root)
	})
}

// mayTouch keeps one agent's hands off the worktree of another that is alive.
func (c Caller) mayTouch(w record, list roster) error {
	if c.Role != "" && w.owner != "" && w.owner != c.Role && list.alive(w.owner) {
		return frame.Errorf(frame.Forbidden, "%s belongs to %s, which is alive; ask it to do this", w.path, w.owner)
	}
	return nil
}

// Hold keeps the worktree that contains dir from being removed until release
// is called. A launch holds its folder until its agent counts as a [Resident].
func (m *Manager) Hold(dir string) (release func(), err error) {
	dir = socket.Canonical(dir)
	m.mu.Lock()
	defer m.mu.Unlock()
	for path := range m.leaving {
		if within(dir, path) {
			return nil, refusef("the worktree %s is being removed; choose another workspace", path)
		}
	}
	m.held[dir]++
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.held[dir]--; m.held[dir] == 0 {
			delete(m.held, dir)
		}
	}, nil
}

// bar is the other side of Hold: no launch can take the worktree until lift is called.
func (m *Manager) bar(path string) (lift func(), err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for dir := range m.held {
		if within(dir, path) {
			return nil, refusef("an agent is being launched inside %s; end it first", path)
		}
	}
	m.leaving[path] = true
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.leaving, path)
	}, nil
}
