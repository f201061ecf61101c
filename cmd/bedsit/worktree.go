package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

func worktreeCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{
		Use: "worktree", Short: "Add, review, merge and remove git worktrees without losing work", Args: cobra.NoArgs,
		Long: "Manages git worktrees without losing work. A WORKTREE is a path, a branch or a role, and by default the one\nthat you are in. To merge only what passes the tests, use `bedsit land`.",
		RunE: func(*cobra.Command, []string) error {
			return usagef("say what to do: add, ls, diff, commit, sync, merge, rm or prune")
		},
	}
	cmd.AddCommand(worktreeAdd(a), worktreeList(a), worktreeDiff(a), worktreeCommit(a), worktreeSync(a), worktreeMerge(a), worktreeRemove(a), worktreePrune(a))
	return []*cobra.Command{cmd, landCommand(a)}
}

// runWorktree prints the tool's own words, for the worktree that the command names, if any.
func runWorktree[Data any](a *app, args *frame.WorktreeArgs) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, words []string) error {
		args.Path = strings.Join(words, "")
		result, err := callTool[Data](cmd.Context(), a, frame.ToolWorktree, args, notice)
		if err != nil {
			return err
		}
		return a.print(result.Data, result.Text)
	}
}

func worktreeAdd(a *app) *cobra.Command {
	args := frame.WorktreeArgs{Action: frame.WorktreeAdd}
	cmd := &cobra.Command{
		Use: "add BRANCH", Short: "Check a branch out in a new worktree, and print its path", Args: cobra.ExactArgs(1),
		Long:    "Checks BRANCH out in a new worktree, and prints its path. A branch that exists neither here\nnor on origin is made. Installed dependencies and the files that .worktreeinclude lists are\ncopied in, and whatever is still missing is named.",
		Example: `  cd "$(bedsit worktree add fix/login)"`,
		RunE: func(cmd *cobra.Command, words []string) error {
			args.Branch = words[0]
			dir, _ := os.Getwd() // the sidecar refuses a call from a folder that is gone
			if err := a.offerRunAllowanceForSetup(cmd.Context(), dir); err != nil {
				return err
			}
			result, err := callTool[frame.WorktreeAdded](cmd.Context(), a, frame.ToolWorktree, args, nil)
			if err != nil {
				return err
			}
			if !a.json {
				notice(result.Text)
			}
			return a.print(result.Data, result.Data.Path)
		},
	}
	cmd.Flags().StringVar(&args.Base, "base", "", "start the new branch at this `REF` instead of HEAD")
	cmd.Flags().BoolVar(&args.FromOrigin, "from-origin", false, "fetch the base, by default the present branch, and start at origin's")
	cmd.Flags().BoolVar(&args.Carry, "carry", false, "move this checkout's uncommitted changes into the worktree")
	return cmd
}

func worktreeList(a *app) *cobra.Command {
	args := frame.WorktreeArgs{Action: frame.WorktreeList}
	cmd := &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List this repository's checkouts, and who is in them", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := callTool[[]frame.Worktree](cmd.Context(), a, frame.ToolWorktree, args, nil)
			if err != nil {
				return err
			}
			if len(result.Data) == 0 {
				return a.print(result.Data, result.Text)
			}
			rows := [][]string{{"BRANCH", "STATE", "MERGES INTO", "OWNER", "INSIDE", "WORK", "PATH"}}
			for _, w := range result.Data {
				rows = append(rows, []string{cmp.Or(w.Branch, "(detached)"), stateOf(w), cmp.Or(w.MergeTarget, "-"),
					cmp.Or(w.Owner, "-"), cmp.Or(strings.Join(w.Residents, ", "), "-"), workOf(w), shortPath(w.Path)})
			}
			return a.print(result.Data, table(rows)+fit(overlapsOf(result.Data)))
		},
	}
	cmd.Flags().BoolVar(&args.All, "all", false, "list the worktrees that bedsit made in every repository")
	return cmd
}

func stateOf(w frame.Worktree) string {
	if w.Landing != "" {
		return "landing: " + w.Landing
	}
	return w.State
}

func workOf(w frame.Worktree) string {
	if w.Work == nil || w.Work.Commits+w.Work.FilesChanged == 0 {
		return "-"
	}
	return w.Work.String()
}

