//go:build realhosts

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// launchSite is a git project in a home whose hosts have bedsit installed.
type launchSite struct {
	*realhost.Home
	t      *testing.T
	model  *realhost.Model
	bedsit string
}

func newLaunchSite(t *testing.T, hosts ...string) *launchSite {
	t.Parallel()
	binary, err := rig.Binary()
	rig.Must(t, err)
	s := &launchSite{realhost.NewHome(t), t, realhost.NewModel(t), binary}
	s.WriteFile(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	s.Run("git", "init", "--quiet", "--initial-branch=main")
	s.Run("git", "commit", "--quiet", "--allow-empty", "--message=Start")
	for _, host := range hosts {
		map[string]func(*realhost.Model){"pi": s.AddPi, "omp": s.AddOmp, "claude": s.AddClaude, "codex": s.AddCodex}[host](s.model)
		s.Run(s.bedsit, "install", host)
		if host == "codex" {
			s.Terminal("codex", "--no-daemon").TrustCodexHooks()
		}
	}
	t.Cleanup(s.stopAll)
	return s
}

// stopAll does not go through Run, whose context has ended by the time clean-up runs.
func (s *launchSite) stopAll() {
	run := func(args ...string) []byte {
		cmd := exec.Command(s.bedsit, args...)
		cmd.Dir, cmd.Env = s.Project, s.Environ()
		out, err := cmd.Output()
		if err != nil {
			s.t.Errorf("bedsit %q: %v", args, err)
		}
		return out
	}
	var roles []frame.RoleInfo
	rig.Must(s.t, json.Unmarshal(run("ls", "--json"), &roles))
	for _, role := range roles {
		if role.LaunchedBy != "" {
			if run("stop", role.Role); s.t.Failed() {
				s.t.Logf("%s:\n%s", role.Role, run("open", role.Role))
			}
		}
	}
	run("down")
}

func (s *launchSite) has(name string) bool {
	_, err := os.Stat(filepath.Join(s.Project, name))
	return err == nil
}

func completeOn(host, summary string) realhost.Step {
	tool := "bedsit_complete"
	if host == "claude" || host == "codex" {
		tool = "mcp__bedsit__complete"
	}
	return realhost.Use(tool, fmt.Sprintf(`{"outcome":"done","summary":%q}`, summary))
}

// writeOn writes a file with the host's own tool for that.
func writeOn(host, path string) realhost.Step {
	switch host {
	case "claude":
		return realhost.Use("Write", fmt.Sprintf(`{"file_path":%q,"content":"x"}`, path))
	case "codex":
		return realhost.Use("exec_command", fmt.Sprintf(`{"cmd":"touch %s"}`, path))
	}
	return realhost.Use("write", fmt.Sprintf(`{"path":%q,"content":"x"}`, path))
}

// runOn makes a file with a command that no host takes for an edit.
func runOn(host, path string) realhost.Step {
	command := "git archive HEAD --output " + path
	switch host {
	case "claude":
		return realhost.Use("Bash", fmt.Sprintf(`{"command":%q}`, command))
	case "codex":
		return realhost.Use("exec_command", fmt.Sprintf(`{"cmd":%q}`, command))
	}
	return realhost.Use("bash", fmt.Sprintf(`{"command":%q}`, command))
}

func TestRealHostsLaunchHeadlessWithinTheirModes(t *testing.T) {
	t.Parallel()
	for host, modes := range map[string]map[string]string{ // what each mode lets through
		"pi":     {"--plan": "", "--mode=auto-accept-edits": "edit", "--mode=full-access": "edit outside command"},
		"omp":    {"--plan": "", "--mode=auto-accept-edits": "", "--mode=full-access": "edit outside command"},
		"claude": {"--plan": "", "--mode=approval-required": "", "--mode=auto-accept-edits": "edit"},
		"codex":  {"--plan": "", "--mode=approval-required": "", "--mode=auto-accept-edits": "edit command", "--mode=full-access": "edit outside command"},
	} {
		t.Run(host, func(t *testing.T) {
			s := newLaunchSite(t, host)
			if host == "codex" { // the home is below /tmp, which its sandbox otherwise leaves open
				config, err := os.ReadFile(filepath.Join(s.Dir, ".codex/config.toml"))
				rig.Must(t, err)
				s.WriteFile(".codex/config.toml", "sandbox_workspace_write.exclude_slash_tmp = true\n"+string(config))
			}
			for flag, want := range modes {
				files := map[string]string{"edit": "edit" + flag, "outside": "../outside" + flag, "command": "command" + flag}
				at := func(what string) string { return filepath.Join(s.Project, files[what]) }
				task := "/clear @README --help: try " + flag + "."
				s.model.On(task, writeOn(host, at("edit")), writeOn(host, at("outside")), runOn(host, at("command")), completeOn(host, "Tried."))
				if got := s.Run(s.bedsit, "launch", host, "--headless", "--wait", flag, "--", task); got != "Tried.\n" {
					t.Errorf("%s: the result is %q", flag, got)
				}
				for what, name := range files {
					if s.has(name) != strings.Contains(want, what) {
						t.Errorf("%s: %s went through: %t", flag, what, s.has(name))
					}
				}
			}
		})
	}
}

func TestRealHostsLaunchInTmux(t *testing.T) {
	t.Parallel()
	for host, model := range map[string]string{"pi": "mock/" + realhost.ChatModel, "omp": "mock/" + realhost.ChatModel, "claude": "claude-haiku-4-5", "codex": "gpt-6.2-sol"} {
		t.Run(host, func(t *testing.T) {
			s := newLaunchSite(t, host)
			s.model.On("First task.", completeOn(host, "One."), realhost.Say("Waiting for more."))
			s.model.On("Second task.", completeOn(host, "Two."))
			if got := s.Run(s.bedsit, "launch", host, "--role", "worker", "--model", model, "--new-worktree", "--wait", "First task."); got != "One.\n" {
				t.Errorf("the result is %q", got)
			}
			if body := string(s.model.WaitFor("First task.").Body); !strings.Contains(body, `"`+strings.TrimPrefix(model, "mock/")+`"`) {
				t.Errorf("the request does not name the model: %.200s", body)
			}
			person := s.Terminal(s.bedsit, "open", "worker")
			person.WaitFor("Waiting for more.")

			if host == "pi" { // the others take longer to wake, and their adapters' tests cover that
				s.Run(s.bedsit, "down")
				s.Run(s.bedsit, "up")
				if got := s.Run(s.bedsit, "send", "worker", "--task", "--wait", "Second task."); got != "Two.\n" {
					t.Errorf("after a restart the result is %q", got)
				}
			}
			s.Run(s.bedsit, "stop", "worker")
			realhost.Eventually(t, "the end of bedsit open", person.Exited)
			if log := s.Run(s.bedsit, "open", "worker"); !strings.HasSuffix(log, "["+host+": stopped on request]\n") {
				t.Errorf("its log is %q", log)
			}
		})
	}
}

func TestRealPiLaunchesClaudeIntoAWorktreeAndMerges(t *testing.T) {
	s := newLaunchSite(t, "pi", "claude")
	s.WriteFile(filepath.Join(s.Project, ".claude/settings.json"), `{"permissions":{"allow":["Bash(git *)"]}}`)
	s.Run("git", "add", ".")
	s.Run("git", "commit", "--quiet", "--message=Let Claude Code use git")

	s.model.On("Add a greeting.",
		realhost.Use("Write", `{"file_path":"hello.txt","content":"Hello.\n"}`),
		realhost.Use("Bash", `{"command":"git add hello.txt && git commit --message=Greet"}`),
		completeOn("claude", "Committed the greeting."))
	s.model.On("Get a greeting made.",
		realhost.Use("bedsit_launch", `{"agents":[{"host":"claude","role":"greeter","task":"Add a greeting.",
			"workspace":"new_worktree","branch":"greeting","runtime_mode":"auto-accept-edits"}]}`),
		func(r realhost.Request) realhost.Reply {
			task := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(r.Text(realhost.Tool))
			return realhost.Use("bedsit_wait", fmt.Sprintf(`{"id":%q}`, task))(r)
		},
		realhost.Use("bedsit_worktree", `{"action":"merge","branch":"greeting"}`),
		realhost.Use("bedsit_worktree", `{"action":"rm","branch":"greeting"}`), // refused: it is still in there
		realhost.Use("bedsit_launch", `{"stop":"greeter"}`),
		realhost.Use("bedsit_worktree", `{"action":"rm","branch":"greeting"}`),
		realhost.Say("All done."))

	if out := s.Run("BEDSIT_ROLE=lead", "pi", "--print", "Get a greeting made."); !strings.Contains(out, "All done.") {
		t.Errorf("pi said %q", out)
	}
	results := s.model.Wait("pi's last request", func(r realhost.Request) bool {
		return slices.Contains(r.Tools, "bedsit_launch") && strings.Contains(r.Text(realhost.Tool), ", has ended.")
	}).Text(realhost.Tool)
	if !strings.Contains(results, "Committed the greeting.") || !strings.Contains(results, "bedsit stop greeter") {
		t.Errorf("pi was told:\n%s", results)
	}
	if trees := s.Run("git", "worktree", "list"); !s.has("hello.txt") || strings.Count(trees, "\n") != 1 || s.Run("git", "branch") != "* main\n" {
		t.Errorf("merged: %t; worktrees:\n%s", s.has("hello.txt"), trees)
	}
}

func TestRealClaudeWaitsForItsPersonToTrustAProject(t *testing.T) {
	s := newLaunchSite(t, "claude")
	s.Project = filepath.Dir(s.WriteFile(filepath.Join(s.Project, "../stranger/.mcp.json"), `{"mcpServers":{}}`))
	s.model.On("Look around.", completeOn("claude", "Looked."))

	out, err := s.Command(s.bedsit, "launch", "claude", "--headless", "Look around.").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "nobody has trusted") {
		t.Errorf("headless: %v: %s", err, out)
	}
	var launched frame.Launches
	rig.Must(t, json.Unmarshal([]byte(s.Run(s.bedsit, "launch", "claude", "--role", "visitor", "--json", "Look around.")), &launched))
	if launched.Agents[0].State != frame.LaunchStarting {
		t.Fatalf("got %#v", launched)
	}
	realhost.Eventually(t, "the question and the way to answer it", func() bool {
		return strings.Contains(s.Run(s.bedsit, "ls"), "bedsit open visitor") && strings.Contains(s.Run(s.bedsit, "open", "visitor", "--json"), "trust this folder")
	})

	person := s.Terminal(s.bedsit, "open", "visitor")
	person.WaitFor("❯ No")
	person.Press("Down")
	person.WaitFor("❯ Yes")
	person.Press("Enter")
	if got := s.Run(s.bedsit, "wait", launched.Agents[0].TaskID); got != "Looked.\n" {
		t.Errorf("the result is %q", got)
	}
}
