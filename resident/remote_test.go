package resident_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// in returns the same machine for use in a subtest.
func in(t *testing.T, r *rig.Rig) *rig.Rig {
	same := *r
	same.T = t
	return &same
}

func entryOf(r *rig.Rig, id string) frame.Entry {
	r.T.Helper()
	return logged(r, frame.LogQuery{ID: id})[0]
}

func awaitDelivery(r *rig.Rig, id string, delivery frame.Delivery, at frame.Whereabouts) {
	r.T.Helper()
	r.Eventually(id+" is "+string(delivery)+" "+string(at), func() bool {
		e := entryOf(r, id)
		return e.Delivery == delivery && e.At == at
	})
}

func awaitEvent(r *rig.Rig, kind frame.EventKind, role string) (event frame.Event) {
	r.T.Helper()
	r.Eventually("there is an event "+string(kind)+" of "+role, func() bool {
		var page frame.Events
		rig.Must(r.T, r.Ask(frame.OpEvents, frame.EventsQuery{}, &page))
		at := slices.IndexFunc(page.Events, func(e frame.Event) bool { return e.Kind == kind && e.Role == role })
		if at >= 0 {
			event = page.Events[at]
		}
		return at >= 0
	})
	return event
}

// listed waits until one machine knows these roles of others, so that no test depends on how soon a card is sent.
func listed(r *rig.Rig, addresses ...string) {
	r.T.Helper()
	for _, address := range addresses {
		r.Eventually(address+" is listed", func() bool { return r.Role(address).Role == address })
	}
}

// TestMailBetweenMachines shares one hub. The laptop may command the box, and the box may only answer.
func TestMailBetweenMachines(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t, "box")
	hub.OK("allow", "--machine", "laptop")
	box, laptop := hub.Rig, hub.Join("laptop")
	for name, test := range map[string]func(t *testing.T, laptop, box *rig.Rig){
		"a task, a question and a result": remoteTask, "images, retries and all or none": remoteSends,
		"handoff and cancel": remoteCancel, "answers only": remoteAnswers, "modes": remoteModes, "interrupt": remoteInterrupt,
		"the loop guard": remoteLoop, "deadlock": remoteDeadlock, "blocked": remoteBlocked, "failing, stalling and dying": remoteStandstill,
		"asleep": remoteSleeper,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, in(t, laptop), in(t, box))
		})
	}
}

func remoteTask(t *testing.T, laptop, box *rig.Rig) {
	lead, worker := withoutPush(laptop, "lead"), manual(box, "reviewer")
	listed(laptop, "reviewer@box")
	sent := lead.Send(frame.Task, "reviewer@box", "Review the cache")
	task := worker.Mail()
	wantEqual(t, "the ids", [2]string{task.Envelope.ID, task.TaskID}, [2]string{sent.MsgID, sent.TaskID})
	wantText(t, task.Text, "from agent lead@laptop (not your user)", "> Review the cache")
	awaitDelivery(laptop, sent.MsgID, frame.Queued, frame.AtMachine)
	rig.Must(t, worker.Request(box.Context(), frame.OpAck, frame.Ack{TaskID: task.TaskID}, nil))
	awaitDelivery(laptop, sent.MsgID, frame.Delivered, "")

	question := worker.Send(frame.Note, "lead@laptop", "How large?")
	asked := acknowledged(laptop, lead, waiting(t, lead, frame.WaitArgs{ID: sent.TaskID})())
	wantText(t, asked.Text, "How large?", "stays open", "no instruction")
	awaitDelivery(box, frame.ShortID(question.MsgID), frame.Delivered, "")
	wantEqual(t, "the question by the start of its id", entryOf(laptop, frame.ShortID(question.MsgID)).From, "reviewer@box")
	lead.Send(frame.Note, "reviewer@box", "A megabyte")
	wantText(t, waiting(t, worker, frame.WaitArgs{ID: question.MsgID})().Text, "A megabyte")

	rig.Call[frame.Completed](worker, frame.ToolComplete, frame.CompleteArgs{Outcome: frame.OutcomeDone, Summary: "Fine", Files: []string{"/tmp/review.md"}})
	result := waiting(t, lead, frame.WaitArgs{All: true})()
	wantEqual(t, "the outcome", result.Data.Outcome, frame.OutcomeDone)
	wantText(t, result.Text, "from agent reviewer@box", "> Fine", "> box:/tmp/review.md")

	command := laptop.Command("send", "reviewer@box", "--task", "--wait", "And this")
	var out strings.Builder
	command.Stdout = &out
	rig.Must(t, command.Start())
	for task = worker.Mail(); task.Envelope.Kind != frame.Task; {
		task = worker.Mail()
	}
	wantText(t, task.Text, "from operator@laptop, the operator of the machine laptop")
	wantEqual(t, "it counts as this machine's operator", task.Envelope.Admin, false)
	rig.Call[frame.Completed](worker, frame.ToolComplete, frame.CompleteArgs{TaskID: task.TaskID, Outcome: frame.OutcomeDone, Summary: "Also fine"})
	rig.Must(t, command.Wait())
	wantText(t, out.String(), "Also fine")
}

