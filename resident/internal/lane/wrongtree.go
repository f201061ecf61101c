package lane

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/runner"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/tree"
)

// worktreesOf lists the repository's other checkouts, and the paths of all. Both are empty if there is only one.
func worktreesOf(ctx context.Context, c Caller, at site) (others []git.Worktree, paths runner.Worktrees, err error) {
	if _, err := os.Stat(filepath.Join(at.repo(), "worktrees")); err != nil || !at.inGit() {
		return nil, nil, nil //nolint:nilerr // git makes the folder with the first linked worktree
	}
	list, err := git.New(c.Env, at.top()).Worktrees(ctx)
	if err != nil {
		return nil, nil, frame.Errorf(frame.Invalid, "cannot list the worktrees of %s: %v", at.top(), err)
	}
	paths = runner.Worktrees{at.top()}
	for _, w := range list {
		w.Path = socket.Canonical(w.Path)
		if !w.Bare && !w.Prunable && w.Path != at.top() {
			others, paths = append(others, w), append(paths, w.Path)
		}
	}
	return others, paths, nil
}

// checkDefault refuses a root that nobody named if the agent works in a sibling of it.
func checkDefault(ctx context.Context, c Caller, at site, trees runner.Worktrees) error {
	if slices.Contains(c.Added, at.top()) {
		return nil
	}
	// An agent in the main checkout has its shell and its subagents go into
	// worktrees on purpose. The other way round, a tool server was left behind.
	other := trees.Holding(socket.Canonical(c.AgentCwd))
	if other != "" && other != at.top() {
		if agent, err := locate(ctx, c, other); err == nil && agent.linked() {
			return wrongDefault(at, other, c.Role+" works in the worktree "+other)
		}
	}
	// Some hosts never change their folder, so an agent edits its worktree from outside.
	for _, path := range c.Added {
		if slices.Contains(trees, path) && holdsWork(ctx, c, path, at) {
			return wrongDefault(at, path, c.Role+" added the worktree "+path+", which has changes of its own")
		}
	}
	return nil
}

// holdsWork reports whether the worktree at path has edits, or commits that at lacks. In doubt, it has.
func holdsWork(ctx context.Context, c Caller, path string, at site) bool {
	g := git.New(c.Env, path)
	if merged, err := g.Contains(ctx, at.checkout.Head, "HEAD"); err != nil || !merged {
		return true
	}
	edits, err := tree.Edits(ctx, g, path, isCache)
	return err != nil || edits != ""
}

func wrongDefault(at site, other, reason string) error {
	return frame.Invalidf("root", "the run would be in %s, but %s, so the result could be of the wrong tree. Give root %s to test that one, or root %s to test this one",
		at.top(), reason, filepath.Join(other, at.folder()), at.root)
}

func wrongTree(field, path, own, other string) error {
	return frame.Invalidf(field, "%s leads to the worktree %s, but the run is for %s, so the result would be of the wrong tree. Use a path in %[3]s, or give root %[2]s to test that one",
		path, other, own)
}

// checkInside also refuses a worktree that is nested in the root, as .claude/worktrees/x is.
func checkInside(at site, trees runner.Worktrees, path string) error {
	other := trees.Holding(path)
	if other != "" && other != at.top() {
		return wrongTree("files", path, at.top(), other)
	}
	if !files.Within(path, at.root) {
		return frame.Invalidf("files", "%s is outside the root %s; name files in the root, or give another root", safetext.Cut(path, 1000), at.root)
	}
	return nil
}
