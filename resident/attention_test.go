package resident_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// acknowledged confirms the mail that a wait has delivered, as its host would.
func acknowledged(r *rig.Rig, a *rig.Agent, result frame.Result[frame.Waited]) frame.Result[frame.Waited] {
	for _, id := range result.Receipts {
		rig.Must(r.T, a.Request(r.Context(), frame.OpAck, frame.Ack{TaskID: id}, nil))
	}
	return result
}

func withoutPush(r *rig.Rig, role string) *rig.Agent {
	return r.Mounted(fake.Command{Role: role, Mail: fake.NoPush})
}

// crashAfterSync crashes the sidecar once its receipts are on disk, and waits for these roles to be back.
func crashAfterSync(r *rig.Rig, roles ...string) {
	r.OK("send", frame.Operator, "This is synced, and so is all before it.")
	r.Crash()
	for _, role := range roles {
		r.AwaitState(role, frame.Idle)
	}
}

func wantNothingYet(t *testing.T, a *rig.Agent, task string) string {
	t.Helper()
	result := rig.Call[frame.Waited](a, frame.ToolWait, frame.WaitArgs{ID: task, Timeout: 0.01})
	wantEqual(t, "the next wait", result.Data.End, frame.WaitTimeout)
	return result.Text
}

// One test covers every kind of waiter, since each must sit out the ten seconds.
func TestEveryoneWhoWaitsHearsOnceThatAWorkerIsBlocked(t *testing.T) {
	r := serving(t)
	lead, idle, late, friend := withoutPush(r, "lead"), r.Resident("idle"), withoutPush(r, "late"), r.Resident("friend")
	worker, prompted, twice := manual(r, "worker"), manual(r, "prompted"), manual(r, "twice")
	task := lead.Send(frame.Task, "worker", "Fix the login").TaskID
	late.Send(frame.Task, "worker", "Then the logout")
	idle.Send(frame.Task, "prompted", "Write the docs")
	confirmed(r, worker)
	command := r.Command("send", "worker", "--task", "--wait", "Then rest")
	stderr, err := command.StderrPipe()
	rig.Must(t, err)
	rig.Must(t, command.Start())
	lines := bufio.NewScanner(stderr)
	lines.Scan() // the task is sent
	forTask, forReply := waiting(t, lead, frame.WaitArgs{ID: task}), waiting(t, friend, frame.WaitArgs{From: "worker"})

	prompted.Declare(frame.Activity{State: frame.Blocked})
	for _, text := range []string{"make", "make test"} {
		putToOperator(r, twice, frame.Ask{Key: text, Tool: "Bash", Text: text})
	}
	oneOfTwo := awaitApprovals(r, 2)[0]
	putToOperator(r, worker, frame.Ask{Key: "1", Tool: "Bash", Text: "git commit -am work"})
	for _, result := range []frame.Result[frame.Waited]{acknowledged(r, lead, forTask()), forReply()} {
		wantEqual(t, "the end", result.Data.End, frame.WaitBlocked)
		wantText(t, result.Text, "git commit -am work", "bedsit approve")
	}
	wantText(t, idle.Mail().Text, "prompted is blocked", "in its terminal")
	lines.Scan()
	wantText(t, lines.Text(), "worker is blocked", "git commit")
	wantText(t, wantNothingYet(t, lead, task), "worker is blocked", "git commit")

	newcomer := r.Resident("newcomer")
	newTask := newcomer.Send(frame.Task, "prompted", "And the changelog").TaskID
	wantEqual(t, "a later wait", waiting(t, newcomer, frame.WaitArgs{ID: newTask})().Data.End, frame.WaitBlocked)
	wantNothingYet(t, newcomer, newTask)

	r.OK("approve", oneOfTwo.ID)
	wantEqual(t, "a wait once one of two questions is answered", waiting(t, newcomer, frame.WaitArgs{From: "twice", Timeout: 5})().Data.End, frame.WaitBlocked)

	wantEqual(t, "unread mail", r.Role("late").Unread, 1)
	r.OK("approve", "worker")
	wantEqual(t, "unread mail once it is stale", r.Role("late").Unread, 0)
	for range 2 {
		finish(worker, "done")
		confirmed(r, worker)
	}
	finish(worker, "done")
	_, _ = io.Copy(io.Discard, stderr)
	rig.Must(t, command.Wait())
}

func TestAFailedTurnStallsWithItsReasonAndSpendsNoNudge(t *testing.T) {
	r := serving(t)
	lead, worker := withoutPush(r, "lead"), manual(r, "worker")
	task := lead.Send(frame.Task, "worker", "Fix the login").TaskID
	confirmed(r, worker)
	for _, reason := range []string{"429 rate limit", "403 log in again"} {
		wait := waiting(t, lead, frame.WaitArgs{ID: task})
		turn(worker, true) // the reason may come a moment later
		failure := frame.Activity{State: frame.Idle, Aborted: true, Failure: reason}
		worker.Declare(failure)
		result := acknowledged(r, lead, wait())
		wantEqual(t, "the end", result.Data.End, frame.WaitStalled)
		wantText(t, result.Text, reason)

		worker.Declare(failure)
		wantNothingYet(t, lead, task)
		crashAfterSync(r, "lead", "worker")
		worker.Declare(failure)
		wantNothingYet(t, lead, task)
		wantText(t, r.Role("worker").Attention, reason)
	}
	wantText(t, lead.Send(frame.Note, "worker", "Try again").Remark, "403 log in again")
	worker.ExpectNo(frame.OpNudge)
	turn(worker, false)
	worker.Expect(frame.OpNudge, new(frame.Nudge))
	wantEqual(t, "the attention after a good turn", r.Role("worker").Attention, "")
}

