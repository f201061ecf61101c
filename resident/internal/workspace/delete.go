package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// deletion is a worktree that has passed the checks for its removal.
type deletion struct {
	record
	// inspected is nil if there is nothing to take away: in a dry run, or when the repository is gone.
	inspected *inspection
	// release lets launches and test runs in again. takeAway calls it.
	release func()
	files   filePlan
	// result is completed by finishRemoval.
	result frame.WorktreeRemoved
}

// takeAway moves the folder aside in one step, and puts it back if anything
// has changed since it was inspected. Several may run at once.
func (r *repository) takeAway(ctx context.Context, d *deletion, how removal) error {
	defer d.release()
	if d.inspected == nil {
		return nil
	}
	w, in := &d.record, *d.inspected
	w.state, w.gitFolder, w.tipToDelete = removing, r.gitFolder, in.tipToDelete
	if err := r.begin(w.put); err != nil {
		return err
	}
	if err := r.moveAside(ctx, *w, in, how); err != nil {
		return errors.Join(err, r.putBack(*w))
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
	if err := os.Rename(w.path, w.aside()); err != nil {
		return refusef("%s cannot be moved, so it stays; make the folder that holds it writable: %v", w.path, err)
	}
	// The status includes HEAD.
	now, err := statusLines(ctx, in.git.In(w.aside()))
	if err != nil {
		return err
	}
	if !slices.Equal(now, in.lines) || !maps.Equal(in.seen, digestsOf(w.aside(), slices.Collect(maps.Keys(in.seen)))) {
		return refusef("%s changed while it was being removed, so it was kept; stop whatever is writing there", w.path)
	}
	return r.mayRemove(w, how)
}

// putBack rolls back a removal that has deleted nothing yet.
func (r *repository) putBack(w record) error {
	if exists(w.aside()) {
		if err := os.Rename(w.aside(), w.path); err != nil {
			return err
		}
	}
	if w.byHand() {
		return r.forget(w, false)
	}
	return r.advance(&w, ready)
}

// finishRemoval deletes git's entries, the branches and the files that exist
// elsewhere, and moves the other files to the trash. It can be repeated.
func (r *repository) finishRemoval(ctx context.Context, list ...*deletion) error {
	for _, d := range list {
		d.files.copied.DeleteSubmodules(d.aside())
		if err := r.unregister(ctx, d.record); err != nil {
			return unfinished(d.record, err)
		}
	}
	deleted, err := r.deleteBranches(ctx, list)
	if err != nil {
		return err
	}
	for _, d := range list {
		d.result.BranchDeleted = deleted[d.branch]
		err = errors.Join(err, r.clearFolder(d))
	}
	return err
}

// unregister deletes git's entry. That is all git worktree prune would do, but it would take others' too.
func (r *repository) unregister(ctx context.Context, w record) error {
	// After a kill, the entry may be that of a new worktree in the same place.
	if w.gitDir == "" || !registered(w.gitDir, w.path) || exists(filepath.Join(w.path, ".git")) {
		return nil
	}
	if err := r.rescueSubmodules(ctx, w); err != nil {
		return err
	}
	return os.RemoveAll(w.gitDir)
}

func (r *repository) clearFolder(d *deletion) (err error) {
	d.setTrashed(d.files.deleteFrom(d.aside()))
	d.result.TrashID, err = r.Trash.PutFolder(trash.Origin{Kind: "worktree", Name: d.branch, From: d.path}, d.aside())
	if d.result.TrashID != "" {
		r.log.Info().Str("worktree", safetext.Printable(d.path)).Str("entry", d.result.TrashID).Msg("moved files to the trash")
	}
	if err != nil {
		return unfinished(d.record, err)
	}
	return r.forget(d.record, d.result.BranchDeleted)
}

func (d *deletion) setTrashed(names []string) {
	const maxNames = 100
	d.result.Trashed, d.result.TrashedCount = names[:min(len(names), maxNames)], len(names)
}

func unfinished(w record, err error) error {
	return refusef("the files of %s could not all be moved to the trash: %v. Nothing is lost: the rest waits in %s, and the next worktree command tries again", w.path, err, w.aside())
}

// deleteBranches spares a branch that has moved, or that git finds in use
// elsewhere. Git reads every worktree to find that out, hence one call for all.
func (r *repository) deleteBranches(ctx context.Context, list []*deletion) (map[string]bool, error) {
	planned := map[string]string{}
	for _, d := range list {
		if d.tipToDelete != "" && exists(r.common) {
			planned[d.branch] = d.tipToDelete
		}
	}
	names := slices.Sorted(maps.Keys(planned))
	tips, err := r.branchTips(ctx, names)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return tips[name] != planned[name] })
	if len(names) > 0 && r.change(ctx, r.store(), append([]string{"branch", "--quiet", "-D"}, names...)...) != nil {
		tips, err = r.branchTips(ctx, names)
		names = slices.DeleteFunc(names, func(name string) bool { return tips[name] != "" || err != nil })
	}
	return setOf(names), nil
}

func (r *repository) branchTips(ctx context.Context, names []string) (map[string]string, error) {
	tips := map[string]string{}
	if len(names) == 0 {
		return tips, nil
	}
	args := []string{"for-each-ref", "--format=%(refname:lstrip=2) %(objectname)"}
	for _, name := range names {
		args = append(args, git.Heads+name)
	}
	out, err := r.store().Run(ctx, args...)
	for line := range strings.SplitSeq(out, "\n") {
		name, tip, _ := strings.Cut(line, " ")
		tips[name] = tip
	}
	return tips, err
}
