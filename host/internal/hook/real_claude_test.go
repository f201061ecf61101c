//go:build realhosts

package hook_test

import (
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func (w *world) claude(args ...string) *realhost.Terminal {
	w.t.Helper()
	term := w.home.Terminal(append([]string{"bedsit", "as", role, "--", "claude", "--allowedTools=Bash"}, args...)...)
	term.WaitFor(realhost.ClaudeReady)
	w.settle(role, term)
	return term
}

func TestRealClaudeGetsMailAndItsSubagentDoesNot(t *testing.T) {
	w := newWorld(t, claude.Name)
	term := w.claude()
	w.wake(role, term) // before any prompt
	w.mailInMidTurn(term, realhost.Use("Bash", `{"command":"echo ran; exit 3"}`))
	w.subagentIsRefused(term, realhost.Use("Agent",
		`{"description":"child","prompt":"child's job","subagent_type":"general-purpose","run_in_background":true}`))
	wantIn(t, w.turn(term, realhost.Use("Bash", `{"command":"printenv TMPDIR"}`)), w.Place.Home+"/scratch/")
	w.settle(role, term)

	// Escape runs no hook, and the mail must come all the same.
	w.model.On("think for ever", realhost.After(make(chan struct{}), realhost.Say("never")))
	term.Submit("think for ever")
	w.model.WaitFor("think for ever")
	term.Press("Escape")
	w.wake(role, term)
}

func TestRealClaudeReplacements(t *testing.T) {
	w := newWorld(t, claude.Name)
	term := w.claude()
	w.turn(term)
	first := w.Role(role)
	for i, command := range []string{"/clear", "/resume " + first.Session, "/branch"} {
		w.settle(role, term)
		before := w.Role(role)
		term.Submit(command)
		realhost.Eventually(t, "the claim to move at "+command, func() bool { return w.Role(role).Session != before.Session })
		want(t, "generation", w.Role(role).Generation, int64(i+2))
		w.wake(role, term)
		wantIn(t, w.turn(term, use(frame.ToolWho, `{}`)), "You are "+role)
	}
	w.settle(role, term)
	term.Submit("/compact")
	term.WaitFor("Compacted")
	after := w.wake(role, term).Text(realhost.User)
	want(t, "the old conversation is still there", strings.Contains(after, "prompt-1."), false)
	wantIn(t, after, `You are "`+role+`"`)
	want(t, "generation after compaction", w.Role(role).Generation, 4)
	want(t, "roles", len(w.roles()), 1)
}

func TestRealClaudeInTheBackgroundHasARoleOfItsOwn(t *testing.T) {
	w := newWorld(t, claude.Name)
	term := w.claude()
	w.turn(term)
	w.settle(role, term)
	w.model.On("in the fork", use(frame.ToolSend, `{"to":"operator","text":"hello from the fork"}`))
	term.Submit("/fork in the fork")
	fork := w.newRole(role)
	realhost.Eventually(t, "the fork's note", func() bool { return strings.Contains(w.OK("log", "--role", fork.Role), "hello from the fork") })
	w.wake(fork.Role, term)
	w.wake(role, term)

	term.Press("Left")
	term.WaitFor("describe a task for a new session")
	post(w.Rig, frame.SendArgs{Text: "for a parked terminal"})
	realhost.Eventually(t, "ls to show why", func() bool { return strings.Contains(w.Role(role).Attention, "background") })
	want(t, "roles", len(w.roles()), 2)
	term.Press("Enter")
	term.WaitFor("answer-1.")
	wantIn(t, w.turn(term, use(frame.ToolWho, `{}`)), "You are "+w.newRole(role, fork.Role).Role)
	want(t, "roles", len(w.roles()), 3)
}

func TestRealClaudeRefusals(t *testing.T) {
	w := newWorld(t, claude.Name)
	w.model.On("who are you", use(frame.ToolWho, `{}`))
	w.model.On("start another", realhost.Use("Bash", `{"command":"claude -p 'who are you' </dev/null"}`))
	w.home.Run("bedsit", "as", role, "--", "claude", "--allowedTools=Bash", "-p", "start another")
	w.model.WaitFor("nested:")
	w.home.Run("claude", "--settings", `{"disableAllHooks":true}`, "-p", "who are you")
	w.model.WaitFor("hooks are off")
	want(t, "roles", len(w.roles()), 1)
}

func TestRealClaudeCompletesATaskInPlanMode(t *testing.T) {
	w := newWorld(t, claude.Name)
	term := w.claude("--permission-mode", "plan")
	w.model.On("make a plan", use(frame.ToolComplete, `{"outcome":"done","summary":"the plan"}`))
	wantIn(t, w.OK("send", role, "--task", "--wait", "make a plan"), "the plan")
	w.settle(role, term)
	want(t, "modes", w.Role(role).Modes, frame.Narrowest())
}

func TestRealClaudeGetsTheResultOfALongWaitOnce(t *testing.T) {
	w := newWorld(t, claude.Name)
	// Claude Code moves a call to the background after this long, two minutes by default.
	w.home.Setenv("CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS", "200")
	term := w.claude()
	wantIn(t, w.turn(term, use(frame.ToolWait, `{}`)), "background")
	w.wake(role, term)
}

// With no settings, Claude Code starts in auto mode.
func TestRealFreshClaudeTakesTasksOnlyFromItsEquals(t *testing.T) {
	w := newWorld(t, claude.Name)
	w.home.WriteFile(".claude/settings.json", "{}")
	w.home.Run("bedsit", "install", claude.Name)
	w.claude()
	give := use(frame.ToolSend, `{"to":"`+role+`","kind":"task","text":"a first job"}`)
	w.model.On("hand it over", give)
	w.home.Run("claude", "--permission-mode", "manual", "-p", "hand it over")
	w.model.WaitFor(string(frame.RuntimeEscalationDenied))

	equal := w.home.Terminal("claude")
	equal.WaitFor(realhost.ClaudeReady)
	w.model.On("a first job", use(frame.ToolComplete, `{"outcome":"done","summary":"the first result"}`))
	w.turn(equal, give)
	w.model.WaitFor("the first result")
	want(t, "modes", w.Role(role).String(), "auto")
}