func remoteSends(t *testing.T, laptop, box *rig.Rig) {
	sender, near, far := laptop.Resident("painter"), manual(laptop, "near"), box.Resident("viewer")
	listed(laptop, "viewer@box")
	wantRefusal(t, trySend(sender, frame.Note, "near,viewer@box,veiwer@box", "none"), frame.UnknownRole, "viewer@box")
	wantRefusal(t, trySend(sender, frame.Note, "near,viewer@bx", "none"), frame.UnknownMachine, "box")
	wantRefusal(t, trySend(sender, frame.Note, "viewer@box@box", "none"), frame.Invalid)
	wantRefusal(t, trySend(sender, frame.Note, "bedsit@box", "none"), frame.Invalid)
	wantRefusal(t, trySend(sender, frame.Task, "operator@box", "none"), frame.Invalid)
	near.ExpectNo(frame.OpAssign)
	wantEqual(t, "an address of this machine", sender.Send(frame.Note, "near@laptop", "home").To, "near")

	picture := pngOf(t, frame.MaxImage)
	note := frame.Envelope{OpID: "once", Kind: frame.Note, To: frame.To("viewer@box"), Body: frame.Body{
		Text: strings.Repeat("x", frame.MaxText), Image: &frame.Image{MIME: "image/png", DataBase64: base64.StdEncoding.EncodeToString(picture)},
	}}
	var first, again frame.Sent
	rig.Must(t, sender.Request(laptop.Context(), frame.OpSend, note, &first))
	rig.Must(t, sender.Request(laptop.Context(), frame.OpSend, note, &again))
	wantEqual(t, "the repeat's answer", again, first)
	sender.Send(frame.Note, "viewer@box", "next")
	got := far.Mail().Envelope.Body
	wantEqual(t, "it is whole", got.Text == note.Body.Text && got.Image.DataBase64 == note.Body.Image.DataBase64, true)
	wantEqual(t, "what follows", far.Mail().Envelope.Body.Text, "next")

	project := t.TempDir()
	rig.Must(t, os.WriteFile(filepath.Join(project, ".bedsit.toml"), []byte("[roles.limited]\nmay_write_to = [\"viewer@box\"]\n"), 0o600))
	limited := laptop.Mounted(fake.Command{Role: "limited", Origin: frame.Origin{Cwd: project}})
	limited.Send(frame.Note, "viewer@box", "listed")
	wantRefusal(t, trySend(limited, frame.Note, "operator@box", "not listed"), frame.ACLDenied)
}

func remoteCancel(t *testing.T, laptop, box *rig.Rig) {
	chief, middle, helper := laptop.Resident("chief"), laptop.Resident("middle"), box.Resident("helper")
	listed(laptop, "helper@box")
	parent := chief.Send(frame.Task, "middle", "All of it").TaskID
	middle.Mail()
	part := rig.Call[frame.Sent](middle, frame.ToolHandoff, frame.HandoffArgs{To: "helper@box", Text: "A part"}).Data.TaskID
	family := helper.Mail().Envelope.Causality
	wantEqual(t, "the family", [3]string{family.ParentTask, family.Family, strconv.Itoa(family.Hop)}, [3]string{parent, parent, "1"})

	cancelled := rig.Call[frame.Completed](middle, frame.ToolComplete, frame.CompleteArgs{TaskID: part, Outcome: frame.Cancelled, Summary: "Not needed"})
	wantText(t, cancelled.Text, "helper@box is told to stop")
	wantText(t, helper.Mail().Text, "is cancelled", "Not needed")
	late, err := tryComplete(helper, part)
	rig.Must(t, err)
	wantEqual(t, "the holder's verdict", late.AlreadySettled.State, frame.Cancelled)

	second := middle.Send(frame.Task, "helper@box", "Another part").TaskID
	helper.Mail()
	box.OK("cancel", second)
	wantText(t, middle.Mail().Text, second, "operator@box (another machine, not your user), cancelled")

	withoutPush(box, "asleep")
	listed(laptop, "asleep@box")
	note := middle.Send(frame.Note, "asleep@box", "Never mind").MsgID
	awaitDelivery(laptop, note, frame.Queued, frame.AtMachine)
	laptop.OK("cancel", note)
	awaitDelivery(box, note, frame.Withdrawn, "")
}

