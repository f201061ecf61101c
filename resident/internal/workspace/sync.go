package workspace

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// sync merges a worktree's target into it. A conflict leaves markers for commit to conclude.
func (m *Manager) sync(ctx context.Context, c Caller, name, into, message string) (frame.WorktreeSynced, error) {
	r, w, err := m.enterToEdit(ctx, c, name)
	if err != nil {
		return frame.WorktreeSynced{}, err
	}
	result, changed, err := r.mergeTargetIn(ctx, w, into, message)
	r.leave() // copies can take long, and need no lock
	result.Note = r.refresh(ctx, w, changed)
	if err != nil && result.Note != "" {
		return result, refusef("%s", withNote(frame.AsError(err).Message, result.Note))
	}
	return result, err
}

// refresh brings a worktree's dependencies in line with the files that a merge has changed, or says how.
func (r *repository) refresh(ctx context.Context, w record, changed []string) string {
	changed = slices.DeleteFunc(changed, func(name string) bool { return !prepare.DecidesDependencies(name) })
	if len(changed) == 0 {
		return ""
	}
	req := prepare.Request{Env: r.caller.Env, Dir: w.path, Main: r.mainCheckout()}
	req.Settings, _ = r.worktreeSettings(r.projectFolder(w.source)) // add has reported a file with an error
	temp, err := r.stagingFolder()
	if err == nil {
		defer trash.RemoveAll(temp) //nolint:errcheck // the next sidecar tries again
		req.Temp = temp
		req.Sources = slices.DeleteFunc(slices.Compact([]string{w.source, req.Main}), func(source string) bool { return source == "" || source == w.path })
	}
	return prepare.Refresh(ctx, req, changed)
}

// mergeTargetIn also returns the files that the merge has changed, even if it is not committed. It needs the lock.
func (r *repository) mergeTargetIn(ctx context.Context, w record, into, message string) (frame.WorktreeSynced, []string, error) {
	result := frame.WorktreeSynced{Path: w.path, From: comparedWith(ctx, r.caller, w, into)}
	here, err := onBranch(ctx, r.git, w)
	if err != nil {
		return result, nil, err
	}
	result.Branch = here.Branch
	merging, err := checkState(w, here.Branch, here.Head)
	switch {
	case err != nil:
		return result, nil, err
	case result.From == here.Branch:
		return result, nil, frame.Invalidf("into", "%s is the target itself; name the worktree to sync", here.Branch)
	case merging:
		return result, nil, refusef("%s is still in the middle of a merge; edit the files in conflict, then commit", w.path)
	}
	in := r.git.In(w.path)
	tip, err := tipOf(ctx, in, result.From)
	if err != nil {
		return result, nil, err
	}
	if result.UpToDate, err = in.Contains(ctx, here.Head, tip); result.UpToDate || err != nil {
		return result, nil, err
	}
	changed, err := r.checkSync(ctx, w, here.Head, tip)
	if err != nil {
		return result, nil, err
	}
	updateSubmodules := r.hasCleanSubmodules(ctx, w)
	// The repository's rules for history are about its target, and a landing keeps them.
	mergeErr := r.changeFiles(ctx, withIdentity(ctx, in).Config("branch."+here.Branch+".mergeOptions="),
		"merge", "--quiet", "--ff", "--no-edit", "--no-autostash", "--message", mergeMessage(message, result.From, here.Branch), tip)
	if updateSubmodules {
		_ = r.change(ctx, in, "submodule", "--quiet", "update", "--recursive", "--checkout") // commit leaves out one that stays behind
	}
	if mergeErr == nil {
		result.Commit, err = in.Commit(ctx, "HEAD")
		return result, changed, err
	}
	after, err := r.readUncommitted(ctx, w)
	result.Conflicts = slices.Compact(after.index.conflicts)
	switch {
	case err != nil:
		return result, nil, err
	case len(result.Conflicts) > 0 && after.merging:
		return result, changed, nil
	case after.merging:
		return result, changed, refusef("%s is merged into the files of %s, but the commit was refused; mend that, then commit: %s", result.From, w.path, gitSaid(mergeErr))
	case len(after.changed()) > 0:
		return result, nil, refusef("%s has uncommitted work in the way; commit it, then sync again: %s", w.path, gitSaid(mergeErr))
	}
	return result, nil, refusef("%s was not merged into %s: %s", result.From, here.Branch, gitSaid(mergeErr))
}

// checkSync returns the files that merging tip into a worktree at head would change. It
// refuses if one of them is untracked, or ignored, which git would replace without a word.
func (r *repository) checkSync(ctx context.Context, w record, head, tip string) (changed []string, err error) {
	g := r.strictGit(w.path)
	merge, err := g.Preview(ctx, head, tip)
	if err != nil {
		return nil, refusef("cannot merge: %s", gitSaid(err))
	}
	change, err := changeBetween(ctx, g, head, merge.Tree)
	if err != nil {
		return nil, err
	}
	blocked, err := inTheWay(ctx, g, w.path, change.added)
	if len(blocked) > 0 || err != nil {
		return nil, orRefuse(err, "the sync would overwrite untracked or ignored files in %s (%s); commit them or move them away first", w.path, wording.Some(blocked))
	}
	return change.changed, nil
}

// hasCleanSubmodules is true if a worktree has submodules, each at its recorded commit and with no work in it.
func (r *repository) hasCleanSubmodules(ctx context.Context, w record) bool {
	if !exists(filepath.Join(w.path, ".gitmodules")) {
		return false
	}
	s, err := r.readUncommitted(ctx, w)
	isEdited := func(name string) bool { return slices.Contains(s.edited, name) }
	return err == nil && len(s.index.submodules) > 0 && len(s.nested) == 0 && !slices.ContainsFunc(s.index.submodules, isEdited)
}
