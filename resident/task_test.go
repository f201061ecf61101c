package resident_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// waiting starts a wait, and returns what gives its result.
func waiting(t *testing.T, a *rig.Agent, args frame.WaitArgs) func() frame.Result[frame.Waited] {
	var result frame.Result[frame.Waited]
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = rig.Try[frame.Waited](a, frame.ToolWait, args)
		ended <- err
	}()
	return func() frame.Result[frame.Waited] {
		t.Helper()
		rig.Must(t, <-ended)
		return result
	}
}

func tryComplete(a *rig.Agent, id string) (frame.Completed, error) {
	result, err := rig.Try[frame.Completed](a, frame.ToolComplete, frame.CompleteArgs{TaskID: id, Outcome: frame.OutcomeDone, Summary: "late"})
	return result.Data, err
}

func TestOneTaskAtATimeAndTheFirstVerdictStands(t *testing.T) {
	inBothCodecs(t, func(t *testing.T, r *rig.Rig) {
		lead, worker := manual(r, "lead"), manual(r, "worker")
		first, second := lead.Send(frame.Task, "worker", "first"), lead.Send(frame.Task, "worker", "second")
		wantText(t, second.Remark, "1 ahead")
		lead.Send(frame.Note, "worker", "a note does not wait")
		wantEqual(t, "task", confirmed(r, worker).TaskID, first.TaskID)
		wantEqual(t, "kind", confirmed(r, worker).Envelope.Kind, frame.Note)
		worker.ExpectNo(frame.OpAssign)

		_, err := tryComplete(lead, first.TaskID)
		wantRefusal(t, err, frame.Forbidden, "held by worker")
		_, err = tryComplete(worker, second.TaskID)
		wantRefusal(t, err, frame.Invalid, "still in line")
		for field, args := range map[string]frame.CompleteArgs{
			"outcome": {Outcome: "great"}, "64 KiB": {Outcome: frame.OutcomeDone, Details: strings.Repeat("x", frame.MaxDetails+1)},
			"absolute": {Outcome: frame.OutcomeDone, Files: []string{"a.txt"}},
		} {
			_, err = rig.Try[frame.Completed](worker, frame.ToolComplete, args)
			wantRefusal(t, err, frame.Invalid, field)
		}

		rig.Call[frame.Completed](worker, frame.ToolComplete, frame.CompleteArgs{Outcome: frame.OutcomeBlocked, Summary: "no key", Details: "Tried twice.", Files: []string{"/log"}})
		result := lead.Mail()
		wantEqual(t, "kind", result.Envelope.Kind, frame.Note)
		wantText(t, result.Text, first.TaskID, "from agent worker", "blocked", "no key", "Tried twice.", "/log")
		wantEqual(t, "the next task", worker.Mail().TaskID, second.TaskID)
		_, err = tryComplete(worker, "")
		wantRefusal(t, err, frame.Invalid, "has not reached it")

		r.Crash()
		late, err := tryComplete(worker, first.TaskID)
		if err != nil || late.AlreadySettled == nil || late.AlreadySettled.State != frame.OutcomeBlocked || late.AlreadySettled.Head != "no key" {
			t.Errorf("a second verdict: %+v, %v", late, err)
		}
		wantEqual(t, "after a crash, only the open task comes again", worker.Mail().TaskID, second.TaskID)
		wantEqual(t, "messages about the task", len(logged(r, frame.LogQuery{ID: first.TaskID})), 2)
	})
}

func TestAResultOutlivesItsWorker(t *testing.T) {
	r := serving(t)
	lead, worker := r.Resident("lead"), r.Resident("worker")
	lead.Send(frame.Task, "worker", "work")
	lead.Kill()
	worker.Mail()
	finish(worker, "here it is")
	worker.Kill()
	r.AwaitState("worker", frame.Offline)
	wantText(t, r.Resident("lead").Mail().Text, "here it is")
}

func TestAnOpenTaskIsAssignedAgain(t *testing.T) {
	r := serving(t)
	lead, worker := manual(r, "lead"), manual(r, "worker")
	task := lead.Send(frame.Task, "worker", "Port the parser").TaskID
	seen := map[string]bool{confirmed(r, worker).Envelope.ID: true}
	wantAgain := func(quiet bool) {
		t.Helper()
		again := worker.Mail()
		if again.TaskID != task || seen[again.Envelope.ID] || again.Quiet != quiet || again.Envelope.Causality.Attempt != len(seen) {
			t.Fatalf("got %+v", again)
		}
		seen[again.Envelope.ID] = true
		wantText(t, again.Text, "partly done", "Port the parser")
		wantText(t, worker.Welcome.Prose, task, "from lead")
		worker.ExpectNo(frame.OpAssign)
		wantEqual(t, "it needs its person", r.Role("worker").Attention != "", quiet)
	}
	worker.Replace(fake.DoSwitch, "W2", frame.New)
	wantAgain(true)
	worker.Replace(fake.DoRestart, "W3", frame.Fork)
	wantAgain(true)
	lead.ExpectNo(frame.OpAssign)

	wait := waiting(t, lead, frame.WaitArgs{ID: task})
	worker.Kill()
	gone := wait()
	wantEqual(t, "end", gone.Data.End, frame.WaitGone)
	wantText(t, gone.Text, "worker has died", "stays open")
	wantText(t, r.Run("wait", task).Stderr, "worker has died")
	wantEqual(t, "open task", r.Role("worker").Task.ID, task)

	lead.Replace(fake.DoSwitch, "L2", frame.Resume)
	wantText(t, lead.Welcome.Prose, "waiting for task "+task, "Port the parser")
	worker = manual(r, "worker")
	wantAgain(false)
	finish(worker, "ported")
	wantEqual(t, "the result", r.OK("wait", task), "ported\n")
}

