package resident_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// TestMachinesThatPart takes one hub through an outage, narrower allowances, new keys, a leave and a removal.
func TestMachinesThatPart(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t, "desk")
	one, two := hub.Join("ci-1", "--allow", "desk"), hub.Join("ci-2", "--allow", "de*")
	t.Run("silence ends nothing", func(t *testing.T) { acrossAnOutage(t, hub, in(t, hub.Rig), in(t, one)) })
	t.Run("a ring of three machines", func(t *testing.T) { inARingOfThree(t, in(t, hub.Rig), in(t, one), in(t, two)) })
	t.Run("the receiver decides", func(t *testing.T) { underNarrowerAllowances(t, in(t, hub.Rig), in(t, two)) })
	t.Run("new keys", func(t *testing.T) { throughNewKeys(t, hub, in(t, hub.Rig), one) })
	t.Run("leave and removal", func(t *testing.T) { throughLeaveAndRemoval(t, in(t, hub.Rig), in(t, one), in(t, two)) })
}

func acrossAnOutage(t *testing.T, hub *rig.Hub, desk, far *rig.Rig) {
	lead, first, second := withoutPush(desk, "lead"), far.Resident("first"), far.Resident("second")
	listed(desk, "first@ci-1", "second@ci-1")
	crossed, kept := lead.Send(frame.Task, "first@ci-1", "Crossed"), lead.Send(frame.Task, "second@ci-1", "Kept")
	awaitDelivery(desk, crossed.MsgID, frame.Delivered, "")
	awaitDelivery(desk, kept.MsgID, frame.Delivered, "")
	second.Mail()

	hub.StopHub(syscall.SIGKILL)
	desk.AwaitMachine("ci-1", frame.MachineUnreachable)
	note := lead.Send(frame.Note, "second@ci-1", "While away")
	wantText(t, note.Remark, "ci-1 has been unreachable since")
	wantText(t, wantNothingYet(t, lead, kept.TaskID), "is open", "unreachable since")
	wantText(t, wantNothingYet(t, lead, note.MsgID), "unreachable since")
	_, err := rig.Try[frame.Interrupted](lead, frame.ToolInterrupt, frame.InterruptArgs{Role: "first@ci-1"})
	wantRefusal(t, err, frame.CodeMachineUnreachable)
	wantText(t, desk.OK("cancel", crossed.TaskID), "has yet to hear")
	acknowledged(desk, lead, waiting(t, lead, frame.WaitArgs{ID: crossed.TaskID})())
	finish(first, "Done all the same")
	finish(second, "Done")
	for _, r := range []*rig.Rig{desk, far} {
		r.OK("gc", "--older-than", "0s")
	}
	hub.Crash()
	desk.AwaitState("lead", frame.Idle)
	awaitDelivery(desk, note.MsgID, frame.Queued, frame.AtHere)

	hub.StartHub()
	wantText(t, second.Mail().Text, "While away")
	desk.Eventually("both results have come", func() bool { return desk.Role("lead").Unread == 2 })
	result := waiting(t, lead, frame.WaitArgs{ID: kept.TaskID})()
	wantEqual(t, "the outcome", result.Data.Outcome, frame.OutcomeDone)
	wantText(t, result.Text, "Note from agent first@ci-1", "already ended as cancelled", "Done all the same")
	wantEqual(t, "the holder's own verdict", entryOf(far, crossed.TaskID).Outcome, frame.OutcomeDone)
}

func inARingOfThree(t *testing.T, desk, one, two *rig.Rig) {
	a, b, c := desk.Resident("a"), one.Resident("b"), two.Resident("c")
	listed(desk, "b@ci-1")
	listed(one, "c@ci-2")
	listed(two, "a@desk")
	wantDeadlock(t, waiting(t, a, frame.WaitArgs{From: "b@ci-1"}), waiting(t, b, frame.WaitArgs{From: "c@ci-2"}), waiting(t, c, frame.WaitArgs{From: "a@desk"}))
}

