package workspace

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/frame/wording"
)

type removal struct {
	force      bool
	dryRun     bool
	orphanOnly bool
}

// remove deletes the worktree that name, a path or a branch, stands for, and
// the branch if bedsit made it. Force saves commits and edits under a recovery
// ref instead of refusing, but never removes a worktree with an agent or a test run inside.
func (m *Manager) remove(ctx context.Context, c Caller, name string, force, dryRun bool) (frame.WorktreeRemoved, error) {
	w, err := m.find(ctx, c, name)
	if err == nil && !dryRun {
		err = c.permitBookkeeping(ctx, cmp.Or(w.source, w.path))
	}
	if err != nil {
		return frame.WorktreeRemoved{}, err
	}
	return m.removeFound(ctx, c, w, removal{force: force, dryRun: dryRun})
}

func (m *Manager) removeFound(ctx context.Context, c Caller, w record, how removal) (frame.WorktreeRemoved, error) {
	r, err := m.open(ctx, c, w.repository)
	if err != nil {
		return frame.WorktreeRemoved{}, err
	}
	defer r.leave()
	d, err := r.planRemoval(ctx, w, how)
	if err == nil {
		err = r.takeAway(ctx, d, how)
	}
	if err == nil && !how.dryRun {
		err = r.finishRemoval(context.WithoutCancel(ctx), d)
	}
	d.result.Note = m.withTrashWarning(r.note)
	return d.result, err
}

func (m *Manager) withTrashWarning(note string) string {
	return strings.TrimSpace(note + "\n" + m.Trash.Warning())
}

// planRemoval makes every check. If they pass, takeAway must follow, and then finishRemoval.
func (r *repository) planRemoval(ctx context.Context, found record, how removal) (d *deletion, err error) {
	d = &deletion{result: frame.WorktreeRemoved{Path: found.path, Branch: found.branch, DryRun: how.dryRun}}
	w, err := r.reload(ctx, found)
	if err != nil {
		return d, err
	}
	d.record, d.result.Branch = w, w.branch
	if err := r.checkPlace(w); err != nil {
		return d, err
	}
	if d.release, err = r.keepOut(w.path); err != nil {
		return d, err
	}
	defer func() {
		if err != nil {
			d.release()
		}
	}()
	if err := r.mayRemove(w, how); err != nil {
		return d, err
	}
	if !exists(r.common) {
		if exists(w.path) {
			err = refusef("the repository %s is gone, so the work in %s cannot be checked; take what you need and delete the folder yourself", r.common, w.path)
		}
		return d, err
	}
	in, err := r.inspect(ctx, w)
	if err == nil {
		err = r.checkDependents(w, in)
	}
	if err == nil && !how.force {
		err = in.checkWork(w.path)
	}
	if err != nil {
		return d, err
	}
	if in.tipToDelete != "" {
		r.toDelete = append(r.toDelete, w.branch)
	}
	d.files = in.files
	d.result.Branch, d.result.BranchDeleted = in.branch, in.tipToDelete != ""
	for _, name := range slices.Sorted(maps.Keys(in.files.disposable)) {
		d.result.Discarded = append(d.result.Discarded, name+"/")
	}
	if how.dryRun {
		d.setTrashed(in.files.leftovers(w.path))
		return d, nil
	}
	in.seen = digestsOf(w.path, in.changed())
	if d.saved, err = r.save(ctx, w, in); err != nil {
		return d, err
	}
	d.inspected, d.result.RecoveryRef = &in, d.recoveryRef()
	return d, nil
}

// checkPlace refuses what only a worktree that was made by hand can be.
func (r *repository) checkPlace(w record) error {
	switch {
	case !w.byHand():
	case w.gitDir == "":
		return refusef("%s is a repository's main checkout, or git no longer lists it as a worktree, so it stays; list the worktrees with ls", w.path)
	case within(r.root, w.path):
		return refusef("%s holds bedsit's state folder; move that first", w.path)
	case exists(w.aside()):
		return refusef("%s is in the way of removing %s; move it first", w.aside(), w.path)
	}
	return nil
}

func (r *repository) mayRemove(w record, how removal) error {
	list, err := r.roster()
	if err != nil {
		return err
	}
	if r.caller.Role != "" { // the call may know of a move that the roster does not
		list = append(list, Resident{Role: r.caller.Role, Dir: socket.Canonical(r.caller.Dir)})
	}
	roles := list.inside(w.path).roles()
	if len(roles) > 0 {
		return refusef("%s has a live resident inside: %s. Force does not override this; quit that agent first, or end a launched one with `bedsit stop %s` or the launch tool's stop",
			w.path, wording.Some(roles), roles[0])
	}
	if how.orphanOnly && list.alive(w.owner) {
		return refusef("%s belongs to %s, which is alive", w.path, w.owner)
	}
	if err := r.caller.mayTouch(w, list); err != nil {
		return err
	}
	if r.caller.Role != "" && w.owner == "" {
		return frame.Errorf(frame.Forbidden, "%s belongs to the operator; ask your user to remove it", w.path)
	}
	if r.caller.Role != "" && how.force && w.owner != r.caller.Role {
		return frame.Errorf(frame.Forbidden, "%s was made by %s, and an agent may force only its own worktrees; ask your user", w.path, w.owner)
	}
	if how.force {
		return nil
	}
	return r.checkProcesses(w.path)
}