func TestHandoffsKeepTheFamilyWithinABudget(t *testing.T) {
	r := serving(t)
	a, b, c := r.Resident("a"), r.Resident("b"), r.Resident("c")
	handoff := func(from *rig.Agent, to string) error {
		_, err := rig.Try[frame.Sent](from, frame.ToolHandoff, frame.HandoffArgs{To: to, Text: "part"})
		return err
	}
	wantRefusal(t, handoff(a, "b"), frame.Invalid, "no open task")
	rig.Must(t, r.Ask(frame.OpSend, frame.Envelope{Kind: frame.Task, To: frame.To("a"), Body: frame.Body{Text: "whole"}, Causality: &frame.Causality{HopBudget: new(2)}}, nil))
	root := a.Mail().TaskID
	wantRefusal(t, b.Request(r.Context(), frame.OpHandoff, frame.Handoff{TaskID: root, To: "c", Text: "mine"}, nil), frame.Invalid, "held by a")
	rig.Must(t, handoff(a, "b"))
	child := b.Mail().TaskID
	var sent frame.Sent
	rig.Must(t, b.Request(r.Context(), frame.OpHandoff, frame.Handoff{TaskID: child, To: "c", Text: "less"}, &sent))
	if got := c.Mail().Envelope.Causality; got.Task != sent.TaskID || got.Family != root || got.ParentTask != child || got.Hop != 2 || sent.Hop != 2 {
		t.Errorf("got %+v and %+v", got, sent)
	}
	wantRefusal(t, handoff(c, "a"), frame.Invalid, "budget of 2")
	finish(c, "least")
	wantText(t, b.Mail().Text, "least")
	wantEqual(t, "the parent stays open", r.Role("b").Task.ID, child)
}

func turn(a *rig.Agent, aborted bool) {
	a.Declare(frame.Activity{State: frame.Busy})
	a.Declare(frame.Activity{State: frame.Idle, Aborted: aborted})
}

func TestATurnWithoutAResultEarnsOneNudgeThenTheSenderIsTold(t *testing.T) {
	r := serving(t)
	lead, worker, helper := manual(r, "lead"), manual(r, "worker"), r.Resident("helper")
	task := lead.Send(frame.Task, "worker", "work").TaskID
	turn(worker, false) // it has not seen the task
	confirmed(r, worker)
	turn(worker, true)
	worker.Send(frame.Task, "helper", "part")
	turn(worker, false) // it waits for its helper
	worker.ExpectNo(frame.OpNudge)
	helper.Mail()
	finish(helper, "")

	turn(worker, false)
	var nudge frame.Nudge
	worker.Expect(frame.OpNudge, &nudge)
	wantEqual(t, "task", nudge.TaskID, task)
	wantEqual(t, "attention while the nudge is on its way", r.Role("worker").Attention, "")
	lead.ExpectNo(frame.OpAssign)
	turn(worker, false)
	wantText(t, lead.Mail().Text, "twice ended its turn", task)
	wantEqual(t, "end", waiting(t, lead, frame.WaitArgs{ID: task})().Data.End, frame.WaitStalled)
	turn(worker, false)
	worker.ExpectNo(frame.OpNudge)
	lead.ExpectNo(frame.OpAssign)
	wantEqual(t, "open task", r.Role("worker").Task.ID, task)
}

func TestCancelIsFinalAndTellsTheHolder(t *testing.T) {
	r := serving(t)
	lead, worker := r.Resident("lead"), manual(r, "worker")
	task, next := lead.Send(frame.Task, "worker", "work").TaskID, lead.Send(frame.Task, "worker", "more").TaskID
	confirmed(r, worker)
	wantText(t, r.OK("cancel", next), "had not begun")
	wantText(t, r.OK("cancel", task, "--reason", "plans changed"), "told to stop")
	r.Crash()
	wantText(t, worker.Mail().Text, task, "cancelled", "plans changed")
	wantText(t, lead.Mail().Text, next, "cancelled")
	late, err := tryComplete(worker, task)
	if err != nil || late.AlreadySettled == nil || late.AlreadySettled.State != frame.Cancelled {
		t.Errorf("a late result: %+v, %v", late, err)
	}
	wantEqual(t, "the task that never began", logged(r, frame.LogQuery{ID: next})[0].Delivery, frame.Withdrawn)
}

