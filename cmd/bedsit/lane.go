package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

func testCommand(a *app) *cobra.Command {
	var args frame.RunTestsArgs
	cmd := &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Run the tests in this worktree, taking turns with other runs",
		Long: "Run the tests in this worktree, taking turns with other runs in its repository.\n" +
			"Every project below the root runs, from its own folder. Go, Vitest, Jest, node --test,\n" +
			"bun test, pytest, unittest, cargo test, a test script and make test need no\n" +
			"settings; .bedsit.toml names any other command.\n" +
			"Exits 0 only if the tests passed.",
		Example: "  bedsit test\n  bedsit test ./api --name TestLogin\n  bedsit test --tag '!slow' --timeout 10m\n  bedsit test --failed",
		RunE: func(cmd *cobra.Command, files []string) error {
			args.Files = files
			for _, history := range []frame.TestHistory{frame.HistoryFailed, frame.HistoryLast, frame.HistoryFlaky} {
				on, _ := cmd.Flags().GetBool(string(history)) // each is declared below
				if on {
					args.History = history
				}
			}
			var progress progressLine
			result, err := callTool[frame.TestRun](cmd.Context(), a, frame.ToolRunTests, args, progress.show)
			progress.clear()
			if err != nil {
				return explainTestFailure(err)
			}
			if err := a.print(result.Data, result.Text); err != nil || result.Data.Passed || args.History == frame.HistoryFlaky {
				return err
			}
			return errReported
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&args.Root, "root", "", "run in this `folder` of the repository, or in the worktree of this branch or role")
	flags.StringVar(&args.Name, "name", "", "only tests whose name matches this `pattern` (for pytest, a -k expression)")
	flags.StringVar(&args.Project, "project", "", "only this `subfolder`, or Vitest or Jest project")
	flags.StringSliceVar(&args.Tags, "tag", nil, "only tests with this `tag`: a, !a or a|b (may be repeated)")
	flags.Func("timeout", "end the run after this `duration`, such as 90 or 10m (default 120 seconds)", func(text string) error {
		timeout, err := parseTimeout(text)
		if err == nil && timeout == 0 {
			err = errors.New("it must be more than zero")
		}
		args.Timeout = timeout.Seconds()
		return err
	})
	flags.Bool("failed", false, "run again what has failed in this worktree and not passed since")
	flags.Bool("last", false, "show this worktree's last result, without running")
	flags.Bool("flaky", false, "list the repository's flaky tests, without running")
	cmd.MarkFlagsMutuallyExclusive("failed", "last", "flaky")
	return cmd
}

func explainTestFailure(err error) error {
	switch {
	case errors.Is(err, os.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("cannot reach the sidecar, as happens in a sandbox (%w); an agent can call the tool %s instead", err, frame.ToolRunTests)
	case errors.Is(err, host.ErrLost):
		return fmt.Errorf("%w, which ends the run without a result; run the tests again", err)
	}
	return err
}
