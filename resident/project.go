package resident

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// maxProjects is how many are kept before those without a role are forgotten.
const maxProjects = 500

// addProject records a folder in which a resident has mounted or the operator has run a command.
// The write is lazy, so that a command that only reads needs no sync and works on a full disk.
func (s *sidecar) addProject(tx *ledger.Tx, path string) {
	if path == "" || s.projects[path] {
		return
	}
	if len(s.projects) >= maxProjects {
		unused := maps.Clone(s.projects)
		for role := range s.claims.Roles() {
			delete(unused, role.Project)
		}
		s.forgetProjects(tx, slices.Collect(maps.Keys(unused)))
	}
	s.forgetDeletedProjects()
	s.projects[path] = true
	tx.ExecLazy(`INSERT OR IGNORE INTO projects VALUES (?)`, path)
}

func (s *sidecar) forgetProjects(tx *ledger.Tx, paths []string) {
	for _, path := range paths {
		delete(s.projects, path)
		tx.ExecLazy(`DELETE FROM projects WHERE path = ?`, path)
	}
}

// forgetDeletedProjects looks in a goroutine that nothing waits for, since a folder may hang.
func (s *sidecar) forgetDeletedProjects() {
	known := slices.Collect(maps.Keys(s.projects))
	go func() {
		if deleted := slices.DeleteFunc(known, isFolder); len(deleted) > 0 {
			_ = s.ledger.Do(func(tx *ledger.Tx) error { s.forgetProjects(tx, deleted); return nil }) // or else the next time
		}
	}()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// projectArg prepares an argument for [sidecar.findProject], off the writer. It
// turns a path, which may be relative to cwd, into its project's, and leaves a plain name alone.
func projectArg(cwd, name string) string {
	if !strings.Contains(name, "/") && name != "." && name != ".." {
		return name
	}
	return cmp.Or(projectOf(folder(relativeTo(cwd, name))), name)
}

// findProject returns the project with this path or folder name. It touches no file.
func (s *sidecar) findProject(who caller, name string) (string, error) {
	if path := relativeTo(who.Cwd, name); s.projects[path] {
		return path, nil
	}
	known := slices.Sorted(maps.Keys(s.projects))
	named := slices.DeleteFunc(slices.Clone(known), func(path string) bool { return filepath.Base(path) != name })
	if len(named) != 1 {
		s.forgetDeletedProjects()
	}
	switch len(named) {
	case 1:
		return named[0], nil
	case 0:
		return "", frame.Errorf(frame.ProjectNotFound, "there is no project %q; a folder becomes one when an agent or a bedsit command runs in it. Projects: %s",
			safetext.Cut(name, 300), safetext.Excerpt(strings.Join(known, ", "), 1000))
	default:
		return "", frame.Errorf(frame.ProjectNotFound, "several projects are named %q; give the path: %s", name, safetext.Excerpt(strings.Join(named, ", "), 1000))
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