func TestWorkOnACancelledTaskCannotSettleTheNext(t *testing.T) {
	r := serving(t)
	lead, worker := r.Resident("lead"), manual(r, "worker")
	first := lead.Send(frame.Task, "worker", "first").TaskID
	lead.Send(frame.Task, "worker", "second")
	confirmed(r, worker)
	r.OK("cancel", first)
	second := confirmed(r, worker).TaskID
	_, err := tryComplete(worker, "")
	wantRefusal(t, err, frame.Invalid, "just been cancelled", second)
}

func TestAskAndAnswer(t *testing.T) {
	r := serving(t)
	a, b := r.Mounted(fake.Command{Role: "a", Mail: fake.NoPush}), r.Resident("b")
	b.Send(frame.Note, "a", "earlier")
	question := a.Send(frame.Note, "b", "which port?").MsgID
	wantEqual(t, "earlier mail is no reply", waiting(t, a, frame.WaitArgs{ID: question, Timeout: 0.05})().Data.End, frame.WaitTimeout)

	wait := waiting(t, a, frame.WaitArgs{ID: question})
	b.Send(frame.Note, "a", "8080")
	answer := wait()
	wantEqual(t, "the reply", answer.Data.Message.Text, "8080")
	if first := strings.Index(answer.Text, "earlier"); first < 0 || first > strings.Index(answer.Text, "> 8080") || len(answer.Receipts) != 2 {
		t.Errorf("the older note must come first: %+v", answer)
	}
	wantEqual(t, "a reply that came before the wait", waiting(t, a, frame.WaitArgs{ID: question})().Data.Message.Text, "8080")

	wait = waiting(t, a, frame.WaitArgs{Project: "app"})
	b.Send(frame.Task, "a", "your turn")
	wantText(t, wait().Text, "your turn")
	for code, args := range map[frame.Code]frame.WaitArgs{
		frame.TaskNotFound: {ID: "nope"}, frame.UnknownRole: {From: "nobody"}, frame.ProjectNotFound: {Project: "nowhere"}, frame.Invalid: {Timeout: 3601},
	} {
		_, err := rig.Try[frame.Waited](a, frame.ToolWait, args)
		wantRefusal(t, err, code)
	}
}

func TestAgentsWaitingOnEachOtherAreToldSo(t *testing.T) {
	r := serving(t)
	for _, size := range []int{2, 3} {
		var agents []*rig.Agent
		for i := range size {
			agents = append(agents, r.Resident(strconv.Itoa(10*size+i)))
		}
		var waits []func() frame.Result[frame.Waited]
		for i, a := range agents {
			waits = append(waits, waiting(t, a, frame.WaitArgs{From: agents[(i+1)%size].Welcome.Role}))
		}
		for _, wait := range waits {
			result := wait()
			wantEqual(t, "end", result.Data.End, frame.WaitDeadlock)
			wantEqual(t, "waits named", strings.Count(result.Text, " waits for "), size)
		}
	}
}

func TestSendWaitExitsByOutcomeAcrossACrash(t *testing.T) {
	r := serving(t)
	worker := r.Resident("worker")
	for outcome, code := range map[frame.Outcome]int{frame.OutcomeDone: 0, frame.Failed: 1} {
		ended := make(chan fake.Ran)
		go func() { ran, _ := fake.Capture(r.Command("send", "worker", "--task", "--wait", "work")); ended <- ran }()
		task := worker.Mail().TaskID
		if outcome == frame.Failed {
			r.Signal(9) // the waiting command starts the next one
		}
		rig.Call[frame.Completed](worker, frame.ToolComplete, frame.CompleteArgs{TaskID: task, Outcome: outcome, Summary: "the answer"})
		if ran := <-ended; ran.Code != code || ran.Stdout != "the answer\n" {
			t.Errorf("%s: %+v", outcome, ran)
		}
		if outcome == frame.Failed {
			r.OK("down")
			r.Serve()
		}
	}
}

func TestWhoTellsAnAgentWhereItStands(t *testing.T) {
	r := serving(t)
	lead, worker := r.Resident("lead"), r.Resident("worker")
	task := lead.Send(frame.Task, "worker", "Port the parser").TaskID
	worker.Declare(frame.Activity{State: frame.Blocked})
	wantText(t, rig.Call[frame.Who](lead, frame.ToolWho, nil).Text, "You are lead", "wait for task "+task, "- worker: blocked", "Projects: "+r.Dir)
	who := rig.Call[frame.Who](worker, frame.ToolWho, frame.WhoArgs{Project: "app"}).Data
	if who.Role != "worker" || who.Task.ID != task || len(who.Roles) != 2 {
		t.Errorf("got %+v", who)
	}
}