func remoteAnswers(t *testing.T, laptop, box *rig.Rig) {
	owner, guest, stranger := manual(laptop, "owner"), box.Resident("guest"), box.Resident("stranger")
	listed(laptop, "guest@box")
	listed(box, "owner@laptop")
	wantRefusal(t, trySend(guest, frame.Note, "owner@laptop", "first"), frame.MachineDenied, "`bedsit allow --machine box` on laptop")
	wantText(t, box.Run("send", "owner@laptop", "a person").Stderr, "allow --machine box")
	note := guest.Send(frame.Note, "operator@laptop", "Anyone may write to a person").MsgID
	awaitDelivery(box, note, frame.Queued, frame.AtMachine)

	owner.Send(frame.Note, "guest@box", "A question")
	guest.Mail()
	wantRefusal(t, trySend(guest, frame.Task, "owner@laptop", "work"), frame.MachineDenied)
	wantRefusal(t, trySend(stranger, frame.Note, "owner@laptop", "not asked"), frame.MachineDenied)
	_, err := rig.Try[frame.Interrupted](guest, frame.ToolInterrupt, frame.InterruptArgs{Role: "owner@laptop"})
	wantRefusal(t, err, frame.MachineDenied)
	rig.Call[frame.SendResult](guest, frame.ToolSend, frame.SendArgs{To: "owner@laptop", Text: "An answer", Deliver: frame.DeliverInterrupt})
	wantEqual(t, "how the answer comes", owner.Mail().Envelope.Deliver, frame.DeliverSteer)
	wantText(t, guest.Shell("allow", "--machine", "laptop", "--launch").Stderr, "only a person")
}

func remoteModes(t *testing.T, laptop, box *rig.Rig) {
	careful := laptop.Mounted(withModes("careful", frame.Modes{Runtime: frame.RuntimeAuto}))
	broad := box.Resident("broad")
	changing := withModes("changing", frame.Modes{Runtime: frame.RuntimeAuto})
	changing.Mail = fake.NoPush
	widened := box.Mounted(changing)
	listed(laptop, "broad@box", "changing@box")
	wantRefusal(t, trySend(careful, frame.Task, "broad@box", "work"), frame.RuntimeEscalationDenied, "`bedsit allow careful@laptop broad` on box")
	wantText(t, laptop.Run("allow", "careful", "broad@box").Stderr, "there")
	box.OK("allow", "careful@laptop", "broad")
	laptop.Eventually("the allowance is known", func() bool { return trySend(careful, frame.Task, "broad@box", "work") == nil })
	broad.Mail()

	task := careful.Send(frame.Task, "changing@box", "It was narrow when this was sent")
	awaitDelivery(laptop, task.MsgID, frame.Queued, frame.AtMachine)
	widened.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Broadest()}})
	wantText(t, careful.Mail().Text, task.TaskID, "failed", "narrower permissions")
}

func remoteInterrupt(t *testing.T, laptop, box *rig.Rig) {
	boss, busy := laptop.Resident("boss"), box.Resident("busy")
	listed(laptop, "busy@box")
	args := frame.InterruptArgs{Role: "busy@box", Reason: "Wrong branch"}
	wantEqual(t, "an idle agent is asked", rig.Call[frame.Interrupted](boss, frame.ToolInterrupt, args).Data.Requested, false)
	busy.Declare(frame.Activity{State: frame.Busy})
	wantEqual(t, "a busy agent is asked", rig.Call[frame.Interrupted](boss, frame.ToolInterrupt, args).Data.Requested, true)
	var got frame.Interrupt
	busy.Expect(frame.OpInterrupt, &got)
	wantEqual(t, "the interrupt", got, frame.Interrupt{From: "boss@laptop", Reason: "Wrong branch"})
}

func remoteLoop(t *testing.T, laptop, box *rig.Rig) {
	ping, pong := laptop.Resident("ping"), box.Resident("pong")
	listed(laptop, "pong@box")
	for range 8 {
		ping.Send(frame.Note, "pong@box", "ping")
		pong.Mail()
		pong.Send(frame.Note, "ping@laptop", "pong")
		ping.Mail()
	}
	last := ping.Send(frame.Note, "pong@box", "one too many")
	wantText(t, last.Remark, "Stop here")
	awaitDelivery(laptop, last.MsgID, frame.DeliveryHeld, frame.AtMachine)
	wantEqual(t, "the note on the box", entryOf(box, last.MsgID).Delivery, frame.DeliveryHeld)
	laptop.OK("send", "pong@box", "Go on")
	wantText(t, pong.Mail().Text, "one too many")
}

func remoteDeadlock(t *testing.T, laptop, box *rig.Rig) {
	a, b, c := laptop.Resident("ring-a"), box.Resident("ring-b"), box.Resident("ring-c")
	listed(laptop, "ring-b@box")
	listed(box, "ring-a@laptop")
	wantDeadlock(t, waiting(t, a, frame.WaitArgs{From: "ring-b@box"}), waiting(t, c, frame.WaitArgs{From: "ring-a@laptop"}), waiting(t, b, frame.WaitArgs{From: "ring-c"}))
}

