package resident_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

func editing(role string) fake.Command {
	return withModes(role, frame.Modes{Runtime: frame.AutoAcceptEdits})
}

// putToOperator asks as a host does at its permission prompt, and returns the means to get the answer.
func putToOperator(r *rig.Rig, a *rig.Agent, ask frame.Ask) func() (frame.Answer, error) {
	var answer frame.Answer
	ended := make(chan error, 1)
	go func() { ended <- a.Request(r.Context(), frame.OpAsk, ask, &answer) }()
	return func() (frame.Answer, error) {
		err := <-ended
		return answer, err
	}
}

func wantAnswer(t *testing.T, get func() (frame.Answer, error), want frame.Answer) {
	t.Helper()
	answer, err := get()
	rig.Must(t, err)
	wantEqual(t, "the answer", answer, want)
}

func awaitApprovals(r *rig.Rig, count int) (list []frame.Approval) {
	r.T.Helper()
	r.Eventually(fmt.Sprint(count, " approvals are open"), func() bool {
		list = nil
		rig.Must(r.T, json.Unmarshal([]byte(r.OK("approvals", "--json")), &list))
		return len(list) == count
	})
	return list
}

func TestOnlyTheOperatorAnswersAndOnlyTheCallShown(t *testing.T) {
	r := serving(t)
	worker, other := r.Resident("worker"), r.Resident("other")
	command := "echo \x1b[2J\r\u202efine\n12345678  Jan 1 00:00:00  other wants " + strings.Repeat("x", 5000) + "END"
	first := putToOperator(r, worker, frame.Ask{Key: "1", Tool: "Bash", Text: command, Always: "Bash(echo *)"})
	shown := awaitApprovals(r, 1)[0]
	wantEqual(t, "the text", shown.Text, command)
	wantEqual(t, "the state", r.Role("worker").State, frame.Blocked)
	wantText(t, other.Send(frame.Note, "worker", "hello").Remark, "needs approval "+frame.ShortID(shown.ID), "echo")
	listing := r.OK("approvals")
	wantText(t, listing, `echo \x1b[2J\r\u202efine`, "│ 12345678", "END", "Bash(echo *)")
	wantEqual(t, "control characters", strings.ContainsAny(listing+r.OK("ls"), "\x1b\r\u202e"), false)

	yes := frame.Decision{ID: shown.ID, Answer: frame.Answer{Allow: true}}
	wantRefusal(t, worker.Request(r.Context(), frame.OpDecide, yes, nil), frame.NotAdmin)
	wantText(t, other.Shell("approve", "worker").Stderr, "forbidden")
	wantText(t, other.Shell("allow", "--run").Stderr, "forbidden")
	rig.Must(t, worker.Request(r.Context(), frame.OpConfirmed, frame.Confirmed{Key: shown.ID, Answer: &yes.Answer}, nil))

	second := putToOperator(r, worker, frame.Ask{Key: "2", Tool: "Bash", Text: command})
	awaitApprovals(r, 2)
	wantText(t, r.Run("approve", "worker").Stderr, "ambiguous")
	r.OK("approve", frame.ShortID(shown.ID), "--always")
	wantAnswer(t, first, frame.Answer{Allow: true, Always: true})
	wantText(t, r.Run("approve", shown.ID).Stderr, "no approval is open")
	r.OK("deny", "worker", "not", "twice")
	wantAnswer(t, second, frame.Answer{Reason: "not twice"})
	wantEqual(t, "the state", r.Role("worker").State, frame.Idle)
}

func TestApprovalsAreListedWholeHoweverLong(t *testing.T) {
	r := serving(t)
	worker := r.Resident("worker")
	for i := range 3 {
		putToOperator(r, worker, frame.Ask{Key: fmt.Sprint(i), Tool: "Write", Text: strings.Repeat("\x01", frame.MaxText), TerminalOnly: true})
	}
	for _, approval := range awaitApprovals(r, 3) {
		wantEqual(t, "the length", len(approval.Text), frame.MaxText)
		wantText(t, r.Run("approve", approval.ID).Stderr, "answer it in worker's terminal")
	}
	worker.Kill()
	awaitApprovals(r, 0)
}

