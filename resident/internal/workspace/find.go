package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// find returns the worktree that name stands for: its root as a path, or else
// its branch in the caller's repository. No name means the caller's own
// checkout. If bedsit did not make it, only path and repository are set.
func (m *Manager) find(ctx context.Context, c Caller, name string) (record, error) {
	if name == "" {
		here, err := m.locate(ctx, c)
		if err != nil {
			return record{}, err
		}
		name = here.Root
	}
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(socket.Canonical(c.Dir), name)
	}
	path = socket.Canonical(filepath.Clean(path))
	w, err := m.record(`path = ?`, path)
	if w.path != "" && !exists(w.repository) {
		// If the project has moved, the caller's folder or a repaired worktree leads to it.
		_, _ = m.locate(ctx, c)
		_, _ = m.locate(ctx, Caller{Env: c.Env, Dir: path})
		w, err = m.record(`path = ?`, path)
	}
	if w.path != "" || err != nil {
		return w, err
	}
	if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
		there, err := git.New(c.Env, path).Locate(ctx)
		return record{path: there.Root, repository: there.CommonDir}, err
	}
	unknown := frame.Errorf(frame.Invalid, "%q is neither the top folder of a worktree nor the branch of one in this repository; list them with ls", safetext.Cut(name, 300))
	g := git.New(c.Env, c.Dir)
	here, err := m.locate(ctx, c)
	if errors.Is(err, git.ErrNotRepository) {
		return record{}, unknown
	} else if err != nil {
		return record{}, err
	}
	w, err = m.findListed(ctx, g, here, path, strings.TrimPrefix(name, git.Heads))
	if w.path == "" && err == nil {
		err = unknown
	}
	return w, err
}

// findListed returns the worktree that is on a branch, or whose folder was at
// path, or else the one that was made for the branch.
func (m *Manager) findListed(ctx context.Context, g git.Git, here git.Checkout, path, branch string) (record, error) {
	made, err := m.record(`repository = ? AND branch = ?`, here.CommonDir, branch)
	if err != nil || branch == "" {
		return made, err
	}
	// The usual case needs no list, for which git reads every worktree.
	if made.path != "" && registered(made.gitDir, made.path) && branchInHeadFile(made.gitDir) == branch {
		return made, nil
	}
	list, err := checkouts(ctx, g, here.CommonDir, here.Root)
	at := slices.IndexFunc(list, func(w git.Worktree) bool { return w.Branch == branch || w.Path == path })
	if at < 0 {
		return made, err
	}
	w, err := m.record(`path = ?`, list[at].Path)
	w.path, w.repository = list[at].Path, here.CommonDir
	return w, err
}

// branchInHeadFile is "" for a detached HEAD. With reftable it is a name that no branch can have.
func branchInHeadFile(gitDir string) string {
	head, _ := os.ReadFile(filepath.Join(gitDir, "HEAD")) // unreadable is unknown
	branch, ok := strings.CutPrefix(strings.TrimSuffix(string(head), "\n"), "ref: "+git.Heads)
	if !ok {
		return ""
	}
	return branch
}

var errRemovedMeanwhile = refusef("that worktree has just been removed")

// reload looks at a worktree that was found again, now that the lock is held.
func (r *repository) reload(ctx context.Context, found record) (record, error) {
	w, err := r.record(`path = ?`, found.path)
	switch {
	case err != nil || w.state == ready:
		return w, err
	case w.path != "":
		return w, refusef("%s was interrupted while %s, and that could not be finished or rolled back: %v", w.path, w.state, r.stuck[w.path])
	case !found.byHand():
		return w, errRemovedMeanwhile
	}
	w = record{path: found.path, repository: r.common, gitDir: r.registrations()[found.path]}
	if w.gitDir != "" {
		w.branch, err = store(r.git, w.gitDir).Branch(ctx)
	}
	return w, err
}

// checkouts lists a repository's working trees, given the root of any one.
// For a submodule or a separate git directory, git lists that directory in
// place of the main checkout; known is then the one that is missing.
func checkouts(ctx context.Context, g git.Git, common, known string) ([]git.Worktree, error) {
	list, err := g.Worktrees(ctx)
	list = slices.DeleteFunc(list, func(w git.Worktree) bool { return w.Bare })
	if len(list) > 0 && list[0].Path == common && !slices.ContainsFunc(list, func(w git.Worktree) bool { return w.Path == known }) {
		list[0].Path = known
	}
	return list, err
}
