package resident_test

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func planning(role string) fake.Command {
	return fake.Command{Role: role, Origin: frame.Origin{Permissions: frame.Permissions{Modes: frame.Modes{Interaction: frame.Plan}}}}
}

func TestTheLargestTextLimitCutsNothing(t *testing.T) {
	r := serving(t)
	r.OK("send", frame.Operator, "all of it")
	wantEqual(t, "text", logged(r, frame.LogQuery{MaxText: math.MaxInt})[0].Text, "all of it")
}

func TestAttachConfirmsWhatItPrintsBeforeItLeaves(t *testing.T) {
	r := serving(t)
	r.OK("attach", "bot")
	for i := range 5 {
		text := "note " + strconv.Itoa(i)
		r.OK("send", "bot", text)
		wantText(t, r.OK("attach", "bot"), text)
		wantEqual(t, "unread", r.Role("bot").Unread, 0)
	}
}

func TestCancellingATaskEndsItsHoldersWait(t *testing.T) {
	r := serving(t)
	lead, worker := r.Resident("lead"), manual(r, "worker")
	r.Resident("helper")
	task := lead.Send(frame.Task, "worker", "Port the parser").TaskID
	confirmed(r, worker)
	part := rig.Call[frame.Sent](worker, frame.ToolHandoff, frame.HandoffArgs{To: "helper", Text: "Port the lexer"}).Data
	wait := waiting(t, worker, frame.WaitArgs{ID: part.TaskID})
	r.OK("cancel", task)
	wantText(t, wait().Text, task+" is cancelled")
}

func TestAWorkerThatAsksAndWaitsForAnyMailIsNotLeftHanging(t *testing.T) {
	r := serving(t)
	lead, worker := manual(r, "lead"), manual(r, "worker")
	task := lead.Send(frame.Task, "worker", "Add a cache").TaskID
	confirmed(r, worker)
	forResult := waiting(t, lead, frame.WaitArgs{ID: task})
	worker.Send(frame.Note, "lead", "How large?")
	forAnswer := waiting(t, worker, frame.WaitArgs{})
	wantEqual(t, "the lead's wait", forResult().Data.End, frame.WaitMail)
	lead.Send(frame.Note, "worker", "A megabyte")
	wantText(t, forAnswer().Text, "A megabyte")
}

func TestANarrowerAgentsAnswerInterruptsOnlyOnceAllowed(t *testing.T) {
	r := serving(t)
	builder, planner := r.Resident("builder"), r.Mounted(planning("planner"))
	builder.Send(frame.Note, "planner", "Any thoughts?")
	builder.Declare(frame.Activity{State: frame.Busy})
	answer := frame.SendArgs{To: "builder", Text: "Stop", Deliver: frame.DeliverInterrupt}
	wantText(t, rig.Call[frame.SendResult](planner, frame.ToolSend, answer).Text, "not interrupted")
	wantEqual(t, "deliver", builder.Mail().Envelope.Deliver, frame.DeliverSteer)
	r.OK("allow", "planner", "builder")
	rig.Call[frame.SendResult](planner, frame.ToolSend, answer)
	wantEqual(t, "deliver once allowed", builder.Mail().Envelope.Deliver, frame.DeliverInterrupt)
}

func TestOmittedModesKeepTheirValueAfterARelease(t *testing.T) {
	r := serving(t)
	planner := r.Mounted(planning("planner"))
	r.OK("release", "planner")
	r.Crash()
	rig.Must(t, planner.Start(fake.Command{Role: "planner", Session: "next", Reason: frame.New}))
	wantEqual(t, "mode", r.Role("planner").Interaction, frame.Plan)
}

func TestTheShellOfAReleasedSeatIsNotTheOperator(t *testing.T) {
	r := serving(t)
	daemon := r.Mounted(fake.Command{Role: "seated", Origin: frame.Origin{Seat: "one"}})
	r.OK("release", "seated")
	wantText(t, daemon.Shell("send", "seated", "hello").Stderr, string(frame.Forbidden))
}

func TestAStockGoodbyeSparesASessionThatAnotherConnectionDeclares(t *testing.T) {
	r := serving(t)
	lead, first, second := r.Resident("lead"), dialWire(t, r), dialWire(t, r)
	first.ok(stockHello)
	second.ok(stockHello)
	const goodbye = `{"id":2,"op":"detach","args":{"reason":"pi:quit"}}`
	first.ok(goodbye)
	wantEqual(t, "state", lead.Send(frame.Note, "scribe", "Still there?").State, frame.Idle)
	wantText(t, string(second.hear().Args), "Still there?")
	second.ok(goodbye)
	wantEqual(t, "state after the last goodbye", r.Role("scribe").State, frame.Offline)
}

func TestTheStockPluginIsIdleAfterItsLastTask(t *testing.T) {
	r := serving(t)
	lead, w := r.Resident("lead"), dialWire(t, r)
	w.ok(stockHello)
	task := lead.Send(frame.Task, "scribe", "Take the minutes").TaskID
	w.ok(`{"id":2,"op":"report","args":{"kind":"heartbeat","data":{"seq":1001,"observed":{"agent":"running"}}}}`)
	wantEqual(t, "state at work", r.Role("scribe").State, frame.Busy)
	w.ok(`{"id":3,"op":"report","args":{"kind":"complete","data":{"task_id":"` + task + `","outcome":"done"}}}`)
	wantEqual(t, "state", r.Role("scribe").State, frame.Idle)
}

func TestAnImageKeepsTheTextOnStandardInput(t *testing.T) {
	r := serving(t)
	rig.Must(t, os.WriteFile(r.Dir+"/shot.gif", []byte("GIF89a"), 0o600))
	send := r.Command("send", frame.Operator, "--image", "shot.gif")
	send.Stdin = strings.NewReader("the caption")
	rig.Must(t, send.Run())
	wantEqual(t, "text", logged(r, frame.LogQuery{})[0].Text, "the caption")
}

func TestAnAgentStartedUnderNohupStillIgnoresAHangup(t *testing.T) {
	r := serving(t)
	cmd := r.Command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", `trap "" HUP; exec "$0" as worker -- sh -c 'kill -HUP $$; echo alive'`, r.Binary}
	out, err := cmd.Output()
	rig.Must(t, err)
	wantEqual(t, "output", string(out), "alive\n")
}