func TestSilenceIsANoForAHeadlessAgent(t *testing.T) {
	r := serving(t)
	rig.Must(t, os.WriteFile(r.Place.Config(), []byte("approvals.timeout = 0.05"), 0o600))
	worker := r.Resident("worker")
	inTerminal := putToOperator(r, worker, frame.Ask{Key: "1", Tool: "Bash", Text: "make"})
	awaitApprovals(r, 1)
	wantAnswer(t, putToOperator(r, worker, frame.Ask{Key: "2", Tool: "Bash", Text: "make", Headless: true}), frame.Answer{Reason: "Nobody answered within 50ms."})
	r.OK("approve", "worker")
	wantAnswer(t, inTerminal, frame.Answer{Allow: true})
}

func TestAnApprovalSurvivesACrashAndAnswersNoOtherCall(t *testing.T) {
	r := serving(t)
	worker, ask := r.Resident("worker"), frame.Ask{Key: "1", Tool: "Bash", Text: "make"}
	lost := putToOperator(r, worker, ask)
	before := awaitApprovals(r, 1)[0]
	r.Crash()
	if answer, err := lost(); err == nil {
		t.Fatalf("a crash answered %+v", answer)
	}
	wantEqual(t, "the approval", awaitApprovals(r, 1)[0], before)
	r.OK("approve", "worker")
	r.AwaitState("worker", frame.Idle)

	changed := putToOperator(r, worker, frame.Ask{Key: "1", Tool: "Bash", Text: "make clean"})
	wantEqual(t, "the new question", awaitApprovals(r, 1)[0].Text, "make clean")
	wantAnswer(t, putToOperator(r, worker, ask), frame.Answer{Allow: true})
	putToOperator(r, worker, ask)
	awaitApprovals(r, 2)

	worker.Replace(fake.DoSwitch, "next", frame.New)
	_, err := changed()
	wantRefusal(t, err, frame.NotResident)
	awaitApprovals(r, 0)
}

func TestAYesLetsOneRefusedMessageThrough(t *testing.T) {
	r := serving(t)
	broad, narrow := r.Resident("broad"), r.Mounted(editing("narrow"))
	for range 2 {
		wantRefusal(t, trySend(narrow, frame.Task, "broad", "deploy"), frame.RuntimeEscalationDenied, "bedsit approve")
	}
	wantEqual(t, "the kind", awaitApprovals(r, 1)[0].Kind, frame.ApproveWrite)
	r.Crash()
	r.AwaitState("narrow", frame.Idle)
	r.OK("approve", "narrow")
	wantText(t, narrow.Mail().Text, "approved your message to broad")
	wantRefusal(t, trySend(narrow, frame.Task, "broad", "deploy, and more"), frame.RuntimeEscalationDenied)
	r.OK("deny", "narrow", "too much")
	wantText(t, narrow.Mail().Text, "denied", "too much")
	narrow.Send(frame.Task, "broad", "deploy")
	wantText(t, broad.Mail().Text, "deploy")

	wantRefusal(t, trySend(narrow, frame.Task, "broad", "deploy"), frame.RuntimeEscalationDenied)
	wantRefusal(t, trySend(narrow, frame.Note, "broad", "one more thing"), frame.RuntimeEscalationDenied)
	r.OK("approve", awaitApprovals(r, 2)[0].ID, "--always")
	awaitApprovals(r, 0)
	narrow.Send(frame.Note, "broad", "anything")
	r.OK("allow", "narrow", "broad", "--revoke")
	wantRefusal(t, trySend(narrow, frame.Note, "broad", "one more thing"), frame.RuntimeEscalationDenied)

	broad.Kill()
	r.AwaitState("broad", frame.Offline)
	r.OK("cancel", "--role", "broad")
	r.OK("rm", "broad")
	awaitApprovals(r, 0)
}

