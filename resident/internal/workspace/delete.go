package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/scratch"
)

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
	if same, err := stillAs(ctx, w, in); err != nil {
		return err
	} else if !same {
		return refusef("%s changed while it was being removed, so it was kept; stop whatever is writing there", w.path)
	}
	return r.mayRemove(w, how)
}

// stillAs compares the folder, now in the trash, with its inspection.
func stillAs(ctx context.Context, w record, in inspection) (bool, error) {
	g := in.git.In(w.trash())
	now, err := status(ctx, g)
	if err != nil || !slices.Equal(now, in.status) {
		return false, err
	}
	head, err := g.Commit(ctx, "HEAD")
	return head == in.head && maps.Equal(in.seen, digestsOf(w.trash(), slices.Collect(maps.Keys(in.seen)))), err
}

// putBack rolls back a removal that has deleted nothing yet.
func (r *repository) putBack(w record) error {
	if err := os.Rename(w.trash(), w.path); err != nil && !os.IsNotExist(err) {
		return err
	}
	if w.byHand() {
		return r.forget(w, false)
	}
	return r.advance(&w, ready)
}

// finishRemoval deletes what is left of worktrees, and says which branches went. It can be repeated.
func (r *repository) finishRemoval(ctx context.Context, list ...record) (deleted map[string]bool, err error) {
	for _, w := range list {
		// Deleting its entry is all git worktree prune would do, but that would take others' too.
		// After a kill, the entry may be that of a new worktree in the same place.
		if w.gitDir != "" && registered(w.gitDir, w.path) && !exists(filepath.Join(w.path, ".git")) {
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
			err = errors.Join(err, r.forget(w, deleted[w.branch]))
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
