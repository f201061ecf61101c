package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

func landCommand(a *app) *cobra.Command {
	args := frame.WorktreeArgs{Action: frame.WorktreeLand, NoWait: true}
	var squash, rebase bool
	cmd := &cobra.Command{
		Use: "land [WORKTREE...]", Short: "Merge worktrees if the tests pass, and remove them",
		Long: "Commits what is left in each WORKTREE, which is a path, a branch or a role, merges it with its target, and\n" +
			"runs the whole suite. Only if that passes does it move the target, stop the launched agent and remove\n" +
			"the worktree. A conflict or a failure goes back to the live worker as a task.\n" +
			"Exits 0 if every one has landed or was empty.",
		Example: "  bedsit land fix/login\n  bedsit land fixer tester --squash",
		RunE: func(cmd *cobra.Command, names []string) error {
			args.Paths = names
			if squash {
				args.Style = frame.LandSquash
			} else if rebase {
				args.Style = frame.LandRebase
			}
			return a.land(cmd.Context(), args)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&squash, "squash", false, "land each as one commit")
	flags.BoolVar(&rebase, "rebase", false, "replay the commits on the target, with no merge commit")
	flags.StringVarP(&args.Message, "message", "m", "", "the `MESSAGE` of each commit that bedsit makes")
	flags.StringVar(&args.Into, "into", "", "land on this `BRANCH` instead of the one it started from")
	flags.BoolVar(&args.NoTest, "no-test", false, "run no tests")
	flags.BoolVar(&args.Keep, "keep", false, "keep the agent and the worktree")
	cmd.MarkFlagsMutuallyExclusive("squash", "rebase")
	return cmd
}

// land queues first and waits in a second call, which is safe to repeat after a restart of the sidecar.
func (a *app) land(ctx context.Context, args frame.WorktreeArgs) error {
	queued, err := a.landTool(ctx, args)
	if err != nil {
		return err
	}
	await := frame.WorktreeArgs{Action: frame.WorktreeLand}
	for _, l := range queued.Data {
		await.Await = append(await.Await, l.ID)
	}
	result, err := a.landTool(ctx, await)
	if ctx.Err() != nil {
		return errors.New("interrupted; the landing goes on, and `bedsit worktree ls` shows how far it is")
	}
	if err == nil {
		err = a.print(result.Data, result.Text)
	}
	if err == nil && slices.ContainsFunc(result.Data, func(l frame.Landing) bool { return !l.Outcome.OK() }) {
		return errReported
	}
	return err
}

// awaitLanding waits for the end of the landing that follows a launch's task.
func (a *app) awaitLanding(ctx context.Context, task string) (landing frame.Landing, text string, err error) {
	result, err := a.landTool(ctx, frame.WorktreeArgs{Action: frame.WorktreeLand, AwaitTask: task})
	if err != nil {
		return landing, "", err
	}
	return result.Data[0], result.Text, nil
}

func (a *app) landTool(ctx context.Context, args frame.WorktreeArgs) (result frame.Result[[]frame.Landing], err error) {
	var progress progressLine
	defer progress.clear()
	err = a.persist(ctx, func(conn *host.Conn) error {
		call := host.ToolCall{Tool: frame.ToolWorktree, Args: args, Env: os.Environ(), Progress: progress.show}
		result, err = host.Call[[]frame.Landing](ctx, conn, call)
		return err
	})
	return result, err
}
