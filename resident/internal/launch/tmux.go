package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// pane is the agent's pane: the first on its server.
const pane = "%0"

// terminal is the tmux server of one agent. A server keeps the environment it
// was started with and gives it to every later pane, so agents share none.
type terminal struct {
	env         program.Env
	dir, socket string
}

// tmux runs commands, each a list of words, in one call.
func (t terminal) tmux(commands ...[]string) (string, error) {
	// The person's own configuration could restore sessions, or destroy a detached one.
	args := []string{"-u", "-S", t.socket, "-f", os.DevNull}
	for _, command := range commands {
		for _, word := range command {
			if text, ok := strings.CutSuffix(word, ";"); ok {
				word = text + `\;` // or it would end the command
			}
			args = append(args, word)
		}
		args = append(args, ";")
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd, err := t.env.Command(ctx, t.dir, "tmux", args...)
	if err != nil {
		return "", err
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("tmux: %w: %s", err, strings.TrimSpace(string(out)))
	}
	return strings.TrimRight(string(out), "\n"), nil
}

// start runs argv on a new server and returns its pid. The folder is not an
// argument, because tmux would expand #(...) in it.
func (t terminal) start(role string, argv []string) (int, error) {
	if err := socket.Prepare(t.socket); err != nil {
		return 0, err
	}
	// With -q, a tmux that lacks an option goes on without it.
	set := func(name, value string) []string { return []string{"set-option", "-gq", name, value} }
	// A stop ends what has the launch's mark: the agent, and the sessions that it adds for such things
	// as a dev server. It spares the tmux server, and the windows that a person opens in the first session.
	mark := t.env.Get(frame.EnvStartedBy)
	t.env = t.env.Marked(frame.StartedBySidecar)
	out, err := t.tmux(
		set("remain-on-exit", "on"), // until its last screen has been saved
		set("remain-on-exit-format", ""),
		set("escape-time", "10"),
		set("extended-keys", "on"),
		set("focus-events", "on"),
		set("mouse", "on"),
		set("history-limit", "10000"),
		set("status-left-length", "80"),
		set("status-right", "Ctrl-b d leaves it running "),
		// Unlike tmux, the shell says why a program cannot be run.
		append([]string{"new-session", "-d", "-P", "-F", "#{pane_pid}", "-s", role, "-x", "120", "-y", "40",
			"/bin/sh", "-c", "export " + frame.EnvStartedBy + `="$1"; shift; exec "$@"`, "bedsit", mark}, argv...),
		// A window that the person opens beside the agent is not the agent.
		[]string{"set-environment", "-gu", socket.EnvTicket},
		[]string{"set-environment", "-gu", socket.EnvRole},
		[]string{"set-environment", frame.EnvStartedBy, frame.StartedBySidecar},
		[]string{"set-environment", "-g", frame.EnvStartedBy, mark},
		[]string{"set-option", "-p", "-t", pane, "remain-on-exit", "on"},
		set("remain-on-exit", "off"),
	)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// screen returns the agent's screen and the last lines above it.
func (t terminal) screen() (string, error) {
	return t.tmux([]string{"capture-pane", "-p", "-J", "-S", "-500", "-t", pane})
}

// ending says how the agent ended. tmux learns that a moment after the
// kernel has told us, once it has read the last output.
func (t terminal) ending() (string, error) {
	for pause := time.Millisecond; pause < time.Second; pause *= 2 {
		out, err := t.tmux([]string{"display-message", "-p", "-t", pane, "#{pid} #{pane_dead}:#{pane_dead_status}:#{pane_dead_signal}"})
		if err != nil {
			return "", err
		}
		server, state, _ := strings.Cut(out, " ")
		how, dead := strings.CutPrefix(state, "1:")
		if dead && how != ":" {
			status, signal, _ := strings.Cut(how, ":")
			if signal != "" {
				return "signal " + signal, nil
			}
			return "exit status " + status, nil
		}
		// A tmux that is busy updating utmp misses the signal, and would never collect the status.
		if pid, err := strconv.Atoi(server); err == nil && pid > 0 {
			_ = syscall.Kill(pid, syscall.SIGCHLD)
		}
		time.Sleep(pause)
	}
	return "ended", nil
}

// runInTerminal runs the agent in tmux, saves its last screen in log, and says how it ended.
func runInTerminal(ctx context.Context, spec Spec, log io.Writer) (string, error) {
	t := terminal{spec.Env, spec.Dir, spec.Socket}
	pid, err := t.start(spec.Role, spec.Argv)
	t.dir = "/" // the agent's folder may be gone by the time it ends
	defer t.close()
	if err != nil {
		return "", err
	}
	watchAgent(ctx, pid, spec)
	ending, err := t.ending()
	if err != nil {
		return "its terminal was closed", nil
	}
	screen, err := t.screen()
	if err == nil {
		_, err = io.WriteString(log, screen)
	}
	return ending, err
}

// close removes the agent's pane, and with it the server, unless a person has opened a window of their own.
func (t terminal) close() {
	panes, _ := t.tmux([]string{"list-panes", "-a", "-F", "#{pane_id}"}, []string{"kill-pane", "-t", pane})
	if panes == pane || panes == "" {
		_ = os.Remove(t.socket) // tmux leaves it behind
	}
}
