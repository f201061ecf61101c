package workspace

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// Call runs every action of the worktree tool but land, which has a package of its own.
func (m *Manager) Call(ctx context.Context, c Caller, args frame.WorktreeArgs) (frame.Result[any], error) {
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
		merged, err := m.mergeBranch(ctx, c, name, mergeRequest{args.Into, args.Message, args.DryRun})
		return answer(merged, mergedText(merged), err)
	case frame.WorktreeDiff:
		changes, err := m.diff(ctx, c, name, args.Into, args.Page)
		return answer(changes, changesText(changes), err)
	case frame.WorktreeCommit:
		committed, err := m.commit(ctx, c, name, args.Message)
		return answer(committed, committedText(committed), err)
	case frame.WorktreeSync:
		synced, err := m.sync(ctx, c, name, args.Into, args.Message)
		return answer(synced, syncedText(synced), err)
	case frame.WorktreeRemove:
		if path, err := m.Resolve(ctx, c, name); err == nil { // it may be a role
			name = path
		}
		removed, err := m.remove(ctx, c, name, args.Force, args.DryRun)
		return answer(removed, removedText(removed), err)
	case frame.WorktreePrune:
		pruned, err := m.prune(ctx, c, args.All, args.DryRun)
		return answer(pruned, prunedText(pruned, lines), err)
	default:
		list, err := m.list(ctx, c, args.All)
		list = slices.DeleteFunc(list, func(w frame.Worktree) bool { return m.isStage(w.Path) })
		m.addWork(ctx, c, list)
		return answer(list, listText(list), err)
	}
}

func answer(data any, text string, err error) (frame.Result[any], error) {
	return frame.Result[any]{Text: text, Data: data}, explainGit(err)
}

// explainGit reports a git that fails or is missing as the caller's trouble, not as a fault of the sidecar.
func explainGit(err error) error {
	_, failed := errors.AsType[*git.Error](err)
	if frame.CodeOf(err) == "" && (failed || errors.Is(err, exec.ErrNotFound)) {
		return refusef("%v", err)
	}
	return err
}

// checkCall refuses an argument that its action would ignore: a dry run must never be taken for granted.
func checkCall(c Caller, args frame.WorktreeArgs) error {
	takes, known := map[frame.WorktreeAction][]string{
		frame.WorktreeAdd:    {"branch", "base", "from_origin", "carry"},
		frame.WorktreeList:   {"all"},
		frame.WorktreeMerge:  {"branch", "path", "into", "message", "dry_run"},
		frame.WorktreeDiff:   {"branch", "path", "into", "page"},
		frame.WorktreeCommit: {"branch", "path", "message"},
		frame.WorktreeSync:   {"branch", "path", "into", "message"},
		frame.WorktreeLand:   {"branch", "path", "paths", "into", "message", "style", "no_test", "keep", "no_wait", "await"},
		frame.WorktreeRemove: {"branch", "path", "force", "dry_run"},
		frame.WorktreePrune:  {"all", "dry_run"},
	}[args.Action]
	if !known {
		return frame.Invalidf("action", "%q is no action; use add, ls, diff, commit, sync, land, merge, rm or prune", safetext.Cut(string(args.Action), 40))
	}
	for field, given := range map[string]bool{
		"branch": args.Branch != "", "path": args.Path != "", "base": args.Base != "", "from_origin": args.FromOrigin,
		"carry": args.Carry, "into": args.Into != "", "force": args.Force, "dry_run": args.DryRun, "all": args.All,
		"paths": len(args.Paths) > 0, "message": args.Message != "", "page": args.Page != 0, "style": args.Style != "",
		"no_test": args.NoTest, "keep": args.Keep, "no_wait": args.NoWait, "await": len(args.Await) > 0 || args.AwaitTask != "",
	} {
		if given && !slices.Contains(takes, field) {
			return frame.Invalidf(field, "%s takes no %s; leave it out", args.Action, field)
		}
	}
	const maxPath, maxMessage, maxPaths = 4096, 64 << 10, 100
	badName := func(name string) bool { return len(name) > maxPath || strings.ContainsRune(name, 0) }
	names := args.Branch + args.Path + args.Base + args.Into
	switch {
	case badName(names) || slices.ContainsFunc(args.Paths, badName):
		return frame.Invalidf("args", "a name holds a NUL byte, or the names are longer than %d bytes", maxPath)
	case len(args.Paths) > maxPaths || len(args.Await) > maxPaths:
		return frame.Invalidf("paths", "land at most %d worktrees in one call", maxPaths)
	case len(args.Message) > maxMessage || strings.ContainsRune(args.Message, 0):
		return frame.Invalidf("message", "the message holds a NUL byte, or is longer than %d bytes", maxMessage)
	case !slices.Contains([]frame.LandStyle{"", frame.LandSquash, frame.LandRebase}, args.Style):
		return frame.Invalidf("style", "the style is %q; use squash or rebase, or leave it out", safetext.Cut(string(args.Style), 40))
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
