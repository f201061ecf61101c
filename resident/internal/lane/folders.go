package lane

import (
	"slices"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

// TestingIn lists the roles that have a run in progress or in line in dir, or in a folder below it.
func (l *Lanes) TestingIn(dir string) []string {
	dir = socket.Canonical(dir)
	l.folders.mu.Lock()
	defer l.folders.mu.Unlock()
	return l.folders.rolesIn(dir)
}

// KeepOut refuses new runs in dir and below it until release is called. It also
// returns what TestingIn does: those runs go on, so a caller that is about to
// remove dir must give up if there are any. It must call release in either case.
func (l *Lanes) KeepOut(dir string) (testing []string, release func()) {
	closed := &folderUse{dir: socket.Canonical(dir)}
	f := &l.folders
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = append(f.closed, closed)
	return f.rolesIn(closed.dir), func() { f.remove(&f.closed, closed) }
}

// folders keeps test runs and the removal of a worktree apart.
type folders struct {
	mu           sync.Mutex
	runs, closed []*folderUse
}

type folderUse struct{ dir, role string }

// enter records a run in dir until leave is called.
func (f *folders) enter(dir, role string) (leave func(), err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, closed := range f.closed {
		if files.Within(dir, closed.dir) {
			return nil, frame.Errorf(frame.Conflict, "the worktree %s is being removed; give another worktree as root, or try again if it stays", closed.dir)
		}
	}
	run := &folderUse{dir, role}
	f.runs = append(f.runs, run)
	return func() { f.remove(&f.runs, run) }, nil
}

func (f *folders) remove(list *[]*folderUse, use *folderUse) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*list = slices.DeleteFunc(*list, func(other *folderUse) bool { return other == use })
}

func (f *folders) rolesIn(dir string) (roles []string) {
	for _, run := range f.runs {
		if files.Within(run.dir, dir) && !slices.Contains(roles, run.role) {
			roles = append(roles, run.role)
		}
	}
	return roles
}
