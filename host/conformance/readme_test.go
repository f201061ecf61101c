//go:build realhosts

package conformance

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// says runs bedsit, and wants part in its output.
func (s *stage) says(part string, args ...string) {
	s.t.Helper()
	wantIn(s.t, s.bedsit(args...), part)
}

// TestTheQuickStart follows the README on a clean home.
func TestTheQuickStart(t *testing.T) {
	onEveryHost(t, func(t *testing.T, r route) {
		s := newBareStage(t, r)
		s.model.On("Review the last commit.", r.complete("It looks right."))
		s.says(": installed", "install")
		reviewer := s.home.Terminal("bedsit", "as", "reviewer", "--", r.host)
		r.ready(reviewer)
		if r.can(adapter.Wake) {
			s.says("It looks right.", "send", "reviewer", "--task", "--wait", "Review the last commit.")
		} else { // its person starts the turn
			task := s.send("reviewer", "Review the last commit.", "--task")
			reviewer.Submit("Go on.")
			s.says("It looks right.", "wait", task.taskID)
		}
		s.home.Terminal("bedsit", "top").WaitFor("› reviewer")

		fix := func(request realhost.Request) realhost.Reply { // some hosts take only a whole path
			return r.write(filepath.Join(s.roleInfo("fixer").Cwd, "login.txt"))(request)
		}
		s.model.On("Fix the login redirect.", fix, r.complete("Fixed."))
		s.says("Fixed.", "launch", r.host, "--role", "fixer", "--new-worktree", "--branch", "fix-login", "--wait", "Fix the login redirect.")
		s.await("the end of the fixer's turn", func() bool { return s.roleInfo("fixer").State == frame.Idle })
		s.home.Run("sh", "-c", `cd "$0" && git add . && git commit --quiet --message=Login`, s.roleInfo("fixer").Cwd)
		s.says("Merged fix-login into main", "worktree", "merge", "fix-login")
		want(t, "the fix is in the project", exists(filepath.Join(s.home.Project, "login.txt")), true)

		wantCount(t, s.bedsit("doctor"), "fix:", 0)
		s.says(": uninstalled", "uninstall")
	})
}

func TestClaudeCodeHasCodexCheckItsWork(t *testing.T) {
	claude := only(t, "claude")
	codex := claude.beside("codex")
	writer, reviewer := claude.start(), codex.start()
	codex.model.On("Check this.", codex.complete("It is sound."))
	last := writer.turn(
		claude.use(frame.ToolSend, fields{"to": reviewer.role, "kind": string(frame.Task), "text": "Check this."}),
		claude.use(frame.ToolWait, fields{}))
	wantIn(t, last.Text(realhost.User, realhost.Tool), "It is sound.")
}

func TestPiLaunchesClaudeCodeIntoAWorktreeThenTestsAndMerges(t *testing.T) {
	pi := only(t, "pi")
	claude := pi.beside("claude")
	pi.addGoModule()
	pi.model.On("Add a greeting.",
		claude.write("hello.txt"), claude.shell("git add . && git commit --message=Greet"), claude.complete("Committed the greeting."))
	greeting := func(action string) realhost.Step {
		return pi.use(frame.ToolWorktree, fields{"action": action, "branch": "greeting"})
	}
	lead := pi.start()
	lead.turn(
		realhost.Use(pi.toolPrefix+frame.ToolLaunch, `{"agents":[{"host":"claude","role":"greeter","task":"Add a greeting.",
			"workspace":"new_worktree","branch":"greeting","runtime_mode":"auto"}]}`))
	pi.model.WaitFor("Committed the greeting.")
	pi.await("the end of the greeter's turn", func() bool { return pi.roleInfo("greeter").State == frame.Idle })
	lead.awaitIdle()
	results := lead.turn(
		greeting("merge"),
		greeting("rm"), // refused: the greeter is still in there
		pi.use(frame.ToolLaunch, fields{"stop": "greeter"}),
		greeting("rm"),
		pi.use(frame.ToolRunTests, fields{}),
	).Text(realhost.User, realhost.Tool)

	for _, part := range []string{"Committed the greeting.", "bedsit stop greeter", "1 passed"} {
		wantIn(t, results, part)
	}
	want(t, "the greeting is merged", exists(filepath.Join(pi.home.Project, "hello.txt")), true)
	want(t, "the branches", pi.home.Run("git", "branch"), "* main\n")
	wantCount(t, pi.home.Run("git", "worktree", "list"), "\n", 1)
}

// addGoModule commits a Go module with one passing test, and lends the home this machine's Go.
func (s *stage) addGoModule() {
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	rig.Must(s.t, err)
	root, cache, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	s.home.AddPath(filepath.Join(root, "bin"))
	s.home.Setenv("GOCACHE", cache)
	s.home.WriteFile(filepath.Join(s.home.Project, "go.mod"), "module app\n")
	s.home.WriteFile(filepath.Join(s.home.Project, "app_test.go"), "package app\n\nimport \"testing\"\n\nfunc TestApp(*testing.T) {}\n")
	s.home.Run("sh", "-c", "git add . && git commit --quiet --message=Module")
}
