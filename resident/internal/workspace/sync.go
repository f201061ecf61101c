package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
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
	s, err := r.readUncommitted(ctx, w)
	result := frame.WorktreeSynced{Path: w.path, Branch: s.Branch, From: comparedWith(ctx, r.caller, w, into)}
	switch {
	case err != nil:
		return result, nil, err
	case result.From == s.Branch:
		return result, nil, frame.Invalidf("into", "%s is the target itself; name the worktree to sync", s.Branch)
	case s.merging:
		return result, nil, refusef("%s is still in the middle of a merge; edit the files in conflict, then commit", w.path)
	}
	in := withIdentity(ctx, r.git.In(w.path))
	tip, err := tipOf(ctx, in, result.From)
	if err != nil {
		return result, nil, err
	}
	if result.UpToDate, err = in.Contains(ctx, s.Head, tip); result.UpToDate || err != nil {
		return result, nil, err
	}
	// Ignored files count too, since git would replace them without a word.
	blocked, err := inTheWay(ctx, r.strictGit(w.path), w.path, s.Head, tip)
	if len(blocked) > 0 || err != nil {
		return result, nil, orRefuse(err, "the sync would overwrite untracked or ignored files in %s (%s); commit them or move them away first", w.path, some(blocked))
	}
	if message == "" {
		message = fmt.Sprintf("Merge branch '%s' into %s", result.From, s.Branch)
	}
	// The repository's rules for history are about its target, and a landing keeps them.
	mergeErr := r.changeFiles(ctx, in.Config("branch."+s.Branch+".mergeOptions="),
		"merge", "--quiet", "--ff", "--no-edit", "--no-autostash", "--message", message, tip)
	if len(s.index.submodules) > 0 && len(s.nested) == 0 && !slices.ContainsFunc(s.index.submodules, func(name string) bool { return slices.Contains(s.edited, name) }) {
		_ = r.change(ctx, in, "submodule", "--quiet", "update", "--recursive", "--checkout") // commit leaves out one that stays behind
	}
	changed, _ := in.Fields(ctx, "diff-index", "--cached", "--name-only", "-z", s.Head, "--") // the merge stands even so
	if mergeErr == nil {
		result.Commit, err = in.Commit(ctx, "HEAD")
		return result, changed, err
	}
	after, err := readIndex(ctx, in, w.path)
	result.Conflicts = slices.Compact(after.conflicts)
	switch {
	case len(result.Conflicts) > 0 || err != nil:
		return result, changed, err
	case operation(s.gitDir) == "merge":
		return result, changed, refusef("%s is merged into the files of %s, but the commit was refused; mend that, then commit: %s", result.From, w.path, gitSaid(mergeErr))
	case len(s.changed()) > 0:
		return result, nil, refusef("%s has uncommitted work in the way; commit it, then sync again: %s", w.path, gitSaid(mergeErr))
	}
	return result, nil, refusef("%s was not merged into %s: %s", result.From, s.Branch, gitSaid(mergeErr))
}

// orRefuse returns err if there is one, and else the refusal.
func orRefuse(err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	return refusef(format, args...)
}
