//go:build realhosts

package install_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// newHome has bedsit on its PATH in a folder whose name a shell would mangle.
func newHome(t *testing.T) *realhost.Home {
	home := realhost.NewHome(t)
	binary, err := rig.Binary()
	rig.Must(t, err)
	dir := filepath.Join(home.Dir, `it's "my" $bin <&> é`)
	rig.Must(t, os.Mkdir(dir, 0o700))
	rig.Must(t, os.Symlink(binary, filepath.Join(dir, "bedsit")))
	home.AddPath(dir)
	t.Cleanup(func() { runLate(t, home, "bedsit", "down") })
	return home
}

// runLate runs a command during clean-up, when the context of the home's own commands has ended.
func runLate(t *testing.T, home *realhost.Home, argv ...string) {
	cmd := exec.Command("/usr/bin/env", argv...)
	cmd.Env = home.Environ()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%q: %v: %s", argv, err, out)
	}
}

// diagnosis is doctor's first finding about a host.
func diagnosis(t *testing.T, home *realhost.Home, host string) string {
	out, _ := home.Command("bedsit", "doctor", "--json").Output() // a failing check fails it
	var findings []struct{ Check, Level, Text string }
	rig.Must(t, json.Unmarshal(out, &findings))
	for _, f := range findings {
		if f.Check == host {
			return f.Level + ": " + f.Text
		}
	}
	return ""
}

// onlyMailIsApproved runs a host with nobody to approve anything.
func onlyMailIsApproved(t *testing.T, home *realhost.Home, model *realhost.Model, argv ...string) {
	gated := [][2]string{{"run_tests", `{}`}, {"worktree", `{"action":"list"}`}, {"launch", `{"title":"x"}`}, {"interrupt", `{"role":"x"}`}}
	steps := []realhost.Step{realhost.Use("mcp__bedsit__send", `{"to":"operator","text":"mail works"}`)}
	for _, call := range gated {
		steps = append(steps, realhost.Use("mcp__bedsit__"+call[0], call[1]))
	}
	model.On("try them all", append(steps, realhost.Say("Tried."))...)
	home.WriteFile(filepath.Join(home.State, "config.toml"), "[approvals]\ntimeout = 0.2\n")
	home.Run(append(argv, "try them all")...)

	if log := home.Run("bedsit", "log"); !strings.Contains(log, "mail works") {
		t.Errorf("the note was not sent: %s", log)
	}
	const denial = "Nobody answered"
	requests := model.Requests()
	if results := requests[len(requests)-1].Text(realhost.Tool); strings.Count(results, denial) != len(gated) {
		t.Errorf("want %d times %q in:\n%s", len(gated), denial, results)
	}
}

func TestClaudeLoadsTheInstall(t *testing.T) {
	t.Parallel()
	model, home := realhost.NewModel(t), newHome(t)
	home.AddClaude(model)
	moved := filepath.Join(home.Dir, "elsewhere")
	home.Setenv("CLAUDE_CONFIG_DIR", moved)
	home.Run("bedsit", "install", "claude")
	onlyMailIsApproved(t, home, model, "claude", "--permission-mode", "manual", "-p")

	// Claude Code has saved its own state around our entry since.
	if got := diagnosis(t, home, "claude"); !strings.HasPrefix(got, "ok") {
		t.Errorf("doctor says %s", got)
	}
	home.Run("bedsit", "uninstall")
	if got := home.Run("claude", "mcp", "list"); !strings.Contains(got, "No MCP servers") {
		t.Errorf("after uninstall: %s", got)
	}
}

func TestDoctorFollowsCodexsTrust(t *testing.T) {
	t.Parallel()
	model, home := realhost.NewModel(t), newHome(t)
	home.AddCodex(model)
	// Trust is kept by the file's path and the hook's place in it, so vary both.
	link := filepath.Join(home.Dir, "linked")
	rig.Must(t, os.Symlink(".codex", link))
	home.Setenv("CODEX_HOME", link)
	home.WriteFile(".codex/hooks.json", `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"true"}]}]}}`)
	want := func(prefix string) {
		t.Helper()
		if got := diagnosis(t, home, "codex"); !strings.HasPrefix(got, prefix) {
			t.Fatalf("doctor says %s, want %s", got, prefix)
		}
	}
	home.Run("bedsit", "install", "codex")
	want("fail: Codex does not trust")
	home.Terminal("codex", "--no-daemon").TrustCodexHooks()
	want("ok")
	onlyMailIsApproved(t, home, model, "codex", "exec", "--skip-git-repo-check")

	// Installed from another path, the hooks need trust again, and doctor agrees with Codex on that.
	binary, err := rig.Binary()
	rig.Must(t, err)
	home.Run("PATH=/nowhere", binary, "install", "codex")
	want("fail: Codex does not trust")
	home.Terminal("codex", "--no-daemon").TrustCodexHooks()
	want("ok")
}

func TestInstallOffersTheAllowanceOnce(t *testing.T) {
	t.Parallel()
	for answer, allowed := range map[string]bool{"y": true, "": false} {
		home := newHome(t)
		term := home.Terminal("bedsit", "install", "pi")
		term.WaitFor("same project? [y/N]")
		term.Type(answer + "\n")
		realhost.Eventually(t, "the end of install", term.Exited)
		if got := home.Run("bedsit", "allow", "--json"); strings.Contains(got, `"every_project":true`) != allowed {
			t.Errorf("after %q: %s", answer, got)
		}

		again := home.Terminal("sh", "-c", "bedsit install omp; echo exit $?; cat")
		again.WaitFor("exit 0")
	}
}
