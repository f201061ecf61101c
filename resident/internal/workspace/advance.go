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

// checkoutOf returns the checkout that has a branch, or the zero one. Known is any checkout of the repository.
func (r *repository) checkoutOf(ctx context.Context, branch, known string) (git.Checkout, error) {
	list, err := checkouts(ctx, r.store(), r.common, known)
	at := slices.IndexFunc(list, func(w git.Worktree) bool { return w.Branch == branch && !w.Prunable })
	if at < 0 {
		return git.Checkout{}, err
	}
	there, err := r.git.In(list[at].Path).Locate(ctx)
	if there.Branch != branch || there.CommonDir != r.common {
		return git.Checkout{}, err
	}
	return there, err
}

// busyIn names the agents besides the caller that are at work in a checkout.
func (r *repository) busyIn(checkout string) ([]string, error) {
	list, err := r.roster()
	return r.sharing(list, checkout).without(func(other Resident) bool { return !other.Busy }).roles(), err
}

// moveTarget moves a target from g.oldHead forward to the commit g.tip, with its checkout if it has one. Either
// all of that happens or none of it.
func (r *repository) moveTarget(ctx context.Context, g mergeRecord) error {
	if g.checkout == "" {
		now, err := r.store().Commit(ctx, git.Heads+g.target)
		if err != nil || now != g.oldHead {
			return cmp.Or(err, ErrTargetMoved)
		}
		// Unlike update-ref, this refuses a branch that a rebase or a bisection has taken off its checkout.
		err = r.change(ctx, durable(r.store()), "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance",
			r.common, g.tip+":"+git.Heads+g.target)
		return r.explainNoMove(ctx, g, err)
	}
	if err := r.checkRoom(ctx, g.checkout, g.oldHead, g.tip); err != nil {
		if r.hasMoved(ctx, g.target, g.oldHead) { // what is in the way may be the files of its new commit
			return ErrTargetMoved
		}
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
	if r.hasMoved(ctx, g.target, g.oldHead) {
		return ErrTargetMoved
	}
	return refusef("%s was not moved: %s", g.target, gitSaid(cause))
}

// hasMoved is true if a branch is seen to be no longer at commit.
func (r *repository) hasMoved(ctx context.Context, branch, commit string) bool {
	now, err := r.store().Commit(ctx, git.Heads+branch)
	return err == nil && now != commit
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
