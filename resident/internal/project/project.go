// Package project knows the folders in which agents work, and finds one by its name or path.
package project

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
)

// List holds the known projects. Only jobs may use it.
type List struct {
	*core.Sidecar
	known map[string]bool
}

// Register adds the list of projects to a sidecar.
func Register(sidecar *core.Sidecar) *List {
	s := &List{Sidecar: sidecar}
	s.Loading.Subscribe(func(tx *ledger.Tx, _ struct{}) {
		s.known = map[string]bool{}
		for row := range tx.Rows(`SELECT path FROM projects`) {
			s.known[row.Text(0)] = true
		}
	})
	return s
}

// Paths returns the projects in order.
func (s *List) Paths() []string { return slices.Sorted(maps.Keys(s.known)) }

// maxProjects is how many are kept before those without a role are forgotten.
const maxProjects = 500

// Add records a folder in which a resident has mounted or the operator has run a command.
// The write is lazy, so that a command that only reads needs no sync and works on a full disk.
func (s *List) Add(tx *ledger.Tx, path string) {
	if path == "" || s.known[path] {
		return
	}
	if len(s.known) >= maxProjects {
		unused := maps.Clone(s.known)
		for role := range s.Claims.Roles() {
			delete(unused, role.Project)
		}
		s.forgetProjects(tx, slices.Collect(maps.Keys(unused)))
	}
	s.forgetDeletedProjects()
	s.known[path] = true
	tx.ExecLazy(`INSERT OR IGNORE INTO projects VALUES (?)`, path)
}

func (s *List) forgetProjects(tx *ledger.Tx, paths []string) {
	for _, path := range paths {
		delete(s.known, path)
		tx.ExecLazy(`DELETE FROM projects WHERE path = ?`, path)
	}
}

// forgetDeletedProjects looks in a goroutine that nothing waits for, since a folder may hang.
func (s *List) forgetDeletedProjects() {
	known := slices.Collect(maps.Keys(s.known))
	go func() {
		deleted := slices.DeleteFunc(known, paths.IsFolder)
		if len(deleted) > 0 {
			_ = s.Ledger.Do(func(tx *ledger.Tx) error { s.forgetProjects(tx, deleted); return nil }) // or else the next time
		}
	}()
}

// Arg prepares an argument for [List.Find], off the writer. It
// turns a path, which may be relative to cwd, into its project's, and leaves a plain name alone.
func Arg(cwd, name string) string {
	if !strings.Contains(name, "/") && name != "." && name != ".." {
		return name
	}
	return cmp.Or(Of(paths.Resolve(paths.From(cwd, name))), name)
}

// Find returns the project with this path or folder name. It touches no file.
func (s *List) Find(who core.Caller, name string) (string, error) {
	asPath := paths.From(who.Cwd, name)
	if s.known[asPath] {
		return asPath, nil
	}
	known := slices.Sorted(maps.Keys(s.known))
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
		return "", frame.Errorf(frame.ProjectNotFound, "several projects are named %q", name).
			WithFix("give the path: %s", safetext.Excerpt(strings.Join(named, ", "), 1000))
	}
}

// Filter returns the test for a project's roles, to be run by jobs. With no project it returns nil.
func (s *List) Filter(who core.Caller, name string) (func(role string) bool, error) {
	if name == "" {
		return nil, nil
	}
	project, err := s.Find(who, name)
	return func(name string) bool {
		role := s.Claims.Role(name)
		return role != nil && role.Project == project
	}, err
}

// Roles lists a project's roles. The list is nil only if no project is named.
func (s *List) Roles(who core.Caller, name string) ([]string, error) {
	among, err := s.Filter(who, name)
	if among == nil || err != nil {
		return nil, err
	}
	roles := []string{}
	for role := range s.Claims.Roles() {
		if among(role.Name) {
			roles = append(roles, role.Name)
		}
	}
	return roles, nil
}

// ResolveArg applies [Arg] to an argument of a request, in the caller's folder. It must not run on the writer.
func ResolveArg(r *core.Request, allowed core.Access, name *string) error {
	if *name == "" {
		return nil
	}
	dir, err := r.CallersFolder(allowed)
	*name = Arg(dir, *name)
	return err
}