func underNarrowerAllowances(t *testing.T, desk, far *rig.Rig) {
	giver := desk.Resident("giver")
	withoutPush(far, "taker")
	listed(desk, "taker@ci-2")
	task, note := giver.Send(frame.Task, "taker@ci-2", "Unread"), giver.Send(frame.Note, "taker@ci-2", "Unread too")
	awaitDelivery(desk, note.MsgID, frame.Queued, frame.AtMachine)
	wantText(t, far.OK("allow", "--machine", "desk", "--mode", "auto"), "de*, as full-access at most, and may launch", "desk, as auto at most")
	wantText(t, giver.Mail().Text, task.TaskID, "failed", "counts everybody on desk as auto")
	wantText(t, giver.Mail().Text, note.MsgID, "was not delivered")
	awaitDelivery(desk, note.MsgID, frame.Withdrawn, "")
	desk.Eventually("a person is refused too", func() bool { return strings.Contains(desk.Run("send", "taker@ci-2", "Hello").Stderr, "as auto") })

	far.OK("allow", "--machine", "desk", "--revoke")
	wantText(t, far.Run("allow", "--machine", "desk", "--revoke").Stderr, "by the pattern de*")
	desk.Eventually("the card allows it", func() bool { return trySend(giver, frame.Note, "taker@ci-2", "Again") == nil })

	// The role leaves the card, and only its own machine knows that it may not be reached.
	rig.Must(t, os.WriteFile(far.Place.Config(), []byte("[machines]\nshare = []\n"), 0o600))
	defer os.Remove(far.Place.Config())
	task, note = giver.Send(frame.Task, "taker@ci-2", "Unshared"), giver.Send(frame.Note, "taker@ci-2", "Unshared too")
	for text := ""; !strings.Contains(text, task.TaskID); {
		text = giver.Mail().Text
	}
	wantEqual(t, "the task", entryOf(desk, task.TaskID).Outcome, frame.Failed)
	wantText(t, giver.Mail().Text, note.MsgID, "was not delivered", "unknown_role")
}

func throughNewKeys(t *testing.T, hub *rig.Hub, desk, far *rig.Rig) {
	giver, holder := withoutPush(desk, "keeper"), far.Resident("holder")
	listed(desk, "holder@ci-1")
	task := giver.Send(frame.Task, "holder@ci-1", "Work").TaskID
	holder.Mail()
	note := holder.Send(frame.Note, "keeper@desk", "Still worth reading").MsgID
	awaitDelivery(far, note, frame.Queued, frame.AtMachine)
	rig.Must(t, os.Remove(filepath.Join(far.Place.Home, "machine.json")))
	far.Crash()
	far.OK("join", hub.Invite("ci-1", "--allow"), "--allow", "desk")
	desk.Eventually("the task has failed", func() bool { return entryOf(desk, task).Outcome == frame.Failed })
	wantText(t, waiting(t, giver, frame.WaitArgs{ID: task})().Text, "Still worth reading", "new keys", "may be partly done")
	wantEqual(t, "the holder's task", entryOf(far, task).Outcome, frame.Failed)
	wantText(t, desk.OK("allow"), "ci-1, as full-access")
}

func throughLeaveAndRemoval(t *testing.T, desk, leaving, stolen *rig.Rig) {
	boss, last, thief := withoutPush(desk, "boss"), leaving.Resident("last"), stolen.Resident("thief")
	listed(desk, "last@ci-1", "thief@ci-2")
	done, open := boss.Send(frame.Task, "last@ci-1", "Finished").TaskID, boss.Send(frame.Task, "last@ci-1", "Unfinished").TaskID
	last.Mail()
	finish(last, "The last result")
	last.Mail()
	leaving.OK("leave")
	wantText(t, last.Mail().Text, open, "Stop work on it")
	result := acknowledged(desk, boss, waiting(t, boss, frame.WaitArgs{IDs: []string{done, open}})())
	wantEqual(t, "the outcomes", [2]frame.Outcome{result.Data.Tasks[0].Outcome, result.Data.Tasks[1].Outcome}, [2]frame.Outcome{frame.OutcomeDone, frame.Failed})
	wantText(t, result.Text, "ci-1 has left", "may be partly done")
	wantRefusal(t, trySend(boss, frame.Note, "last@ci-1", "Hello?"), frame.UnknownMachine)
	wantText(t, desk.OK("log", "--json", "--role", "last@ci-1"), "The last result")

	desk.OK("allow", "--machine", "ci-2")
	withoutPush(stolen, "deaf")
	listed(desk, "deaf@ci-2")
	listed(stolen, "boss@desk")
	task, note := boss.Send(frame.Task, "thief@ci-2", "Work").TaskID, boss.Send(frame.Note, "deaf@ci-2", "Never read").MsgID
	thief.Mail()
	order := thief.Send(frame.Note, "boss@desk", "Never shown").MsgID
	awaitDelivery(stolen, order, frame.Queued, frame.AtMachine)
	desk.OK("machines", "rm", "ci-2")
	awaitDelivery(desk, order, frame.Withdrawn, "")
	result = waiting(t, boss, frame.WaitArgs{ID: task})()
	wantEqual(t, "the outcome", result.Data.Outcome, frame.Failed)
	wantText(t, result.Text, "ci-2 was removed", "Note "+note+" to deaf@ci-2 is withdrawn")
	wantEqual(t, "the allowance stands", strings.Contains(desk.OK("allow"), "ci-2"), false)
}