func TestAWorkersQuestionEndsTheWaitAndSuspendsNudges(t *testing.T) {
	r := serving(t)
	lead, worker := withoutPush(r, "lead"), manual(r, "worker")
	task := lead.Send(frame.Task, "worker", "Add a cache").TaskID
	confirmed(r, worker)
	forResult := waiting(t, lead, frame.WaitArgs{ID: task})
	worker.Send(frame.Note, "lead", "How large?")
	result := acknowledged(r, lead, forResult())
	wantEqual(t, "the end", result.Data.End, frame.WaitMail)
	wantText(t, result.Text, "How large?", "stays open")

	crashAfterSync(r, "lead", "worker")
	for range 3 {
		turn(worker, false)
	}
	worker.ExpectNo(frame.OpNudge)
	wantText(t, wantNothingYet(t, lead, task), "waits for an answer from lead")
	lead.Send(frame.Note, "worker", "A megabyte")
	turn(worker, false)
	worker.Expect(frame.OpNudge, new(frame.Nudge))
}

func TestTheCommandLineShowsAQuestionAndKeepsWaiting(t *testing.T) {
	r := serving(t)
	worker := manual(r, "worker")
	command := r.Command("send", "worker", "--task", "--wait", "--timeout", "1m", "Add a cache")
	stderr, err := command.StderrPipe()
	rig.Must(t, err)
	var stdout strings.Builder
	command.Stdout = &stdout
	rig.Must(t, command.Start())
	confirmed(r, worker)
	worker.Send(frame.Note, frame.Operator, "How large?")
	lines := bufio.NewScanner(stderr)
	for !strings.Contains(lines.Text(), "How large?") {
		wantEqual(t, "the command still waits", lines.Scan(), true)
	}
	late := r.Run("wait", r.Role("worker").Task.ID, "--timeout", "300ms")
	wantEqual(t, "how often a later command shows it", strings.Count(late.Stderr, "How large?"), 1)
	wantEqual(t, "the note stays unread", r.OK("wait"), "How large?\n")
	finish(worker, "cached")
	_, _ = io.Copy(io.Discard, stderr)
	rig.Must(t, command.Wait())
	wantEqual(t, "the output", stdout.String(), "cached\n")
}

func TestOneWaitCoversManyTasks(t *testing.T) {
	r := serving(t)
	lead, one, two, three := withoutPush(r, "lead"), manual(r, "one"), manual(r, "two"), manual(r, "three")
	var ids []string
	for _, worker := range []*rig.Agent{one, two, three} {
		ids = append(ids, frame.ShortID(lead.Send(frame.Task, worker.Welcome.Role, "work").TaskID))
		confirmed(r, worker)
	}
	finish(one, "first result")
	wait := waiting(t, lead, frame.WaitArgs{IDs: ids[:2]})
	finish(two, "second result")
	result := acknowledged(r, lead, wait())
	wantEqual(t, "the outcome", result.Data.Outcome, frame.OutcomeDone)
	wantText(t, result.Text, "> first result", "> second result")

	lead.Send(frame.Task, "one", "more")
	confirmed(r, one)
	wait = waiting(t, lead, frame.WaitArgs{All: true})
	rig.Call[frame.Completed](three, frame.ToolComplete, frame.CompleteArgs{TaskID: ids[2], Outcome: frame.Failed, Summary: "third result"})
	finish(one, "fourth result")
	result = acknowledged(r, lead, wait())
	wantEqual(t, "the outcome", result.Data.Outcome, frame.Failed)
	wantEqual(t, "the tasks", len(result.Data.Tasks), 2)
	wantText(t, waiting(t, lead, frame.WaitArgs{ID: frame.WaitAll})().Text, "No task that you gave is open")

	r.OK("send", "one,two", "--task", "work")
	for _, worker := range []*rig.Agent{one, two} {
		confirmed(r, worker)
		finish(worker, "result of "+worker.Welcome.Role)
	}
	wantText(t, r.OK("wait", "all"), "result of one", "result of two")
	wantEqual(t, "unread mail", len(logged(r, frame.LogQuery{Unread: true})), 0)
}

func TestALeadCancelsOnlyATaskThatItGave(t *testing.T) {
	r := serving(t)
	lead, other, worker := manual(r, "lead"), r.Resident("other"), manual(r, "worker")
	task := lead.Send(frame.Task, "worker", "Port the parser").TaskID
	confirmed(r, worker)
	cancel := frame.CompleteArgs{TaskID: frame.ShortID(task), Outcome: frame.Cancelled, Summary: "plans changed"}
	_, err := rig.Try[frame.Completed](other, frame.ToolComplete, cancel)
	wantRefusal(t, err, frame.Forbidden)
	_, err = tryComplete(lead, task)
	wantRefusal(t, err, frame.Forbidden)
	wantText(t, rig.Call[frame.Completed](lead, frame.ToolComplete, cancel).Text, "worker is told to stop")
	wantText(t, worker.Mail().Text, "is cancelled", "Cancelled by lead: plans changed")
	lead.ExpectNo(frame.OpAssign)
}
