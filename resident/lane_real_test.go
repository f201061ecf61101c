//go:build realhosts

package resident_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// pytestHome has bedsit and a committed pytest project, whose test passes unless the file "broken" exists.
func pytestHome(t *testing.T) *realhost.Home {
	t.Parallel()
	home, r := realhost.NewHome(t), rig.New(t)
	home.Setenv(socket.EnvHome, r.Place.Home)
	home.AddPath(filepath.Dir(r.Binary))
	home.WriteFile(home.Project+"/test_app.py", `import os, time
def test_app():
    while os.path.exists("hold"): time.sleep(0.02)
    assert not os.path.exists("broken"), "broken for " + os.environ["BEDSIT_ROLE"]
`)
	home.Run("git", "init", "--quiet")
	home.Run("git", "add", ".")
	home.Run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "Add a test")
	return home
}

func TestRealPiRunsTests(t *testing.T) {
	home, model := pytestHome(t), realhost.NewModel(t)
	home.AddPi(model)
	home.Run("bedsit", "install", "pi")
	model.On("break it", realhost.Use("bedsit_run_tests", `{}`), realhost.Use("bash", `{"command":"touch broken"}`),
		realhost.Use("bedsit_run_tests", `{"name":"app"}`), realhost.Use("bash", `{"command":"bedsit test"}`), realhost.Say("Done."))
	home.Run("bedsit", "as", "builder", "--", "pi", "-p", "break it")
	wantText(t, model.WaitFor("[persistent]").Text(realhost.Tool),
		"PASSED: 1 passed", "[new-failure] test_app (test_app.py:4)", "broken for builder")
}

func TestRealClaudeRunsTestsInTheWorktreeItEntered(t *testing.T) {
	home, model := pytestHome(t), realhost.NewModel(t)
	home.AddClaude(model)
	home.Run("bedsit", "install", "claude")
	const tool = "mcp__bedsit__run_tests"
	model.On("break it", realhost.Use(tool, `{}`), realhost.Use("EnterWorktree", `{"name":"side"}`),
		realhost.Use("Bash", `{"command":"touch broken"}`), realhost.Use(tool, `{}`), realhost.Say("Done."))
	home.Run("bedsit", "allow", "--run")
	home.Run("bedsit", "as", "builder", "--", "claude", "--allowedTools", tool+",EnterWorktree,Bash", "-p", "break it")
	wantText(t, model.WaitFor("[new-failure]").Text(realhost.Tool),
		"PASSED: 1 passed", "root: "+home.Project+" (", "root: "+home.Project+"/.claude/worktrees/side (", "broken for builder")
}

func TestTestProgressOnATerminal(t *testing.T) {
	home := pytestHome(t)
	home.WriteFile(home.Project+"/hold", "")
	first := home.Terminal("sh", "-c", "bedsit test; cat")
	first.WaitFor("running pytest for ")
	second := home.Terminal("sh", "-c", "bedsit test; cat")
	second.WaitFor("place 1 in line, held by operator")
	home.Run("rm", "hold")
	second.WaitFor("PASSED: 1 passed")
	if screen := second.Screen(); !strings.HasPrefix(screen, "PASSED") {
		t.Fatalf("the progress line is still there:\n%s", screen)
	}
}
