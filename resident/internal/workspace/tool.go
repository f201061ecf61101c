package workspace

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// Call runs the worktree tool.
func (m *Manager) Call(ctx context.Context, c Caller, args frame.WorktreeArgs) (frame.Result[any], error) {
	if c.Dir == "" && (args.All || filepath.IsAbs(args.Path)) { // as after removing the worktree that one was in
		c.Dir = "/"
	}
	if err := checkCall(c, args); err != nil {
		return frame.Result[any]{}, err
	}
	name, lines := cmp.Or(args.Path, args.Branch), linesForModel
	if c.Role == "" {
		lines = linesForPerson
	}
	switch args.Action {
	case frame.WorktreeAdd:
		added, err := m.Add(ctx, c, AddRequest{Branch: args.Branch, Base: args.Base, FromOrigin: args.FromOrigin, Carry: args.Carry})
		return answer(added, addedText(added), err)
	case frame.WorktreeMerge:
		merged, err := m.merge(ctx, c, name, args.Into, args.DryRun)
		return answer(merged, mergedText(merged), err)
	case frame.WorktreeRemove:
		removed, err := m.remove(ctx, c, name, args.Force, args.DryRun)
		return answer(removed, removedText(removed), err)
	case frame.WorktreePrune:
		pruned, err := m.prune(ctx, c, args.All, args.DryRun)
		return answer(pruned, prunedText(pruned, lines), err)
	default:
		list, err := m.list(ctx, c, args.All)
		return answer(list, listText(list), err)
	}
}

// answer reports a git that fails or is missing as the caller's trouble, not as a fault of the sidecar.
func answer(data any, text string, err error) (frame.Result[any], error) {
	_, failed := errors.AsType[*git.Error](err)
	if frame.CodeOf(err) == "" && (failed || errors.Is(err, exec.ErrNotFound)) {
		err = refusef("%v", err)
	}
	return frame.Result[any]{Text: text, Data: data}, err
}

// checkCall refuses an argument that its action would ignore: a dry run must never be taken for granted.
func checkCall(c Caller, args frame.WorktreeArgs) error {
	takes, known := map[frame.WorktreeAction][]string{
		frame.WorktreeAdd:    {"branch", "base", "from_origin", "carry"},
		frame.WorktreeList:   {"all"},
		frame.WorktreeMerge:  {"branch", "path", "into", "dry_run"},
		frame.WorktreeRemove: {"branch", "path", "force", "dry_run"},
		frame.WorktreePrune:  {"all", "dry_run"},
	}[args.Action]
	if !known {
		return frame.Invalidf("action", "%q is no action; use add, ls, merge, rm or prune", safetext.Cut(string(args.Action), 40))
	}
	for field, given := range map[string]bool{
		"branch": args.Branch != "", "path": args.Path != "", "base": args.Base != "", "from_origin": args.FromOrigin,
		"carry": args.Carry, "into": args.Into != "", "force": args.Force, "dry_run": args.DryRun, "all": args.All,
	} {
		if given && !slices.Contains(takes, field) {
			return frame.Invalidf(field, "%s takes no %s; leave it out", args.Action, field)
		}
	}
	const maxPath = 4096
	names := args.Branch + args.Path + args.Base + args.Into
	switch {
	case len(names) > maxPath || slices.Contains([]byte(names), 0):
		return frame.Invalidf("args", "a name holds a NUL byte, or the names are longer than %d bytes", maxPath)
	case args.Path != "" && args.Branch != "":
		return frame.Invalidf("path", "name the worktree by its path or by its branch, not both")
	case args.Action == frame.WorktreeRemove && args.Path+args.Branch == "":
		return frame.Invalidf("path", "name the worktree to remove, by its path or its branch")
	case len(c.Env) == 0:
		return frame.Invalidf("env", "git runs with the caller's environment, and this call brought none; send it as env")
	case c.Dir == "":
		return frame.Invalidf("cwd", "your present folder is unknown, perhaps deleted; go to the project's folder")
	}
	return nil
}