func TestAYesInTheSendersTerminalLetsThatCallThrough(t *testing.T) {
	r := serving(t)
	broad := r.Resident("broad")
	w := dialWire(t, r)
	w.ok(`{"id":1,"op":"hello","args":{"protocol":1,"capabilities":["confirm"],"mount":{"role":"narrow","session":"s"},"origin":{"runtime_mode":"auto"}}}`)
	send := func(text, answer string) (string, error) {
		w.say(`{"id":2,"op":"call","args":{"tool":"send","args":{"to":"broad","text":"` + text + `"}}}`)
		var confirm frame.Confirm
		for confirm.Key == "" {
			m := w.hear()
			if m.Op == frame.OpConfirm {
				rig.Must(t, frame.JSON.Unmarshal(m.Args, &confirm))
			}
		}
		wantText(t, confirm.Text, "narrow wants to send a note to broad", text)
		return w.ask(`{"op":"confirmed","args":{"key":"` + confirm.Key + `","answer":` + answer + `}}`)
	}
	_, err := send("first", `{"allow":false}`)
	wantRefusal(t, err, frame.RuntimeEscalationDenied, "denied this message")
	_, err = send("second", `null`)
	wantRefusal(t, err, frame.RuntimeEscalationDenied, "bedsit approve")
	wantEqual(t, "the open question", awaitApprovals(r, 1)[0].Text, "second")
	_, err = send("third", `{"allow":true}`)
	rig.Must(t, err)
	wantText(t, broad.Mail().Text, "third")
	_, err = send("third", `{"allow":true,"always":true}`)
	rig.Must(t, err)
	awaitApprovals(r, 0)
	w.ok(`{"id":3,"op":"call","args":{"tool":"send","args":{"to":"broad","text":"unasked"}}}`)
}

func TestAnAgentThatOnlyEditsRunsNothingUnasked(t *testing.T) {
	r := newLaneRig(t, `echo "$BEDSIT_ROLE" >>ran`)
	r.JSON = true
	editor := r.Mounted(editing("editor"))
	result := startTests(editor)
	wantText(t, awaitApprovals(r.Rig, 1)[0].Text, "test.sh")
	r.OK("deny", "editor", "not now")
	wantText(t, <-result, "forbidden", "not now")

	fromShell := make(chan fake.Ran)
	go func() { fromShell <- editor.Shell("test") }()
	wantEqual(t, "the kind", awaitApprovals(r.Rig, 1)[0].Kind, frame.ApproveRun)
	wantEqual(t, "the runs", r.read("ran"), "")
	r.OK("approve", "editor")
	wantEqual(t, "the exit code", (<-fromShell).Code, 0)

	approved := frame.Call{Tool: frame.ToolRunTests, Args: frame.Raw("{}"), Env: r.Command().Env, Approved: true}
	rig.Must(t, editor.Request(r.Context(), frame.OpCall, approved, nil))

	result = startTests(editor)
	awaitApprovals(r.Rig, 1)
	r.OK("approve", "editor", "--always")
	wantTestResult(t, result, "PASSED")
	r.Crash()
	r.AwaitState("editor", frame.Idle)
	wantTestResult(t, startTests(editor), "PASSED")

	r.OK("allow", "--run", "--revoke")
	result = startTests(editor)
	awaitApprovals(r.Rig, 1)
	editor.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Modes{Interaction: frame.Plan}}})
	r.OK("allow", "--run")
	wantText(t, <-result, "plan or read-only")
}

func TestTheRunAllowanceCoversOneRepositoryAndItsWorktrees(t *testing.T) {
	r := newLaneRig(t, "true")
	r.commit()
	elsewhere := t.TempDir()
	linked, forged, nested := filepath.Join(elsewhere, "linked"), filepath.Join(elsewhere, "forged"), filepath.Join(r.Dir, "nested")
	gittest.Run(t, r.Dir, "worktree", "add", "--quiet", linked)
	gittest.Run(t, r.Dir, "init", "--quiet", nested)
	link, err := os.ReadFile(filepath.Join(linked, ".git"))
	rig.Must(t, err)
	rig.Must(t, os.Mkdir(forged, 0o700))
	rig.Must(t, os.WriteFile(filepath.Join(forged, ".git"), link, 0o600))
	rig.Must(t, os.Mkdir(filepath.Join(linked, "new"), 0o700))

	r.OK("allow", "--run")
	for dir, covered := range map[string]bool{linked: true, filepath.Join(linked, "new"): true, forged: false, nested: false} {
		var list frame.RunAllowances
		rig.Must(t, r.Ask(frame.OpAllowRun, frame.AllowRun{Project: dir}, &list))
		wantEqual(t, dir+" is covered", list.Project == list.Allowed[0], covered)
	}
}
