package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// sync merges a worktree's target into it. A conflict leaves markers for commit to conclude.
func (m *Manager) sync(ctx context.Context, c Caller, name, into, message string) (frame.WorktreeSynced, error) {
	r, w, err := m.enterToEdit(ctx, c, name)
	if err != nil {
		return frame.WorktreeSynced{}, err
	}
	defer r.leave()
	s, err := r.readUncommitted(ctx, w)
	result := frame.WorktreeSynced{Path: w.path, Branch: s.Branch, From: comparedWith(ctx, c, w, into)}
	switch {
	case err != nil:
		return result, err
	case result.From == s.Branch:
		return result, frame.Invalidf("into", "%s is the target itself; name the worktree to sync", s.Branch)
	case s.merging:
		return result, refusef("%s is still in the middle of a merge; edit the files in conflict, then commit", w.path)
	}
	in := withIdentity(ctx, r.git.In(w.path))
	tip, err := tipOf(ctx, in, result.From)
	if err != nil {
		return result, err
	}
	if result.UpToDate, err = in.Contains(ctx, s.Head, tip); result.UpToDate || err != nil {
		return result, err
	}
	// Ignored files count too, since git would replace them without a word.
	blocked, err := inTheWay(ctx, r.strictGit(w.path), w.path, s.Head, tip)
	if len(blocked) > 0 || err != nil {
		return result, orRefuse(err, "the sync would overwrite untracked or ignored files in %s (%s); commit them or move them away first", w.path, some(blocked))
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
	if mergeErr == nil {
		result.Commit, err = in.Commit(ctx, "HEAD")
		return result, err
	}
	after, err := readIndex(ctx, in, w.path)
	result.Conflicts = slices.Compact(after.conflicts)
	switch {
	case len(result.Conflicts) > 0 || err != nil:
		return result, err
	case operation(s.gitDir) == "merge":
		return result, refusef("%s is merged into the files of %s, but the commit was refused; mend that, then commit: %s", result.From, w.path, gitSaid(mergeErr))
	case len(s.changed()) > 0:
		return result, refusef("%s has uncommitted work in the way; commit it, then sync again: %s", w.path, gitSaid(mergeErr))
	}
	return result, refusef("%s was not merged into %s: %s", result.From, s.Branch, gitSaid(mergeErr))
}

// orRefuse returns err if there is one, and else the refusal.
func orRefuse(err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	return refusef(format, args...)
}
