package workspace

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/scratch"
)

type removal struct {
	force      bool
	dryRun     bool
	orphanOnly bool
}

// Remove deletes the worktree that name, a path or a branch, stands for, and
// the branch if bedsit made it. Force saves commits and edits under a recovery
// ref instead of refusing, but never removes a worktree with an agent inside.
func (m *Manager) Remove(ctx context.Context, c Caller, name string, force, dryRun bool) (frame.WorktreeRemoved, error) {
	w, err := m.find(ctx, c, name)
	if err != nil {
		return frame.WorktreeRemoved{}, err
	}
	if w.state == "" {
		return frame.WorktreeRemoved{}, refusef("bedsit did not make %s, so it will not remove it; a linked worktree is removed with git worktree remove", w.path)
	}
	return m.remove(ctx, c, w, removal{force: force, dryRun: dryRun})
}

var errRemovedMeanwhile = refusef("that worktree has just been removed")

func (m *Manager) remove(ctx context.Context, c Caller, w record, how removal) (frame.WorktreeRemoved, error) {
	r, err := m.open(ctx, c, w.repository)
	if err != nil {
		return frame.WorktreeRemoved{}, err
	}
	defer r.leave()
	removed, err := r.condemn(ctx, &w, how)
	if err != nil || how.dryRun {
		return removed, err
	}
	deleted, err := r.finishRemoval(context.WithoutCancel(ctx), w)
	removed.BranchDeleted = deleted[w.branch]
	return removed, err
}

// condemn makes every check and, unless this is a dry run, takes the worktree
// past the point of no return. What is left is for finishRemoval.
func (r *repository) condemn(ctx context.Context, w *record, how removal) (removed frame.WorktreeRemoved, err error) {
	removed = frame.WorktreeRemoved{Path: w.path, Branch: w.branch, DryRun: how.dryRun}
	if *w, err = r.settled(w.path); err != nil {
		return removed, err
	}
	lift, err := r.bar(w.path)
	if err != nil {
		return removed, err
	}
	defer lift()
	if err := r.mayRemove(*w, how); err != nil {
		return removed, err
	}
	if !exists(r.common) {
		if exists(w.path) {
			err = refusef("the repository %s is gone, so the work in %s cannot be checked; take what you need and delete the folder yourself", r.common, w.path)
		}
		return removed, err
	}
	in, err := r.inspect(ctx, *w)
	if err == nil {
		err = in.verdict(w.path, how.force)
	}
	removed.BranchDeleted, removed.Discarded = in.doomedTip != "", in.valuable
	if err != nil || how.dryRun {
		return removed, err
	}
	if w.saved, err = r.save(ctx, in); err != nil {
		return removed, err
	}
	removed.RecoveryRef = w.recoveryRef()
	return removed, r.takeAway(ctx, w, in, how)
}

// settled reads a worktree's record again, now that the lock is held.
func (r *repository) settled(path string) (record, error) {
	w, err := r.record(`path = ?`, path)
	switch {
	case err != nil:
		return w, err
	case w.path == "":
		return w, errRemovedMeanwhile
	case w.state != ready:
		return w, refusef("%s was interrupted while %s, and that could not be settled: %v", path, w.state, r.stuck[path])
	}
	return w, nil
}

func (r *repository) mayRemove(w record, how removal) error {
	list, err := r.roster()
	if err != nil {
		return err
	}
	if r.caller.Role != "" { // the call may know of a move that the roster does not
		list = append(list, Resident{Role: r.caller.Role, Dir: socket.Canonical(r.caller.Dir)})
	}
	if roles := list.inside(w.path); len(roles) > 0 {
		return refusef("%s has a live resident inside: %s. Force does not override this; quit that agent first, or end a launched one with `bedsit stop %s` or the launch tool's stop",
			w.path, some(roles), roles[0])
	}
	if how.orphanOnly && list.alive(w.owner) {
		return refusef("%s belongs to %s, which is alive", w.path, w.owner)
	}
	if err := r.caller.mayTouch(w, list); err != nil || r.caller.Role == "" {
		return err
	}
	if w.owner == "" {
		return frame.Errorf(frame.Forbidden, "%s belongs to the operator; ask your user to remove it", w.path)
	}
	if how.force && w.owner != r.caller.Role {
		return frame.Errorf(frame.Forbidden, "%s was made by %s, and an agent may force only its own worktrees; ask your user", w.path, w.owner)
	}
	return nil
}

