//go:build realhosts

package realhost_test

import (
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func TestClaudeFollowsAScript(t *testing.T) {
	t.Parallel()
	model, home := realhost.NewModel(t), realhost.NewHome(t)
	home.AddClaude(model)
	model.On("greet", realhost.Use("Bash", `{"command":"echo hello there"}`), realhost.Say("Greeted."))
	term := home.Terminal("claude")
	term.WaitFor(realhost.ClaudeReady)
	term.Submit("greet")
	model.WaitFor("hello there")
	term.WaitFor("Greeted.")
}

func TestCodexFollowsAScript(t *testing.T) {
	t.Parallel()
	model, home := realhost.NewModel(t), realhost.NewHome(t)
	home.AddCodex(model)
	model.On("greet", realhost.Use("exec_command", `{"cmd":"echo hello there"}`), realhost.Say("Greeted."))
	term := home.Terminal("codex")
	term.WaitFor(realhost.CodexReady)
	term.Submit("greet")
	model.WaitFor("hello there")
	term.WaitFor("Greeted.")
}
