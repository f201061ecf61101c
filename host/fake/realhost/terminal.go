//go:build realhosts

package realhost

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A Terminal is a tmux pane that a test reads and types into as a person would.
type Terminal struct {
	home           *Home
	socket, target string
	// AfterPaste is how long Submit waits before Enter, for a host that takes an earlier one for part of the paste.
	AfterPaste time.Duration
}

// Terminal runs argv, read as by Command, on a tmux server of its own. The last screen outlives the
// program. The server and the program end with the test.
func (h *Home) Terminal(argv ...string) *Terminal {
	h.t.Helper()
	dir, err := os.MkdirTemp(h.env["TMPDIR"], "term")
	must(h.t, err)
	term := h.Pane(filepath.Join(dir, "tmux"), "main")
	config := h.WriteFile(filepath.Join(dir, "conf"), "set -g remain-on-exit on\nset -s escape-time 0\nset -s extended-keys on\n")
	h.Run(append([]string{"tmux", "-u", "-S", term.socket, "-f", config,
		"new-session", "-d", "-s", term.target, "-x", "160", "-y", "50", "/usr/bin/env"}, argv...)...)
	h.t.Cleanup(func() {
		if h.t.Failed() {
			h.t.Logf("last screen of %s:\n%s", strings.Join(argv, " "), term.Screen())
		}
		if !term.Exited() {
			_ = syscall.Kill(-term.Pid(), syscall.SIGKILL) // it may have just exited
		}
		term.tmux("kill-server")
	})
	return term
}

// Pane drives a pane that something else opened, on the tmux server at socket.
func (h *Home) Pane(socket, target string) *Terminal {
	return &Terminal{home: h, socket: socket, target: target}
}

// tmux does not go through Home.Command, whose context has ended by the time clean-up runs.
func (term *Terminal) tmux(args ...string) string {
	term.home.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-S", term.socket}, args...)...)
	cmd.Env = term.home.Environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		term.home.t.Fatalf("tmux %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func (term *Terminal) format(format string) string {
	return strings.TrimSpace(term.tmux("display-message", "-p", "-t", term.target, format))
}

// Pid returns the process id of the pane's program.
func (term *Terminal) Pid() int {
	pid, err := strconv.Atoi(term.format("#{pane_pid}"))
	must(term.home.t, err)
	return pid
}

// Exited reports whether the pane's program has ended.
func (term *Terminal) Exited() bool { return term.format("#{pane_dead}") == "1" }

// Screen returns the visible text.
func (term *Terminal) Screen() string {
	return term.tmux("capture-pane", "-p", "-J", "-t", term.target)
}

// WaitFor waits until text is on the screen.
func (term *Terminal) WaitFor(text string) {
	term.home.t.Helper()
	term.WaitForAny(text)
}

// WaitForAny waits until one of the texts is on the screen, and returns it.
func (term *Terminal) WaitForAny(texts ...string) string {
	term.home.t.Helper()
	found := -1
	if !poll(func() bool {
		screen := term.Screen()
		found = slices.IndexFunc(texts, func(text string) bool { return strings.Contains(screen, text) })
		return found >= 0
	}) {
		term.home.t.Fatalf("%q never showed on the screen", texts)
	}
	return texts[found]
}

// Close hangs up on the program, as closing a terminal's window does.
func (term *Terminal) Close() { term.tmux("respawn-pane", "-k", "-t", term.target, "true") }

// Type types text literally.
func (term *Terminal) Type(text string) { term.tmux("send-keys", "-t", term.target, "-l", "--", text) }

// Press presses keys by their tmux names, such as Enter, Escape and C-c.
func (term *Terminal) Press(keys ...string) {
	term.tmux(append([]string{"send-keys", "-t", term.target}, keys...)...)
}

// Submit pastes one short line and presses Enter once the line shows. A host would take typing at
// this speed for a paste with no end, and the Enter for a part of it.
func (term *Terminal) Submit(line string) {
	term.home.t.Helper()
	before := term.Screen()
	term.tmux("set-buffer", "--", line, ";", "paste-buffer", "-p", "-t", term.target)
	Eventually(term.home.t, "the echo of "+line, func() bool {
		screen := term.Screen()
		return screen != before && strings.Contains(screen, line)
	})
	time.Sleep(term.AfterPaste)
	term.Press("Enter")
}
