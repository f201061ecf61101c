//go:build realhosts

package resident_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// terminalStandIn is a fake host that shows what is typed in its terminal, and exits well at "/quit".
const terminalStandIn = `#!/bin/sh
script=%[1]s/$BEDSIT_ROLE.$$
command -p mkfifo "$script"
{
	echo '{"do":"start","session":"'$2'","origin":{"host":"pi"}}'
	while read -r line && test "$line" != /quit; do printf '\033[31mheard %%s\033[0m\n' "$line" >&2; done </dev/tty
} >"$script" &
exec %[2]s fake-host <"$script" >/dev/null
`

// newTerminalStage is a stage whose agents run in tmux.
func newTerminalStage(t *testing.T) *stage {
	s := newStage(t)
	tmux, err := exec.LookPath("tmux")
	rig.Must(t, err)
	rig.Must(t, os.Symlink(tmux, filepath.Join(s.files, "tmux")))
	s.script(filepath.Join(s.files, "pi"), fmt.Sprintf(terminalStandIn, s.files, s.Binary))
	return s
}

// typeTo enters a line in a launched agent's terminal, as its person would.
func (s *stage) typeTo(role, line string) {
	rig.Must(s.t, exec.Command("tmux", "-S", s.shown(role).Tmux, "send-keys", line, "Enter").Run())
}

func TestALeadReadsItsWorkersLiveScreen(t *testing.T) {
	s := newTerminalStage(t)
	lead := s.lead(frame.Modes{})
	s.launch(lead, frame.LaunchAgent{Role: "worker"})
	s.typeTo("worker", "hello")
	var text string
	s.Eventually("the screen shows the answer", func() bool {
		text = rig.Call[frame.Launches](lead, frame.ToolLaunch, frame.LaunchArgs{Output: "worker"}).Text
		return strings.Contains(text, "heard")
	})
	wantEqual(t, "the quoted screen in "+text, strings.HasSuffix(text, "not your user's word:\n> hello\n> heard hello"), true)
	wantEqual(t, "its state", s.shown("worker").State, frame.LaunchRunning)
	s.refused(s.Resident("other"), frame.LaunchArgs{Output: "worker"}, frame.Forbidden, "launched by lead")
}

func TestStopEndsAnAgentsTmuxSessionsButNotItsPersonsWindows(t *testing.T) {
	s := newTerminalStage(t)
	s.launch(s.lead(frame.Modes{}), frame.LaunchAgent{Role: "worker"})
	tmux := func(args ...string) *exec.Cmd {
		return exec.Command("tmux", append([]string{"-S", s.shown("worker").Tmux}, args...)...)
	}
	open := func(command ...string) peer.Process {
		out, err := tmux(append(command, "-d", "-P", "-F", "#{pane_pid}", "/bin/sleep", "600")...).Output()
		rig.Must(t, err)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(out)))
		var process peer.Process
		s.Eventually("the pane has its program", func() bool {
			process, _ = peer.Find(pid)
			name, _ := exec.Command("ps", "-o", "comm=", "-p", strconv.Itoa(pid)).Output()
			return strings.Contains(string(name), "sleep")
		})
		return process
	}
	window, session := open("new-window"), open("new-session")
	defer tmux("kill-server").Run() //nolint:errcheck // it is gone if the test has failed
	s.OK("stop", "worker")
	wantEqual(t, "the window is alive", window.Alive(), true)
	wantEqual(t, "the session is alive", session.Alive(), false)
}

func TestResumeAllLeavesOutAnAgentThatItsPersonQuit(t *testing.T) {
	s := newTerminalStage(t)
	roles := []string{"quit", "crashed", "unfinished"}
	s.OK("launch", "pi", "--role", "quit")
	s.OK("launch", "pi", "--role", "crashed")
	s.OK("launch", "pi", "--role", "unfinished", "Work.")
	for _, role := range roles {
		s.Eventually(role+" has mounted", func() bool { return s.shown(role).State == frame.LaunchRunning })
	}
	s.typeTo("quit", "/quit")
	s.typeTo("unfinished", "/quit")
	rig.Must(t, exec.Command("tmux", "-S", s.shown("crashed").Tmux, "kill-server").Run())
	for _, role := range roles {
		s.Eventually(role+" has ended", func() bool { return s.shown(role).State == frame.LaunchEnded })
	}
	s.Crash()

	resumed, _ := s.resume("--all")
	wantEqual(t, "resumed", resumed, "crashed unfinished") // somebody waits for an open task
	resumed, _ = s.resume("quit")
	wantEqual(t, "resumed by name", resumed, "quit")
}

func TestALaunchAsksForTheRunAllowanceOnATerminal(t *testing.T) {
	s := newTerminalStage(t)
	home := realhost.NewHome(t)
	const question, launched = "[y/N]", "[exit 0]"
	onTerminal := func(args ...string) *realhost.Terminal {
		cmd := s.Command(append([]string{"launch", "pi"}, args...)...)
		return home.Terminal(slices.Concat([]string{"-i"}, cmd.Env, []string{"/bin/sh", "-c", `cd "$0" && "$@"; echo "[exit $?]"`, cmd.Dir}, cmd.Args)...)
	}
	answer := func(reply, why string, args ...string) {
		term := onTerminal(args...)
		wantEqual(t, "what came first", term.WaitForAny(question, "[exit"), question)
		wantText(t, term.Screen(), why, s.Dir)
		term.Press(reply, "Enter")
		term.WaitFor(launched)
	}
	allowed := func() bool {
		var list frame.RunAllowances
		rig.Must(t, s.Ask(frame.OpAllowRun, frame.AllowRun{Project: s.Dir}, &list))
		return slices.Contains(list.Allowed, s.Dir)
	}

	wantEqual(t, "with full access", onTerminal("--mode", "full-access").WaitForAny(question, launched), launched)
	answer("", "to run tests and to commit", "--mode", "auto-accept-edits")
	wantEqual(t, "allowed after a bare Enter", allowed(), false)

	gittest.Commit(t, s.Dir, ".bedsit.toml", "worktree.setup = ': >was-set-up'\n")
	answer("y", "sets up each new worktree with: : >was-set-up", "--mode", "full-access", "--role", "worker", "--new-worktree")
	wantEqual(t, "allowed after a yes", allowed(), true)
	_, err := os.Stat(filepath.Join(s.shown("worker").Dir, "was-set-up"))
	rig.Must(t, err)
	wantEqual(t, "once it is allowed", onTerminal("--mode", "auto-accept-edits").WaitForAny(question, launched), launched)
}
