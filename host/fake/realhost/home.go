//go:build realhosts

package realhost

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A Home is a temporary home folder and the whole environment of the programs run in it.
type Home struct {
	Dir     string // $HOME
	Project string // the working folder of commands and terminals
	State   string // $BEDSIT_HOME

	t   testing.TB
	env map[string]string
}

// NewHome makes a home that is removed when the test ends. Of the test's own environment it gets
// nothing but the folders that hold git and tmux.
func NewHome(t testing.TB) *Home {
	t.Helper()
	// Not t.TempDir: with a test's name in it, the path is too long for the sockets made below it.
	root, err := os.MkdirTemp("", "rh")
	must(t, err)
	// A host that was just killed may still be writing.
	t.Cleanup(func() { Eventually(t, "the removal of "+root, func() bool { return os.RemoveAll(root) == nil }) })
	root, err = filepath.EvalSymlinks(root)
	must(t, err)

	h := &Home{Dir: filepath.Join(root, "home"), Project: filepath.Join(root, "app"), t: t}
	h.State = filepath.Join(h.Dir, ".bedsit")
	temp := filepath.Join(root, "tmp")
	for _, dir := range []string{h.Dir, h.Project, temp} {
		must(t, os.Mkdir(dir, 0o700))
	}
	h.env = map[string]string{
		"HOME": h.Dir, "BEDSIT_HOME": h.State, "TMPDIR": temp, "TMUX_TMPDIR": temp,
		"PATH": "/usr/bin:/bin", "SHELL": "/bin/sh", "LANG": "C.UTF-8", "BEDSIT_NOTIFY": "off",
	}
	for _, tool := range []string{"git", "tmux"} {
		path, err := exec.LookPath(tool)
		must(t, err)
		h.AddPath(filepath.Dir(path))
	}
	return h
}

// hosts has the function that adds each host to a home. A host's file may enter its own in an init function.
var hosts = map[string]func(*Home, *Model){"pi": (*Home).AddPi, "omp": (*Home).AddOmp, "claude": (*Home).AddClaude, "codex": (*Home).AddCodex}

// Add puts the host with this name on the home's PATH, to talk to m. bedsit is not installed in it yet.
func (h *Home) Add(name string, m *Model) {
	h.t.Helper()
	add := hosts[name]
	if add == nil {
		h.t.Fatalf("no real host is called %s", name)
	}
	add(h, m)
}

// Setenv sets a variable for the programs started from now on.
func (h *Home) Setenv(name, value string) { h.env[name] = value }

// AddPath puts dir first on the PATH, unless it is on it already.
func (h *Home) AddPath(dir string) {
	if !slices.Contains(filepath.SplitList(h.env["PATH"]), dir) {
		h.env["PATH"] = dir + string(filepath.ListSeparator) + h.env["PATH"]
	}
}

// Environ returns the environment in the form of [os.Environ].
func (h *Home) Environ() []string {
	var env []string
	for name, value := range h.env {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env
}

// WriteFile writes a file, with its folders, and returns its path. A relative path starts at Dir.
func (h *Home) WriteFile(path, content string) string {
	h.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.Dir, path)
	}
	must(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(h.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Command prepares argv to run in Project. As in env(1), which runs it, leading NAME=value words
// add to the environment, and the program is looked up on the home's PATH and not on the test's.
// The process is killed when the test ends.
func (h *Home) Command(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), "/usr/bin/env", argv...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = h.Project, h.Environ(), *patience
	return cmd
}

// Run runs argv as Command does and returns its standard output. It fails the test unless the
// program succeeds in good time.
func (h *Home) Run(argv ...string) string {
	h.t.Helper()
	var stdout, stderr strings.Builder
	cmd := h.Command(argv...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(h.t, cmd.Start())
	if err := waitPatiently(cmd); err != nil {
		h.t.Fatalf("%s: %v\n%s%s", strings.Join(argv, " "), err, &stdout, &stderr)
	}
	return stdout.String()
}
