package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident"
)

func openCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "open ROLE",
		Short: "Attach to a launched agent's terminal, or follow its log",
		Long: "Attach to a launched agent's terminal; Ctrl-b d leaves it running. For a headless agent, follow\n" +
			"its log, and for one that has ended, print its last output. Into a pipe, print its screen.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, roles []string) error {
			agent, err := a.launched(cmd.Context(), roles[0])
			switch {
			case err != nil:
				return err
			case a.json:
				return a.print(agent, "")
			case agent.ByHand:
				return fmt.Errorf("%s was resumed by hand, so bedsit has neither its terminal nor its log", agent.Role)
			case agent.Tmux == "" || !agent.State.Live():
				return a.followLog(cmd.Context(), agent)
			}
			return a.openTerminal(agent.Tmux)
		},
	}
}

func (a *app) launched(ctx context.Context, role string) (frame.Launched, error) {
	result, err := a.launchTool(ctx, frame.LaunchArgs{Show: role})
	if err != nil {
		return frame.Launched{}, err
	}
	return result.Data.Agents[0], nil
}

// agentPane is the first pane of a launch's tmux. The agent may have added sessions of its own since.
const agentPane = "%0"

func (a *app) openTerminal(socket string) error {
	tmux, err := exec.LookPath("tmux")
	if err != nil {
		return fmt.Errorf("%w; add the folder of tmux to PATH", err)
	}
	if isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		// Without -E, tmux would copy this shell's agent sockets into the server.
		return syscall.Exec(tmux, []string{"tmux", "-S", socket, "attach-session", "-E", "-t", agentPane}, os.Environ())
	}
	capture := exec.Command(tmux, "-u", "-S", socket, "capture-pane", "-p", "-J", "-t", agentPane)
	capture.Stderr = os.Stderr
	screen, err := capture.Output()
	if err != nil {
		return fmt.Errorf("read the terminal: %w", err)
	}
	return a.print(nil, string(screen))
}

// followLog prints an agent's log, and what is added to it until the agent ends.
func (a *app) followLog(ctx context.Context, agent frame.Launched) error {
	log := resident.LogFollower{Path: agent.Log}
	defer log.Close()
	var pending []byte
	for {
		added, err := log.Next()
		if err != nil && (!errors.Is(err, fs.ErrNotExist) || !agent.State.Live()) {
			return err
		}
		pending = append(pending, added...)
		// Half a line may end in half a character, so it waits unless it is long or the last.
		whole := bytes.LastIndexByte(pending, '\n') + 1
		if !agent.State.Live() || len(pending)-whole > 64<<10 {
			whole = len(pending)
		}
		if _, err := os.Stdout.WriteString(safetext.Printable(string(pending[:whole]))); err != nil || !agent.State.Live() {
			return err
		}
		pending = pending[whole:]
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return nil
		}
		if agent, err = a.launched(ctx, agent.Role); err != nil {
			return err
		}
	}
}
