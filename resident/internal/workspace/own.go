package workspace

import "slices"

// Own lists the worktrees that a role added for itself: not for an agent that
// it launched, and with no other agent inside.
func (m *Manager) Own(role string) ([]string, error) {
	records, err := m.records(`owner = ? AND request_key = '' AND state = 'ready'`, role)
	if len(records) == 0 {
		return nil, err
	}
	list, err := m.roster()
	var paths []string
	for _, w := range records {
		if !slices.ContainsFunc(list.inside(w.path), func(r Resident) bool { return r.Role != role }) {
			paths = append(paths, w.path)
		}
	}
	return paths, err
}
