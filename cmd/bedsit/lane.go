package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host"
)

func laneCommands(a *app) []*cobra.Command {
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
				on, _ := cmd.Flags().GetBool(string(history))
				if on { // the flags are declared below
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
	flags.Func("timeout", "end the run after this `duration`, such as 90 or 10m (default 120 seconds)", func(text string) (err error) {
		args.Timeout, err = parseSeconds(text)
		return err
	})
	flags.Bool("failed", false, "run again what has failed in this worktree and not passed since")
	flags.Bool("last", false, "show this worktree's last result, without running")
	flags.Bool("flaky", false, "list the repository's flaky tests, without running")
	cmd.MarkFlagsMutuallyExclusive("failed", "last", "flaky")
	return []*cobra.Command{cmd}
}

func parseSeconds(text string) (float64, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return d.Seconds(), nil
	}
	return 0, errors.New("give seconds, or a duration such as 10m")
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

// progressLine rewrites one line of a terminal. Elsewhere it tells only of waits.
type progressLine struct {
	mu    sync.Mutex // progress may still arrive after an interrupt
	shown string
	done  bool
}

func (p *progressLine) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	text = safetext.Excerpt(text, 1000)
	if text == p.shown || p.done {
		return
	}
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil {
		fmt.Fprint(os.Stderr, eraseLine, ansi.Truncate(text, cmp.Or(width, 80)-1, "…"))
	} else if !strings.HasPrefix(text, frame.RunningTests) {
		fmt.Fprintln(os.Stderr, text)
	}
	p.shown = text
}

func (p *progressLine) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done = true
	if p.shown != "" && term.IsTerminal(int(os.Stderr.Fd())) {
		fmt.Fprint(os.Stderr, eraseLine)
	}
}

const eraseLine = "\r" + ansi.EraseLineRight
