package resident

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// addProject records a folder in which a resident has mounted or the operator has run a command.
// The write is lazy, so that a command that only reads needs no sync and works on a full disk.
func (s *sidecar) addProject(tx *ledger.Tx, path string) {
	if path != "" && !s.projects[path] {
		s.projects[path] = true
		tx.ExecLazy(`INSERT OR IGNORE INTO projects VALUES (?)`, path)
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// findProject resolves a project's path, which may be relative to the caller's folder, or its folder's name.
func (s *sidecar) findProject(who caller, name string) (string, error) {
	if path := projectOf(folder(relativeTo(who.Cwd, name))); s.projects[path] {
		return path, nil
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(s.projects)), func(path string) bool { return !isFolder(path) })
	named := slices.DeleteFunc(slices.Clone(known), func(path string) bool { return filepath.Base(path) != name })
	switch len(named) {
	case 1:
		return named[0], nil
	case 0:
		return "", frame.Errorf(frame.ProjectNotFound, "there is no project %q; a folder becomes one when an agent or a bedsit command runs in it. Projects: %s",
			frame.Cut(name, 300), frame.Excerpt(strings.Join(known, ", "), 1000))
	default:
		return "", frame.Errorf(frame.ProjectNotFound, "several projects are named %q; give the path: %s", name, frame.Excerpt(strings.Join(named, ", "), 1000))
	}
}

// inProject returns the test for a project's roles, to be run by jobs. With no project it returns nil.
func (s *sidecar) inProject(who caller, name string) (func(role string) bool, error) {
	if name == "" {
		return nil, nil
	}
	project, err := s.findProject(who, name)
	return func(name string) bool {
		role := s.claims.Role(name)
		return role != nil && role.Project == project
	}, err
}

// rolesIn lists a project's roles. The list is nil only if no project is named.
func (s *sidecar) rolesIn(who caller, name string) ([]string, error) {
	among, err := s.inProject(who, name)
	if among == nil || err != nil {
		return nil, err
	}
	roles := []string{}
	for role := range s.claims.Roles() {
		if among(role.Name) {
			roles = append(roles, role.Name)
		}
	}
	return roles, nil
}