// overlapsOf names each pair of worktrees that change the same files once.
func overlapsOf(list []frame.Worktree) (text string) {
	for _, w := range list {
		for _, other := range w.Overlaps {
			if w.Branch < other.Branch {
				text += "\n" + safetext.Excerpt(fmt.Sprintf("%s and %s both change %s", w.Branch, other.Branch, strings.Join(other.Files, ", ")), 400)
			}
		}
	}
	return text
}

func worktreeDiff(a *app) *cobra.Command {
	args := frame.WorktreeArgs{Action: frame.WorktreeDiff}
	cmd := &cobra.Command{
		Use: "diff [WORKTREE]", Short: "Show a worktree's work, uncommitted files included", Args: cobra.MaximumNArgs(1),
		RunE: runWorktree[frame.WorktreeChanges](a, &args),
	}
	cmd.Flags().StringVar(&args.Into, "into", "", "compare with this `BRANCH` instead of its target")
	cmd.Flags().IntVar(&args.Page, "page", 0, "show page `N` of a long patch")
	return cmd
}

func worktreeCommit(a *app) *cobra.Command {
	args := frame.WorktreeArgs{Action: frame.WorktreeCommit}
	cmd := &cobra.Command{
		Use: "commit [WORKTREE] -m MESSAGE", Short: "Commit everything in a worktree, with your hooks and identity", Args: cobra.MaximumNArgs(1),
		RunE: runWorktree[frame.WorktreeCommitted](a, &args),
	}
	cmd.Flags().StringVarP(&args.Message, "message", "m", "", "the commit's `MESSAGE`; concluding a sync needs none")
	return cmd
}

func worktreeSync(a *app) *cobra.Command {
	args := frame.WorktreeArgs{Action: frame.WorktreeSync}
	cmd := &cobra.Command{
		Use: "sync [WORKTREE]", Short: "Merge the target branch into a worktree", Args: cobra.MaximumNArgs(1),
		Long: "Merge the target branch into a worktree. A conflict leaves markers in the files, and exits with 1.",
		RunE: func(cmd *cobra.Command, words []string) error {
			args.Path = strings.Join(words, "")
			result, err := callTool[frame.WorktreeSynced](cmd.Context(), a, frame.ToolWorktree, args, notice)
			if err == nil {
				err = a.print(result.Data, result.Text)
			}
			if err == nil && len(result.Data.Conflicts) > 0 {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().StringVar(&args.Into, "into", "", "take this `BRANCH` as its target")
	cmd.Flags().StringVarP(&args.Message, "message", "m", "", "the merge commit's `MESSAGE`")
	return cmd
}

func worktreeMerge(a *app) *cobra.Command {
	args := frame.WorktreeArgs{Action: frame.WorktreeMerge}
	cmd := &cobra.Command{
		Use: "merge [WORKTREE]", Short: "Merge a worktree's branch untested; a conflict changes nothing", Args: cobra.MaximumNArgs(1),
		RunE: runWorktree[frame.WorktreeMerged](a, &args),
	}
	cmd.Flags().StringVar(&args.Into, "into", "", "merge into this `BRANCH` instead of the one it started from")
	cmd.Flags().StringVarP(&args.Message, "message", "m", "", "the merge commit's `MESSAGE`")
	cmd.Flags().BoolVar(&args.DryRun, "dry-run", false, "only say whether it would merge")
	return cmd
}

func worktreeRemove(a *app) *cobra.Command {
	args := frame.WorktreeArgs{Action: frame.WorktreeRemove}
	cmd := &cobra.Command{
		Use: "rm WORKTREE", Aliases: []string{"remove"}, Short: "Remove a worktree that holds no work", Args: cobra.ExactArgs(1),
		RunE: runWorktree[frame.WorktreeRemoved](a, &args),
	}
	cmd.Flags().BoolVarP(&args.Force, "force", "f", false, "remove it despite unfinished work, which is saved, and processes inside")
	cmd.Flags().BoolVar(&args.DryRun, "dry-run", false, "only say whether it would go")
	return cmd
}

func worktreePrune(a *app) *cobra.Command {
	args := frame.WorktreeArgs{Action: frame.WorktreePrune}
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove the worktrees that hold no work and have no live owner", Args: cobra.NoArgs,
		RunE: runWorktree[frame.WorktreesPruned](a, &args),
	}
	cmd.Flags().BoolVar(&args.All, "all", false, "in every repository")
	cmd.Flags().BoolVar(&args.DryRun, "dry-run", false, "only say what would go, and why the rest stays")
	return cmd
}
