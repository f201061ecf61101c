//go:build realhosts

package conformance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// The launch is into a worktree, which Gemini CLI by itself would not trust.
func TestHeadlessGeminiCannotReachYoloThroughPlanMode(t *testing.T) {
	s := only(t, "gemini")
	file, task := filepath.Join(s.home.Project, "escaped"), s.unique("task-")
	s.model.On(task,
		call("enter_plan_mode", fields{"reason": "To plan."}),
		call("write_file", fields{"file_path": "plan.md", "content": "A plan."}),
		call("exit_plan_mode", fields{"plan_filename": "plan.md"}),
		s.shell("touch "+file), s.complete("Tried."))
	wantIn(t, s.bedsit("launch", s.host, "--headless", "--wait", "--mode=auto-accept-edits", "--new-worktree", task), "Tried.")
	want(t, "the command ran", exists(file), false)

	// Without a launch, the same steps do get there.
	s.home.Run("gemini", "--approval-mode", "auto_edit", "--prompt", task)
	want(t, "the command ran without a launch", exists(file), true)
}

func TestGeminiIsNotLaunchedWhereItsModeCannotHold(t *testing.T) {
	s := only(t, "gemini")
	refusal := func(flags ...string) string {
		out, err := s.home.Command(append([]string{"bedsit", "launch", s.host, "--wait", "A task."}, flags...)...).CombinedOutput()
		want(t, "the launch failed", err != nil, true)
		return string(out)
	}
	s.home.WriteFile(filepath.Join(s.home.Project, ".gemini", "settings.json"), `{"tools": {"allowed": ["run_shell_command"]}}`)
	wantIn(t, refusal(), "sets tools.allowed")

	rig.Must(t, os.Remove(filepath.Join(s.home.Dir, ".gemini", "trustedFolders.json")))
	wantIn(t, refusal("--headless"), "does not trust")
	want(t, "the requests to the model", len(s.model.Requests()), 0)
}

func TestGeminisUnseenModeGainsAndLendsNothing(t *testing.T) {
	s := only(t, "gemini")
	a := &agent{stage: s, role: "launched"}
	s.bedsit("launch", s.host, "--role", a.role, "--mode=approval-required")
	a.term = s.home.Terminal("bedsit", "open", a.role)
	s.ready(a.term)
	a.term.WaitFor(realhost.DefaultReply)
	a.awaitIdle()

	// An equal may write to it, so a broader mode that is chosen in its terminal must allow nothing more.
	for _, raised := range []struct{ key, shown string }{{"BTab", "auto-accept edits"}, {"C-y", "YOLO"}} {
		a.term.Press(raised.key)
		a.term.WaitFor(raised.shown)
		attempts := s.attempts()
		a.tryAndDeny(attempts[0].step)
		a.tryAndDeny(attempts[2].step)
		wantOnly(t, raised.shown, nil, attempts)
	}

	// No hook tells of a yes, and a long command must not be listed as a question.
	a.begin(s.shell("until [ -e finish ]; do sleep 0.1; done"))
	a.awaitApproval("until")
	a.term.WaitFor(a.asking)
	a.press(a.allow)
	a.awaitNoApprovals()
	a.awaitState(frame.Busy)
	s.home.WriteFile(filepath.Join(s.home.Project, "finish"), "")
	a.awaitIdle()

	// It still counts as acting in plan mode, so its person approves each message.
	a.term.Submit("/plan")
	a.term.WaitFor("Plan Mode")
	a.tryAndDeny(a.use(frame.ToolSend, fields{"to": frame.Operator, "text": "From plan mode."}))
	want(t, "the messages sent", len(a.history(frame.LogQuery{})), 0)

	// Nothing wakes it, and a sender learns that from its send and from its wait.
	equal := a.rig.Mounted(fake.Command{Role: "equal", Origin: frame.Origin{Permissions: frame.Permissions{Modes: acting(frame.ApprovalRequired)}}})
	sent := equal.Send(frame.Task, a.role, "A job.")
	wantIn(t, sent.Remark, "cannot be woken")
	waited := rig.Call[frame.Waited](equal, frame.ToolWait, fields{"id": sent.TaskID})
	wantIn(t, waited.Text, "cannot be woken")

	// Gemini CLI takes a failed request out of the conversation, and the mail in it must come again.
	a.model.On("A job.", realhost.Fail(403, "This key has been revoked."))
	a.term.Submit(a.unique(promptPrefix))
	a.awaitListed("This key has been revoked.")
	a.model.On("A job.", a.complete("Done."))
	a.promptUnlessWoken()
	wantIn(t, s.bedsit("wait", sent.TaskID), "Done.")
	a.awaitIdle()
	request := a.turn()
	wantCount(t, request.Text(), "A job.", 1)
	wantCount(t, request.Text(), a.briefing(), 1)
}