func wantDeadlock(t *testing.T, waits ...func() frame.Result[frame.Waited]) {
	t.Helper()
	for _, wait := range waits {
		result := wait()
		wantEqual(t, "the end", result.Data.End, frame.WaitDeadlock)
		wantEqual(t, "the waits that it names", strings.Count(result.Text, "waits for"), len(waits))
	}
}

func remoteSleeper(t *testing.T, laptop, box *rig.Rig) {
	waker, sleeper := withoutPush(laptop, "waker"), withoutPush(box, "sleeper")
	sleeper.Declare(frame.Activity{State: frame.Idle, Unwakeable: new("its host has no way")})
	listed(laptop, "sleeper@box")
	result := waiting(t, waker, frame.WaitArgs{ID: waker.Send(frame.Task, "sleeper@box", "Wake up").TaskID})()
	wantEqual(t, "the end", result.Data.End, frame.WaitBlocked)
	wantText(t, result.Text, "cannot be woken", "its host has no way")
	wantText(t, awaitEvent(laptop, frame.EventStalled, "sleeper@box").Text, "cannot be woken")
}

func remoteBlocked(t *testing.T, laptop, box *rig.Rig) {
	lead, friend, late, worker := withoutPush(laptop, "patient"), laptop.Resident("friend"), withoutPush(laptop, "late"), manual(box, "asker")
	listed(laptop, "asker@box")
	task := lead.Send(frame.Task, "asker@box", "Commit it").TaskID
	confirmed(box, worker)
	forTask, forReply := waiting(t, lead, frame.WaitArgs{ID: task}), waiting(t, friend, frame.WaitArgs{From: "asker@box"})
	putToOperator(box, worker, frame.Ask{Key: "1", Tool: "Bash", Text: "git commit -am work"})
	for _, result := range []frame.Result[frame.Waited]{acknowledged(laptop, lead, forTask()), forReply()} {
		wantEqual(t, "the end", result.Data.End, frame.WaitBlocked)
		wantText(t, result.Text, "git commit -am work", "must be given on box")
	}
	event := awaitEvent(laptop, frame.EventApproval, "asker@box")
	wantEqual(t, "the person is called", event.NeedsYou, true)
	wantText(t, event.Text, "answer it on box", "git commit")
	wantText(t, wantNothingYet(t, lead, task), "git commit", "answer it on box")
	wantText(t, laptop.Role("asker@box").Attention, "git commit", "answer it on box")
	wantText(t, laptop.Run("approve", "asker@box").Stderr, "answer asker on box")
	wantEqual(t, "a later wait", waiting(t, late, frame.WaitArgs{ID: late.Send(frame.Task, "asker@box", "More").TaskID})().Data.End, frame.WaitBlocked)

	box.OK("approve", "asker")
	awaitEvent(laptop, frame.EventApprovalEnded, "asker@box")
	wantEqual(t, "the question is still shown", strings.Contains(wantNothingYet(t, lead, task), "git commit"), false)
}

func remoteStandstill(t *testing.T, laptop, box *rig.Rig) {
	lead, worker := withoutPush(laptop, "watcher"), manual(box, "frail")
	listed(laptop, "frail@box")
	task := lead.Send(frame.Task, "frail@box", "Fix the login").TaskID
	confirmed(box, worker)
	wantNews := func(end frame.WaitEnd, kind frame.EventKind, text string) {
		t.Helper()
		result := acknowledged(laptop, lead, waiting(t, lead, frame.WaitArgs{ID: task})())
		wantEqual(t, "the end", result.Data.End, end)
		wantText(t, result.Text, "bedsit@box", text)
		event := awaitEvent(laptop, kind, "frail@box")
		wantEqual(t, "the person is called", event.NeedsYou, true)
		wantText(t, event.Text, text)
	}
	worker.Declare(frame.Activity{State: frame.Busy})
	worker.Declare(frame.Activity{State: frame.Idle, Failure: "429 rate limit"})
	wantNews(frame.WaitStalled, frame.EventTurnFailed, "429 rate limit")
	turn(worker, false)
	turn(worker, false)
	wantNews(frame.WaitStalled, frame.EventStalled, "twice ended its turn")
	worker.Kill()
	wantNews(frame.WaitGone, frame.EventGone, "frail")
	wantEqual(t, "the exit code of a wait", laptop.Run("wait", task).Code, 1)

	heir := box.Resident("frail")
	wantText(t, heir.Mail().Text, task, "assigned again")
	finish(heir, "Fixed")
	wantEqual(t, "the outcome", waiting(t, lead, frame.WaitArgs{ID: task})().Data.Outcome, frame.OutcomeDone)
}