// save returns one commit that leads to all that would be lost, or "" if nothing would.
func (r *repository) save(ctx context.Context, in inspection) (string, error) {
	tips := in.orphans
	if in.present {
		tips = append(tips, autostashes(in.gitDir)...)
	}
	switch {
	case len(in.changed()) > 0:
		return r.snapshot(ctx, in.survey, in.head, tips)
	case len(tips) == 0:
		return "", nil
	case len(tips) == 1:
		return tips[0], nil
	}
	return r.commitTree(ctx, tips[0]+"^{tree}", "Commits of a removed worktree", tips)
}

// takeAway moves the folder aside in one step, and puts it back if anything
// has changed since it was inspected.
func (r *repository) takeAway(ctx context.Context, w *record, in inspection, how removal) error {
	w.state, w.gitFolder, w.doomedTip = removing, r.gitFolder, in.doomedTip
	if err := r.begin(w.put); err != nil {
		return err
	}
	if err := r.moveAside(ctx, *w, in, how); err != nil {
		return errors.Join(err, r.putBack(*w))
	}
	if w.doomedTip != "" {
		r.doomed = append(r.doomed, w.branch)
	}
	return r.advance(w, deleting)
}

func (r *repository) moveAside(ctx context.Context, w record, in inspection, how removal) error {
	if w.saved != "" {
		if err := r.pin(ctx, w); err != nil {
			return err
		}
	}
	if err := r.mayRemove(w, how); err != nil || !in.present {
		return err
	}
	if err := os.Rename(w.path, w.trash()); err != nil {
		return err
	}
	if same, err := r.stillAs(ctx, w, in); err != nil {
		return err
	} else if !same {
		return refusef("%s changed while it was being removed, so it was kept; stop whatever is writing there", w.path)
	}
	return r.mayRemove(w, how)
}

// stillAs compares the folder, now in the trash, with its inspection.
func (r *repository) stillAs(ctx context.Context, w record, in inspection) (bool, error) {
	g := in.git.In(w.trash())
	now, err := status(ctx, g)
	if err != nil || !slices.Equal(now, in.status) {
		return false, err
	}
	head, err := g.Commit(ctx, "HEAD")
	if err != nil || head != in.head || len(in.changed()) == 0 {
		return head == in.head, err
	}
	// The status cannot tell that a changed file has changed again.
	return r.matches(ctx, w.trash(), w.saved) || in.index.sparse, nil
}

// putBack rolls back a removal that has deleted nothing yet.
func (r *repository) putBack(w record) error {
	if err := os.Rename(w.trash(), w.path); err != nil && !os.IsNotExist(err) {
		return err
	}
	return r.advance(&w, ready)
}

// finishRemoval deletes what is left of worktrees, and says which branches went. It can be repeated.
func (r *repository) finishRemoval(ctx context.Context, list ...record) (deleted map[string]bool, err error) {
	for _, w := range list {
		// Deleting its entry is all git worktree prune would do, but that would take others' too.
		if w.gitDir != "" && registered(w.gitDir, w.path) {
			if err := os.RemoveAll(w.gitDir); err != nil {
				return nil, err
			}
		}
	}
	if deleted, err = r.deleteBranches(ctx, list); err != nil {
		return nil, err
	}
	for _, w := range list {
		if failure := scratch.RemoveAll(w.trash()); failure != nil {
			err = errors.Join(err, failure)
		} else {
			err = errors.Join(err, r.forget(w))
		}
	}
	return deleted, err
}

// deleteBranches spares a branch that has moved, or that git finds in use
// elsewhere. Git reads every worktree to find that out, hence one call for all.
func (r *repository) deleteBranches(ctx context.Context, list []record) (map[string]bool, error) {
	var names []string
	for _, w := range list {
		if w.doomedTip == "" || !exists(r.common) {
			continue
		}
		if tip, err := r.store().Commit(ctx, git.Heads+w.branch); err != nil {
			return nil, err
		} else if tip == w.doomedTip {
			names = append(names, w.branch)
		}
	}
	if len(names) > 0 && r.change(ctx, r.store(), append([]string{"branch", "--quiet", "-D"}, names...)...) != nil {
		names = slices.DeleteFunc(names, func(name string) bool {
			tip, err := r.store().Commit(ctx, git.Heads+name)
			return tip != "" || err != nil
		})
	}
	return setOf(names), nil
}
