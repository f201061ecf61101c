package hook_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// A heldHook is a hook that may wait for the operator.
type heldHook struct {
	pid int
	out *bufio.Reader
}

// asks starts the hook of a permission prompt for a command. more are further members of the event, as JSON.
func (s *session) asks(command, more string) heldHook {
	s.T.Helper()
	e := s.event("PermissionRequest")
	e.Tool = "Bash"
	e.Input, _ = json.Marshal(map[string]string{"command": command, "description": "Harmless"})
	event, err := json.Marshal(e)
	rig.Must(s.T, err)
	in, out := s.spawn("/bin/sh", "-c", `echo $$; exec "$@"`, "sh", s.Binary, "hook", s.host)
	held := heldHook{out: bufio.NewReader(out)}
	_, err = fmt.Fscanln(held.out, &held.pid)
	rig.Must(s.T, err)
	fmt.Fprintf(in, "%s%s}", event[:len(event)-1], more)
	in.Close()
	return held
}

// said waits for the hook's end.
func (h heldHook) said() string {
	out, _ := io.ReadAll(h.out) // what came will do
	return string(out)
}

func (s *session) awaitQueue(length int) []frame.Approval {
	s.T.Helper()
	var queue frame.Approvals
	s.Eventually(fmt.Sprint(length, " approvals"), func() bool {
		return s.Ask(frame.OpApprovals, frame.ApprovalsQuery{}, &queue) == nil && len(queue.Approvals) == length
	})
	return queue.Approvals
}

func TestAnAnswerHoldsForTheOneCallThatWasShown(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	const suggested = `,"permission_suggestions":[{"type":"addRules","rules":[{"toolName":"Bash","ruleContent":"make *"}],"behavior":"allow","destination":"localSettings"}]`
	first := s.asks("make all", suggested)
	s.awaitQueue(1)
	second := s.asks("make clean", suggested+`,"agent_id":"child"`)
	queue := s.awaitQueue(2)
	want(t, "the text", queue[0].Text, "make all")
	wantIn(t, queue[1].Wants, "subagent")

	s.OK("deny", queue[1].ID, "Keep the build.")
	denial := second.said()
	wantIn(t, denial, `"behavior":"deny"`)
	wantIn(t, denial, "Keep the build.")
	want(t, "the state", s.Role(role).State, frame.Blocked)

	s.OK("approve", queue[0].ID, "--always")
	wantIn(t, first.said(), `{"behavior":"allow","updatedPermissions":[{"type":"addRules","rules":[{"toolName":"Bash","ruleContent":"make *"}],"behavior":"allow","destination":"session"}]}`)
	s.AwaitState(role, frame.Busy)

	plain := s.asks("make test", suggested)
	s.OK("approve", s.awaitQueue(1)[0].ID)
	wantIn(t, plain.said(), `{"behavior":"allow"}`)
}

func TestAQuestionIsWithdrawnWithItsPrompt(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*session, heldHook){
		"the tool has run":   func(s *session, _ heldHook) { s.on("PostToolBatch") },
		"the hook is killed": func(s *session, h heldHook) { rig.Must(s.T, syscall.Kill(h.pid, syscall.SIGKILL)) },
		"the host is killed": func(s *session, _ heldHook) { rig.Must(s.T, syscall.Kill(s.pid, syscall.SIGKILL)) },
		"a new session":      func(s *session, _ heldHook) { s.start("S2", "clear") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := inTurn(t, claude.Name)
			held := s.asks("make", "")
			s.awaitQueue(1)
			end(s, held)
			s.awaitQueue(0)
			want(t, "the hook's answer", held.said(), "")
		})
	}
}

func TestWithTheSidecarDownAPromptIsLeftToTheHost(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		s.OK("down")
		want(t, "the hook's answer", s.asks("make", "").said(), "")
	})
}

func TestWhatIsTooLongToShowCannotBeApproved(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	s.asks("echo "+strings.Repeat("x", frame.MaxText)+"; make clean", "")
	want(t, "only for the terminal", s.awaitQueue(1)[0].TerminalOnly, true)
}

func TestCodexHoldsItsHookOnlyForAPersonWithoutATerminal(t *testing.T) {
	t.Parallel()
	s, _ := newPuppet(rig.Serving(t), codex.Name, asWorker, "exec").start("S1", "startup")
	s.prompt("work")
	held := s.asks("make", "")
	s.OK("approve", s.awaitQueue(1)[0].ID, "--always")
	wantIn(t, held.said(), `{"behavior":"allow"}`)

	s.record(`{"type":"turn_context","payload":{"approvals_reviewer":"auto_review"}}`)
	want(t, "the answer when a model reviews", s.asks("make", "").said(), "")
	want(t, "the state", s.Role(role).State, frame.Busy)
}

func TestACallCountsAsApprovedOnlyIfTheHostAskedAboutThatCall(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	ran := filepath.Join(t.TempDir(), "ran")
	rig.Must(t, os.WriteFile(filepath.Join(s.Dir, ".bedsit.toml"), fmt.Appendf(nil, "[test]\ncommand = [\"touch\", %q]\n", ran), 0o600))
	uses := 0
	// announce runs the hooks that come before a call of run_tests, and returns the call's _meta.
	announce := func(args string, approved bool) string {
		uses++
		e := s.event("PreToolUse")
		e.Tool, e.Input, e.ToolUseID = "mcp__bedsit__run_tests", json.RawMessage(args), fmt.Sprint("test-", uses)
		s.hook(e)
		if approved {
			asked := s.asks("", fmt.Sprintf(`,"tool_name":%q,"tool_input":%s`, e.Tool, args))
			s.OK("approve", s.awaitQueue(1)[0].ID)
			asked.said()
		}
		return fmt.Sprintf(`{"claudecode/toolUseId":%q}`, e.ToolUseID)
	}
	s.serve()
	wantGated := func(meta string) {
		t.Helper()
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			s.try(s.Context(), frame.ToolRunTests, `{}`, meta)
		}()
		gate := s.awaitQueue(1)[0]
		want(t, "the kind", gate.Kind, frame.ApproveRun)
		s.OK("deny", gate.ID)
		<-ended
	}
	announce(`{}`, true) // and never made
	wantGated(announce(`{}`, false))
	wantGated(announce(`{"timeout":5}`, true))
	_, err := os.Stat(ran)
	want(t, "the tests have not run", os.IsNotExist(err), true)

	s.try(s.Context(), frame.ToolRunTests, `{}`, announce(`{ }`, true))
	_, err = os.Stat(ran)
	rig.Must(t, err)
}
