package workspace

import (
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/frame/wording"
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
		list = slices.Clone(m.Residents(tx))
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

// roles names each role once.
func (list roster) roles() []string {
	var roles []string
	for _, r := range list {
		roles = append(roles, r.Role)
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}

// inside keeps those at or below folder.
func (list roster) inside(folder string) roster {
	return list.without(func(r Resident) bool { return !within(r.Dir, folder) })
}

// sharing keeps the agents besides the caller that work in checkout itself, and not in another one below it.
func (r *repository) sharing(list roster, checkout string) roster {
	return list.inside(checkout).without(func(other Resident) bool {
		for dir := other.Dir; dir != checkout; dir = filepath.Dir(dir) {
			if exists(filepath.Join(dir, ".git")) {
				return true
			}
		}
		return other.Role == r.caller.Role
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
		m.held[dir]--
		if m.held[dir] == 0 {
			delete(m.held, dir)
		}
	}, nil
}

// keepOut is the other side of Hold: no launch or test run can start in the
// worktree until release is called. It refuses if one is there already.
func (m *Manager) keepOut(path string) (release func(), err error) {
	testing, admitTests := m.KeepTestsOut(path)
	m.mu.Lock()
	defer m.mu.Unlock()
	for dir := range m.held {
		if within(dir, path) {
			err = refusef("%s is being made ready, or an agent is being launched there; try again when that has ended", path)
		}
	}
	if len(testing) > 0 {
		err = refusef("%s has a test run of %s inside, running or queued. Force does not override this; try again when it has ended", path, wording.Some(testing))
	}
	if err != nil {
		admitTests()
		return nil, err
	}
	m.leaving[path] = true
	return func() {
		admitTests()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.leaving, path)
	}, nil
}

func (m *Manager) isLeaving(path string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leaving[path]
}
