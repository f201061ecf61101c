//go:build realhosts

package install_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// newProject commits a Go module with one passing test, and lends the home this machine's Go.
func newProject(t *testing.T, home *realhost.Home) {
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	rig.Must(t, err)
	root, cache, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	home.AddPath(filepath.Join(root, "bin"))
	home.Setenv("GOCACHE", cache)
	home.WriteFile(".gitconfig", "[user]\nname = test\nemail = test@example.com\n")
	home.WriteFile(filepath.Join(home.Project, "go.mod"), "module app\n")
	home.WriteFile(filepath.Join(home.Project, "app_test.go"), "package app\n\nimport \"testing\"\n\nfunc TestApp(*testing.T) {}\n")
	home.Run("sh", "-c", "git init -q -b main && git add . && git commit -qm first")
}

// TestANewcomersFirstDay follows the README on a clean home.
func TestANewcomersFirstDay(t *testing.T) {
	t.Parallel()
	model, home := realhost.NewModel(t), newHome(t)
	home.AddClaude(model)
	home.AddPi(model)
	newProject(t, home)
	model.On("Review the last commit", realhost.Use("mcp__bedsit__complete", `{"outcome":"done","summary":"It looks right."}`))
	model.On("Fix the login",
		realhost.Use("bash", `{"command":"touch login.txt && git add . && git commit -qm login"}`),
		realhost.Use("bedsit_send", `{"to":"reviewer","kind":"task","text":"Review the last commit."}`),
		realhost.Use("bedsit_wait", `{}`),
		realhost.Use("bedsit_launch", `{"agents":[{"role":"helper"}]}`),
		realhost.Use("bedsit_complete", `{"outcome":"done","summary":"Fixed and reviewed."}`))
	says := func(want string, args ...string) {
		t.Helper()
		if got := home.Run(append([]string{"bedsit"}, args...)...); !strings.Contains(got, want) {
			t.Fatalf("bedsit %q said %q, want %q", args, got, want)
		}
	}

	// Three commands to the first reply.
	says("Claude Code: installed", "install")
	home.Terminal("bedsit", "as", "reviewer", "--", "claude").WaitFor(realhost.ClaudeReady)
	top := home.Terminal("bedsit", "top")
	top.WaitFor("› reviewer")
	says("It looks right.", "send", "reviewer", "--task", "--wait", "Review the last commit.")

	t.Cleanup(func() { runLate(t, home, "bedsit", "stop", "app-pi", "helper") })
	says("Fixed and reviewed.", "launch", "pi", "--new-worktree", "--branch", "fix-login", "--wait", "Fix the login redirect.")
	top.WaitFor("reviewer → app-pi done")
	top.WaitFor("└ helper")
	top.Type("go")
	top.WaitFor("Ctrl-b d")
	top.Press("C-b", "d")
	top.WaitFor("› app-pi")

	realhost.Eventually(t, "the end of every turn", func() bool { return !strings.Contains(home.Run("bedsit", "ls"), "busy") })
	says("Merged fix-login into main", "worktree", "merge", "fix-login")
	says("1 passed", "test")
	if got := home.Run("bedsit", "doctor"); strings.Contains(got, "fix:") {
		t.Errorf("doctor says:\n%s", got)
	}
	says("pi: uninstalled", "uninstall")
	says("not installed in Claude Code", "doctor")
}
