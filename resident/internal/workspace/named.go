package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Resolve returns the top folder of the worktree that a path, a branch or a role names, tried in that order.
func (m *Manager) Resolve(ctx context.Context, c Caller, name string) (string, error) {
	w, err := m.named(ctx, c, name)
	return w.path, err
}

// named is find, which also takes a role for the checkout that it works in.
func (m *Manager) named(ctx context.Context, c Caller, name string) (record, error) {
	w, unknown := m.find(ctx, c, name)
	if frame.CodeOf(unknown) != frame.Invalid || name == "" || m.FolderOf == nil {
		return w, unknown
	}
	var folder string
	err := m.ledger.Do(func(tx *ledger.Tx) error {
		folder = m.FolderOf(tx, name)
		return nil
	})
	if folder == "" || !exists(folder) {
		return w, cmp.Or(err, unknown)
	}
	c.Dir = folder
	return m.find(ctx, c, "")
}

// enterWorktree takes the lock of a worktree's repository. Unless it fails, the caller must call leave.
func (m *Manager) enterWorktree(ctx context.Context, c Caller, w record) (*repository, record, error) {
	r, err := m.open(ctx, c, w.repository)
	if err != nil {
		return nil, w, err
	}
	if w, err = r.reload(ctx, w); err != nil {
		r.leave()
	}
	return r, w, err
}

func checkPresent(w record) error {
	if !exists(filepath.Join(w.path, ".git")) {
		return refusef("the worktree %s is missing; use git for its branch %s", w.path, w.branch)
	}
	return nil
}

// checkState refuses a worktree that is in the middle of anything but a merge, or is not on a branch with commits.
func checkState(w record, branch, head string) (merging bool, err error) {
	doing := operation(git.Dir(w.path))
	switch {
	case doing != "" && doing != "merge":
		err = refusef("%s is in the middle of a %s; finish or abort that with git first", w.path, doing)
	case branch == "" || head == "":
		err = refusef("%s is not on a branch with commits; run git switch -c NAME there first", w.path)
	}
	return doing == "merge", err
}

// onBranch describes a worktree that is there, and on a branch with commits.
func onBranch(ctx context.Context, g git.Git, w record) (here git.Checkout, err error) {
	if err := checkPresent(w); err != nil {
		return here, err
	}
	here, err = g.In(w.path).Locate(ctx)
	if err == nil && (here.Branch == "" || here.Head == "") {
		_, err = checkState(w, here.Branch, here.Head)
	}
	return here, err
}

// targetOf returns the branch that a worktree's work is for: into, or else its own target, or else
// the caller's branch. It is "" if none of them is known.
func targetOf(ctx context.Context, c Caller, w record, into string) string {
	target := cmp.Or(into, w.target)
	if target != "" {
		return target
	}
	here, _ := locate(ctx, c) // the caller may be anywhere
	if here.CommonDir != w.repository || here.Root == w.path {
		return ""
	}
	return here.Branch
}

// comparedWith is targetOf for what only reads the target, which may fall back on the main checkout's branch.
func comparedWith(ctx context.Context, c Caller, w record, into string) string {
	target := targetOf(ctx, c, w, into)
	if target != "" {
		return target
	}
	main, _ := store(git.New(c.Env, w.repository), w.repository).Branch(ctx) // without one there is nothing to compare with
	return main
}

// tipOf returns the commit of a target branch.
func tipOf(ctx context.Context, g git.Git, target string) (string, error) {
	if target == "" {
		return "", frame.Invalidf("into", "this worktree has no merge target yet; name one with --into")
	}
	if err := checkBranchName(ctx, g, "into", target); err != nil {
		return "", err
	}
	// Only a listing has the true letter case. On macOS, git would take "Main" for main, and not know that it is checked out.
	listing, err := g.Run(ctx, "for-each-ref", "--format=%(refname) %(objectname)", git.Heads+target)
	for line := range strings.SplitSeq(listing, "\n") {
		if tip, ok := strings.CutPrefix(line, git.Heads+target+" "); ok {
			return tip, err
		}
	}
	return "", orRefuse(err, "there is no branch %s; name the target with --into", target)
}

// mayEdit lets an agent commit and sync where it works and in its own worktrees, and
// also in any other of bedsit's in which no other agent works and whose owner is not a live agent.
func (m *Manager) mayEdit(ctx context.Context, c Caller, w record) error {
	if c.Role == "" || w.owner == c.Role {
		return nil
	}
	list, err := m.roster()
	if err != nil {
		return err
	}
	here, _ := m.locate(ctx, c) // the caller may be anywhere
	inside := list.inside(w.path)
	switch {
	case here.Root == w.path:
		return nil
	case git.LinkedDir(w.path) != "" && inside.alive(c.Role): // a main checkout may have other worktrees below it
		return nil
	case w.byHand():
		return frame.Errorf(frame.Forbidden, "%s belongs to the operator, and you do not work in it; ask your user to do this", w.path)
	case len(inside) > 0:
		return frame.Errorf(frame.Forbidden, "%s works in %s; ask it, or your user, to do this", wording.Some(inside.roles()), w.path)
	}
	return c.mayTouch(w, list)
}
