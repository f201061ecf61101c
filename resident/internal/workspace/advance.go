package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// ErrTargetMoved is the answer when a target is no longer at the commit that was merged into.
var ErrTargetMoved = refusef("the target moved meanwhile, and nothing was merged; try again")

// longestCheckout bounds a step that is not given up with its caller.
const longestCheckout = 30 * time.Minute

// changeFiles is change for a command that writes a checkout's files. Stopped halfway, git
// would leave some old and some new, so it runs to its end even if the caller gives up.
func (r *repository) changeFiles(ctx context.Context, g git.Git, args ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestCheckout)
	defer cancel()
	return r.change(ctx, g, args...)
}

// checkoutOf returns the checkout that has a branch, or "". Known is any checkout of the repository.
func (r *repository) checkoutOf(ctx context.Context, branch, known string) (string, error) {
	list, err := checkouts(ctx, r.store(), r.common, known)
	at := slices.IndexFunc(list, func(w git.Worktree) bool { return w.Branch == branch && !w.Prunable })
	if at < 0 {
		return "", err
	}
	there, err := r.git.In(list[at].Path).Locate(ctx)
	if there.Branch != branch || there.CommonDir != r.common {
		return "", err
	}
	return there.Root, err
}

// busyIn names the agents besides the caller that are at work in a checkout.
func (r *repository) busyIn(checkout string) ([]string, error) {
	list, err := r.roster()
	return r.sharing(list, checkout).without(func(other Resident) bool { return !other.Busy }).roles(), err
}

// checkRoom makes sure that going from one tree to another overwrites nothing in a checkout.
// Edits to other files do not matter.
func (r *repository) checkRoom(ctx context.Context, checkout, from, to string) error {
	in := r.strictGit(checkout)
	gitDir, err := in.Path(ctx, "--git-dir")
	if err != nil {
		return err
	}
	unfinished := operation(gitDir)
	if unfinished != "" {
		return refusef("%s is in the middle of a %s; finish or abort that first", checkout, unfinished)
	}
	changed, err := in.Fields(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to)
	if err != nil {
		return err
	}
	args := []string{"--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=dirty", "--"}
	if len(changed) <= namesInOneCall { // git then need not look at every other file
		args = append(args, changed...)
	}
	status, err := in.Fields(ctx, args...)
	var edited []string
	isChanged := setOf(changed)
	for _, line := range status {
		if isChanged[line[3:]] {
			edited = append(edited, line[3:])
		}
	}
	if len(edited) > 0 {
		return refusef("%s has uncommitted edits (%s) to files that the merge changes; commit or stash them first", checkout, some(edited))
	}
	blocked, wayErr := inTheWay(ctx, in, checkout, from, to)
	if len(blocked) > 0 {
		return refusef("the merge would overwrite untracked or ignored files in %s (%s); move them away first", checkout, some(blocked))
	}
	return cmp.Or(err, wayErr)
}

// moveTarget moves a target from g.oldHead forward to the commit g.tip, with its checkout if it has one. Either
// all of that happens or none of it.
func (r *repository) moveTarget(ctx context.Context, g mergeRecord) error {
	now, err := r.store().Commit(ctx, git.Heads+g.target)
	if err != nil || now != g.oldHead {
		return cmp.Or(err, ErrTargetMoved)
	}
	if g.checkout == "" {
		// Unlike update-ref, this refuses a branch that a rebase or a bisection has taken off its checkout.
		err := r.change(ctx, durable(r.store()), "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance",
			r.common, g.tip+":"+git.Heads+g.target)
		return r.explainNoMove(ctx, g, err)
	}
	if err := r.checkRoom(ctx, g.checkout, g.oldHead, g.tip); err != nil {
		return err
	}
	g.tree = g.tip
	if err := r.beginMerge(g); err != nil {
		return err
	}
	in := r.git.In(g.checkout)
	there, moveErr := in.Locate(ctx)
	if moveErr == nil && (there.Branch != g.target || there.Head != g.oldHead) {
		return errors.Join(ErrTargetMoved, r.endMerge(g, false))
	}
	if moveErr == nil {
		moveErr = r.changeFiles(ctx, durable(in).Config("branch."+g.target+".mergeOptions="),
			"merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", g.tip)
	}
	ctx = context.WithoutCancel(ctx)
	commit, err := r.concludeMerge(ctx, g)
	if err != nil {
		return refusef("%s was not moved, and its files could not all be put back; see git status in %s: %v", g.target, g.checkout, errors.Join(moveErr, err))
	}
	if commit != "" {
		return nil
	}
	return r.explainNoMove(ctx, g, cmp.Or(moveErr, ErrTargetMoved))
}

func (r *repository) explainNoMove(ctx context.Context, g mergeRecord, cause error) error {
	if cause == nil {
		return nil
	}
	now, err := r.store().Commit(ctx, git.Heads+g.target)
	if err == nil && now != g.oldHead {
		return ErrTargetMoved
	}
	return orRefuse(err, "%s was not moved: %s", g.target, gitSaid(cause))
}

// concludeMerge returns the target's commit if it has the merge, and else takes back what git
// had written. It closes the record unless that needs the user's settings.
func (r *repository) concludeMerge(ctx context.Context, g mergeRecord) (commit string, err error) {
	if !exists(r.common) {
		return "", r.endMerge(g, false)
	}
	if g.tree == "" { // it had not got beyond its stage
		return "", errors.Join(r.removeStage(r.stagePath(mergeStage)), r.endMerge(g, false))
	}
	commit, err = r.store().Commit(ctx, git.Heads+g.target)
	done := false
	if commit != "" {
		done, err = r.store().Contains(ctx, commit, g.tip)
	}
	if err != nil {
		return "", err
	}
	if done {
		return commit, r.endMerge(g, true)
	}
	if err := r.takeBack(ctx, g); errors.Is(err, errNeedsCaller) {
		return "", err
	} else if err != nil {
		return "", errors.Join(fmt.Errorf("taking the merge back: %w", err), r.endMerge(g, false))
	}
	return "", r.endMerge(g, false)
}
