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
	"github.com/bedsit-dev/bedsit/host"
)

func laneCommands(a *app) []*cobra.Command {
	var args frame.RunTestsArgs
	cmd := &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Run the tests in this worktree, taking turns with other runs",
		Long: "Run the tests in this worktree, taking turns with other runs in its repository.\n" +
			"Go, Vitest and pytest need no settings; .bedsit.toml names any other command.\n" +
			"Exits 0 only if the tests passed.",
		Example: "  bedsit test\n  bedsit test ./api --name TestLogin\n  bedsit test --tag '!slow' --timeout 10m",
		RunE: func(cmd *cobra.Command, files []string) error {
			args.Files = files
			var progress progressLine
			result, err := callTool[frame.TestRun](cmd.Context(), a, frame.ToolRunTests, args, progress.show)
			progress.clear()
			if err != nil {
				return explainTestFailure(err)
			}
			if err := a.print(result.Data, result.Text); err != nil || result.Data.Passed {
				return err
			}
			return errReported
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&args.Root, "root", "", "run in this `folder` of the repository, such as another worktree")
	flags.StringVar(&args.Name, "name", "", "only tests whose name matches this `pattern` (for pytest, a -k expression)")
	flags.StringVar(&args.Project, "project", "", "only this Vitest project, or subfolder")
	flags.StringSliceVar(&args.Tags, "tag", nil, "only tests with this `tag`: a, !a or a|b (may be repeated)")
	flags.Func("timeout", "end the run after this `duration`, such as 90 or 10m (default 120 seconds)", func(text string) (err error) {
		args.Timeout, err = parseSeconds(text)
		return err
	})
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

// progressLine rewrites one line of a terminal. Elsewhere it tells only of the wait for the lane.
type progressLine struct {
	mu    sync.Mutex // progress may still arrive after an interrupt
	shown string
	done  bool
}

func (p *progressLine) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if text = frame.Excerpt(text, 1000); text == p.shown || p.done {
		return
	}
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil {
		fmt.Fprint(os.Stderr, eraseLine, ansi.Truncate(text, cmp.Or(width, 80)-1, "…"))
	} else if strings.HasPrefix(text, frame.WaitingForLane) {
		fmt.Fprintln(os.Stderr, text)
	}
	p.shown = text
}

func (p *progressLine) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done = true; p.shown != "" && term.IsTerminal(int(os.Stderr.Fd())) {
		fmt.Fprint(os.Stderr, eraseLine)
	}
}

const eraseLine = "\r" + ansi.EraseLineRight
