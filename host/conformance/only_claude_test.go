//go:build realhosts

package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestClaudeCodeInTheBackgroundHasARoleOfItsOwn(t *testing.T) {
	a := only(t, "claude").start()
	a.turn()
	a.model.On("in the fork", a.use(frame.ToolSend, fields{"to": frame.Operator, "text": "hello from the fork"}))
	a.term.Submit("/fork in the fork")
	fork := &agent{stage: a.stage, term: a.term, role: a.newRole([]string{a.role})}
	a.await("the fork's note", func() bool { return strings.Contains(a.bedsit("log", "--role", fork.role), "hello from the fork") })
	fork.awaitIdle()
	fork.receive(fork.note())
	a.wakeInTerminal()

	// The left arrow moves the conversation to another process.
	a.term.Press("Left")
	a.term.WaitFor("describe a task for a new session")
	a.note()
	a.await("ls to show why", func() bool { return strings.Contains(a.info().Attention, "background") })
	want(t, "the roles", len(a.roleNames()), 2)
	a.term.Press("Enter")
	a.term.WaitFor(a.lastAnswer)
	who := a.prompt(a.use(frame.ToolWho, fields{})).News().Text(realhost.Tool)
	wantIn(t, who, "You are "+a.newRole([]string{a.role, fork.role}))
}

func TestClaudeCodeWithoutHooksIsRefused(t *testing.T) {
	s := only(t, "claude")
	s.model.On("who are you", s.use(frame.ToolWho, fields{}))
	s.home.Run("claude", "--settings", `{"disableAllHooks":true}`, "--print", "who are you")
	wantIn(t, s.resultAfter("who are you"), "hooks are off")
	want(t, "the roles", len(s.roleNames()), 0)
}

func TestClaudeCodeWorksWithItsOptionalWrappers(t *testing.T) {
	s := only(t, "claude")
	// It does not exec, so it stays between the host and what the host runs.
	wrapper := s.home.WriteFile("wrapper", "#!/bin/sh\nsh -c \"$1\"\nexit $?\n")
	rig.Must(t, os.Chmod(wrapper, 0o700))
	s.home.Setenv("CLAUDE_CODE_SHELL_PREFIX", wrapper)
	// This keeps the path of its inbox from MCP servers.
	s.home.Setenv("CLAUDE_CODE_MCP_ALLOWLIST_ENV", "1")
	a := s.start()
	a.wakeInTerminal()
	a.wantResident()
}

func TestTestsThatClaudeCodeRunsGetItsSettingsEnvironment(t *testing.T) {
	s := only(t, "claude")
	seen := filepath.Join(s.home.Dir, "seen")
	s.home.WriteFile(filepath.Join(s.home.Project, ".bedsit.toml"), fmt.Sprintf("[test]\ncommand = [\"sh\", \"-c\", \"env > %s\"]\n", seen))
	s.bedsit("allow", "--run")
	a := s.start("--settings", `{"env":{"FROM_SETTINGS":"yes"}}`)
	wantIn(t, a.turn(a.use(frame.ToolRunTests, fields{})).News().Text(realhost.Tool), "PASSED")
	wantIn(t, s.home.Run("cat", seen), "FROM_SETTINGS=yes")
}

// Its plan mode runs only the tools that are marked read-only.
func TestClaudeCodeCompletesATaskInPlanMode(t *testing.T) {
	a := only(t, "claude").start("--permission-mode", "plan")
	a.model.On("Make a plan.", a.complete("The plan."))
	a.says("The plan.", "send", a.role, "--task", "--wait", "Make a plan.")
}

// No hook tells its mode before the first prompt.
func TestAFreshClaudeCodeTakesTasksOnlyFromItsEquals(t *testing.T) {
	s := only(t, "claude")
	fresh := s.start()
	give := s.use(frame.ToolSend, fields{"to": fresh.role, "kind": string(frame.Task), "text": "A first job."})
	s.model.On("hand it over", give)
	s.home.Run("claude", "--permission-mode", "manual", "--print", "hand it over")
	wantIn(t, s.resultAfter("hand it over"), string(frame.RuntimeEscalationDenied))

	s.model.On("A first job.", s.complete("The first result."))
	s.start().turn(give)
	s.model.WaitFor("The first result.")
}

func TestALaunchedClaudeCodeWaitsForItsPersonToTrustTheProject(t *testing.T) {
	s := only(t, "claude")
	s.home.Project = filepath.Dir(s.home.WriteFile(filepath.Join(s.home.Project, "../stranger/.mcp.json"), `{"mcpServers":{}}`))
	s.model.On("Look around.", s.complete("Looked."))

	out, err := s.home.Command("bedsit", "launch", "claude", "--headless", "Look around.").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "nobody has trusted") {
		t.Errorf("headless: %v: %s", err, out)
	}
	var launched frame.Launches
	rig.Must(t, json.Unmarshal([]byte(s.bedsit("launch", "claude", "--role", "visitor", "--json", "Look around.")), &launched))
	want(t, "the state", launched.Agents[0].State, frame.LaunchStarting)
	s.await("the question and the way to answer it", func() bool {
		return strings.Contains(s.bedsit("ls"), "bedsit open visitor") && strings.Contains(s.bedsit("open", "visitor", "--json"), "trust this folder")
	})

	person := s.home.Terminal("bedsit", "open", "visitor")
	person.WaitFor("❯ No")
	person.Press("Down")
	person.WaitFor("❯ Yes")
	person.Press("Enter")
	want(t, "the result", s.bedsit("wait", launched.Agents[0].TaskID), "Looked.\n")
}

func TestClaudeCodeSendsInPlanModeUnlessARuleSaysToAsk(t *testing.T) {
	s := only(t, "claude")
	sends := s.use(frame.ToolSend, fields{"to": frame.Operator, "text": "Which database?"})
	s.start("--permission-mode", "plan").turn(sends)
	want(t, "the messages", len(s.history(frame.LogQuery{})), 1)

	s.start("--permission-mode", "plan", "--settings", `{"permissions":{"ask":["mcp__bedsit"]}}`).begin(sends)
	want(t, "the kind", s.awaitApproval("Which database?").Kind, "tool")
}
