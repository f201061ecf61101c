package approvals

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
)

// Run is an occasion on which bedsit would run a project's code: its tests, its
// setup or its git hooks. An agent that may edit files can make those do anything.
type Run struct {
	// Action is what the caller wants to do, such as "run tests".
	Action string
	// Dir is any folder of the checkout.
	Dir string
	// Text is the command or the hooks that would run, if they are known.
	Text string
	// Setup is true if nobody asked for the code by name, so that the caller's own rights do not count.
	Setup bool
}

// RunsUnasked reports whether an agent in these modes can run any command by itself.
func RunsUnasked(modes frame.Modes) bool { return modes.Or(frame.Broadest()) == frame.Broadest() }

// MayRun returns nil once the caller may have the project's code run, which
// may take until the person answers. It must not run on the writer.
func (q *Queue) MayRun(ctx context.Context, c *core.Call, run Run) error {
	root := projectOf(cmp.Or(run.Dir, c.Cwd))
	shown := safetext.Excerpt(root, 1000)
	var free bool
	check := func(_ *ledger.Tx, who core.Caller) error {
		byItself := RunsUnasked(who.Modes) || who.Is == core.Residents && c.Request.Approved
		free = q.mayRun[root] || byItself && !run.Setup
		return who.RefuseReadOnly(run.Action, "ask your person to do it in a terminal of their own")
	}
	if err := c.Do(check); err != nil || free {
		return err
	}
	if c.Is == core.Operators || c.Role == "" {
		return frame.Errorf(frame.Forbidden, "bedsit may not yet run the code of %s", shown).WithFix("if you trust it, run `bedsit allow --run` there")
	}
	where := cmp.Or(run.Dir, c.Cwd)
	question := Question{Session: c.Session, Key: run.Action + " in " + where, Approval: frame.Approval{
		Role: c.Role, Kind: frame.ApproveRun, Project: root, Text: cmp.Or(run.Text, run.Action),
		Wants: "wants to " + run.Action + " in " + safetext.Excerpt(where, 1000) + ", which runs the project's code outside any sandbox",
	}}
	if root != "" {
		question.Always = "agents run the tests, setup and git hooks of " + shown
	}
	answer, err := q.Await(ctx, c, question)
	if err != nil {
		return err
	}
	if !answer.Allow {
		return frame.Errorf(frame.Forbidden, "you may not %s without your person's approval, which was not given%s", run.Action, Because(answer)).
			WithFix("do not try another way; go on without it, or tell whoever gave you the work")
	}
	return c.Do(check) // its mode may have changed while it waited
}

// Because returns the reason for a no as the end of a sentence, or "" if there is none.
func Because(answer frame.Answer) string {
	if answer.Reason == "" {
		return ""
	}
	return " (" + answer.Reason + ")"
}

// RunAllowed reports whether the project of a folder has the run allowance. It must not run on the writer.
func (q *Queue) RunAllowed(dir string) (allowed bool) {
	root := projectOf(dir)
	err := q.sidecar.Ledger.Do(func(*ledger.Tx) error { allowed = q.mayRun[root]; return nil })
	return err == nil && allowed
}

// projectOf returns what a run allowance is for: the top of the main checkout that
// dir or its worktree belongs to or, outside a repository, dir itself.
func projectOf(dir string) string {
	dir = paths.Resolve(dir)
	top := files.CheckoutTop(dir)
	if top == "" || top == "/" {
		return dir
	}
	main := project.Of(top)
	if main != top && !listsWorktree(main, top) {
		return top
	}
	return main
}

// listsWorktree asks the repository, since an agent can write a .git file that names any repository.
func listsWorktree(main, top string) bool {
	records := filepath.Join(main, ".git", "worktrees")
	worktrees, _ := os.ReadDir(records) // a repository that cannot be read lists none
	return slices.ContainsFunc(worktrees, func(worktree os.DirEntry) bool {
		record := filepath.Join(records, worktree.Name())
		link, _ := os.ReadFile(filepath.Join(record, "gitdir"))
		return paths.Resolve(filepath.Dir(paths.From(record, strings.TrimSpace(string(link))))) == top
	})
}

func (q *Queue) allowRunOp(_ context.Context, c *core.Call, args frame.AllowRun) (list frame.RunAllowances, err error) {
	if args.Grant || args.Revoke {
		c.Allowed = core.Operators
		args.Project = cmp.Or(args.Project, ".")
	}
	if args.Project != "" {
		list.Project, err = q.findProject(c, args)
		if err != nil {
			return list, err
		}
	}
	err = c.Do(func(tx *ledger.Tx, _ core.Caller) error {
		switch {
		case args.Revoke && !q.mayRun[list.Project]:
			return frame.Errorf(frame.Invalid, "%s has no run allowance to revoke", list.Project).WithFix("`bedsit allow` lists those that have")
		case args.Revoke:
			delete(q.mayRun, list.Project)
			tx.Exec(`DELETE FROM run_allowances WHERE project = ?`, list.Project)
		case args.Grant:
			q.grantRun(tx, list.Project)
		}
		list.Allowed = append([]string{}, slices.Sorted(maps.Keys(q.mayRun))...)
		return nil
	})
	return list, err
}

func (q *Queue) findProject(c *core.Call, args frame.AllowRun) (string, error) {
	dir := paths.From(c.Cwd, args.Project)
	if paths.IsFolder(dir) {
		return projectOf(dir), nil
	}
	if args.Revoke && filepath.IsAbs(args.Project) { // its folder is gone
		return dir, nil
	}
	err := c.Do(func(_ *ledger.Tx, who core.Caller) (err error) {
		dir, err = q.projects.Find(who, args.Project)
		return err
	})
	return projectOf(dir), err
}

func (q *Queue) grantRun(tx *ledger.Tx, root string) {
	q.mayRun[root] = true
	tx.Exec(`INSERT OR IGNORE INTO run_allowances VALUES (?)`, root)
	q.ApproveCovered(tx, func(a frame.Approval) bool { return a.Kind == frame.ApproveRun && a.Project == root })
}
