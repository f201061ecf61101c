package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// merge merges the branch of the worktree that name stands for, in the
// checkout that has the target. That is into, or else the worktree's own
// target, or else the caller's branch. A conflict changes nothing.
func (m *Manager) merge(ctx context.Context, c Caller, name, into string, dryRun bool) (frame.WorktreeMerged, error) {
	w, err := m.find(ctx, c, name)
	if err != nil {
		return frame.WorktreeMerged{}, err
	}
	r, err := m.open(ctx, c, w.repository)
	if err != nil {
		return frame.WorktreeMerged{}, err
	}
	defer r.leave()
	if w, err = r.reload(ctx, w); err != nil {
		return frame.WorktreeMerged{}, err
	}
	from, to, err := r.mergeEnds(ctx, w, into)
	if err != nil {
		return frame.WorktreeMerged{}, err
	}
	result := frame.WorktreeMerged{Path: w.path, Branch: from.Branch, Into: to.Branch, DryRun: dryRun}
	g := mergeRecord{path: w.path, tip: from.Head, target: to.Branch, checkout: to.Root, oldHead: to.Head}
	if err := r.preview(ctx, &g, &result); err != nil || dryRun {
		return result, err
	}
	if result.AlreadyMerged {
		return result, r.endMerge(g, true)
	}
	result.Commit, err = r.commitMerge(ctx, g, from.Branch)
	return result, err
}

// mergeEnds returns the two checkouts of a merge, if the caller may make it.
func (r *repository) mergeEnds(ctx context.Context, w record, into string) (from, to git.Checkout, err error) {
	list, err := r.roster()
	if err != nil {
		return from, to, err
	}
	if err := r.caller.mayTouch(w, list); err != nil {
		return from, to, err
	}
	if from, err = r.mergeSource(ctx, w); err != nil {
		return from, to, err
	}
	to, err = r.mergeTarget(ctx, w, from.Branch, cmp.Or(into, w.target))
	return from, to, err
}

// mergeSource refuses uncommitted work, which the merge would silently leave out.
func (r *repository) mergeSource(ctx context.Context, w record) (git.Checkout, error) {
	if !exists(filepath.Join(w.path, ".git")) {
		return git.Checkout{}, refusef("the worktree %s is missing; merge its branch %s with git", w.path, w.branch)
	}
	from, err := r.git.In(w.path).Locate(ctx)
	if err != nil {
		return from, err
	}
	s, err := r.readStatus(ctx, w.path)
	if err != nil {
		return from, err
	}
	own, err := r.copiesIn(w.path)
	left := slices.Concat(s.edited, own.leaveOut(w.path, s.untracked), s.nested)
	switch {
	case operation(s.gitDir) != "":
		return from, refusef("%s is in the middle of a %s; finish or abort that first", w.path, operation(s.gitDir))
	case from.Branch == "" || from.Head == "":
		return from, refusef("%s is not on a branch with commits; run git switch -c NAME there first", w.path)
	case len(left) > 0:
		return from, refusef("%s has uncommitted work that a merge would leave out (%s); commit or delete it first", w.path, some(left))
	}
	return from, err
}

func (r *repository) mergeTarget(ctx context.Context, w record, branch, target string) (to git.Checkout, err error) {
	here, _ := r.git.In(r.caller.Dir).Locate(ctx) // the caller may be anywhere
	if here.CommonDir != r.common || here.Root == w.path {
		here = git.Checkout{}
	}
	target = cmp.Or(target, here.Branch)
	if target == "" {
		return to, frame.Invalidf("into", "%s has no merge target yet; name one with --into, or merge it from the checkout that is to get it", branch)
	}
	if target == branch {
		return to, frame.Invalidf("into", "%s cannot be merged into itself; name the worktree to merge, or another target", branch)
	}
	list, err := checkouts(ctx, r.store(), r.common, cmp.Or(here.Root, w.source))
	if err != nil {
		return to, err
	}
	at := slices.IndexFunc(list, func(w git.Worktree) bool { return w.Branch == target && !w.Prunable })
	if at >= 0 {
		to, err = r.git.In(list[at].Path).Locate(ctx)
		if err != nil || to.Branch == target && to.CommonDir == r.common && to.Head != "" {
			return to, err
		}
	}
	return to, refusef("%s merges into %s, which is not checked out anywhere; switch to it in the project's folder, or name another branch to merge into", branch, safetext.Cut(target, maxBranchName))
}

// preview works out the merge without touching anything, and refuses one that cannot go through.
func (r *repository) preview(ctx context.Context, g *mergeRecord, result *frame.WorktreeMerged) (err error) {
	in := r.git.In(g.checkout)
	result.AlreadyMerged, err = in.Contains(ctx, g.oldHead, g.tip)
	if result.AlreadyMerged || err != nil {
		return err
	}
	tree, conflicts, err := in.Preview(ctx, g.oldHead, g.tip)
	if err != nil {
		return refusef("cannot merge %s into %s: %v", result.Branch, g.target, err)
	}
	if tree == "" {
		result.AlreadyMerged, err = squashedInto(ctx, r.store(), g.oldHead, g.tip)
		if result.AlreadyMerged || err != nil {
			return err
		}
		return refusef("merging %s into %s would conflict in %s. Nothing was changed; merge %s into the worktree %s, resolve it there, and try again",
			result.Branch, g.target, some(conflicts), g.target, g.path)
	}
	g.tree = tree
	files, err := in.Fields(ctx, "diff-tree", "-r", "-z", "--name-only", g.oldHead, tree)
	if err != nil {
		return err
	}
	result.Files = len(files)
	return r.checkTarget(ctx, *g)
}

// checkTarget makes sure that the merge disturbs nobody and overwrites nothing.
func (r *repository) checkTarget(ctx context.Context, g mergeRecord) error {
	list, err := r.roster()
	if err != nil {
		return err
	}
	busy := r.sharing(list, g.checkout).without(func(other Resident) bool { return !other.Busy })
	roles := busy.roles()
	if len(roles) > 0 {
		return refusef("the merge would change files in %s while %s is in the middle of a turn there; try again when it is idle", g.checkout, some(roles))
	}
	in := r.strictGit(g.checkout)
	gitDir, err := in.Path(ctx, "--git-dir")
	if err != nil {
		return err
	}
	unfinished := operation(gitDir)
	if unfinished != "" {
		return refusef("%s is in the middle of a %s; finish or abort that first", g.checkout, unfinished)
	}
	edited, err := in.Fields(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=dirty")
	if len(edited) > 0 {
		for i, line := range edited {
			edited[i] = line[3:]
		}
		return refusef("%s has uncommitted edits (%s); commit or stash them before merging into it", g.checkout, some(edited))
	}
	blocked, wayErr := inTheWay(ctx, in, g.checkout, g.oldHead, g.tree)
	if len(blocked) > 0 {
		return refusef("the merge would overwrite untracked or ignored files in %s (%s); move them away first", g.checkout, some(blocked))
	}
	return cmp.Or(err, wayErr)
}
