package resident_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestRingsStopAfterSixteenHopsUntilAPersonSpeaks(t *testing.T) {
	r := serving(t)
	for _, size := range []int{2, 3} {
		var agents []*rig.Agent
		for i := range size {
			agents = append(agents, manual(r, strconv.Itoa(10*size+i)))
		}
		at := func(hop int) *rig.Agent { return agents[hop%size] }
		for hop := range 16 {
			wantEqual(t, "queued", at(hop).Send(frame.Note, at(hop+1).Welcome.Role, "thanks").Queued, false)
			// The prompt that carries the message is its receipt, and no person.
			at(hop + 1).Declare(frame.Activity{Prompt: new(at(hop + 1).Mail().Text)})
		}
		last := at(17)
		held := at(16).Send(frame.Note, last.Welcome.Role, "thanks again")
		wantText(t, held.Remark, "16 times")
		last.ExpectNo(frame.OpAssign)
		wantText(t, r.OK("ls"), last.Welcome.Role+": mail is held")
		wantEqual(t, "delivery", logged(r, frame.LogQuery{ID: held.MsgID})[0].Delivery, frame.DeliveryHeld)

		if size == 2 {
			last.Declare(frame.Activity{State: frame.Busy, Prompt: new("go on")})
		} else {
			r.OK("send", last.Welcome.Role, "go on")
		}
		wantEqual(t, "the held message", confirmed(r, last).Envelope.ID, held.MsgID)
		wantEqual(t, "queued", last.Send(frame.Note, at(18).Welcome.Role, "afresh").Queued, false)
	}
}

func TestALeadCanHandOutAnyNumberOfTasks(t *testing.T) {
	r := serving(t)
	lead, worker := r.Resident("lead"), r.Resident("worker")
	for range 40 {
		wantEqual(t, "queued", lead.Send(frame.Task, "worker", "work").Queued, false)
		confirmed(r, worker)
		worker.Send(frame.Note, "lead", "on it")
		finish(worker, "done")
		worker.Send(frame.Note, "lead", "by the way")
		for range 3 {
			lead.Mail()
		}
	}
}

func withModes(role string, modes frame.Modes) fake.Command {
	return fake.Command{Role: role, Origin: frame.Origin{Permissions: frame.Permissions{Modes: modes}}}
}

func TestANarrowerAgentMayOnlyAnswerABroaderOne(t *testing.T) {
	r := serving(t)
	broad := r.Resident("broad")
	narrow, planner := r.Mounted(withModes("narrow", frame.Modes{Runtime: frame.RuntimeAuto})), r.Mounted(withModes("planner", frame.Modes{Interaction: frame.Plan}))
	wantRefusal(t, trySend(narrow, frame.Note, "broad", "first"), frame.RuntimeEscalationDenied, "`bedsit allow narrow broad`", "bedsit allow --project")
	wantRefusal(t, trySend(planner, frame.Note, "broad", "first"), frame.InteractionEscalationDenied)
	narrow.Send(frame.Note, frame.Operator, "anyone may write to the operator")

	broad.Send(frame.Task, "narrow", "work")
	narrow.Mail()
	r.Crash()
	narrow.Send(frame.Note, "broad", "an answer")
	wantRefusal(t, trySend(narrow, frame.Task, "broad", "a task"), frame.RuntimeEscalationDenied)
	_, err := rig.Try[frame.Sent](narrow, frame.ToolHandoff, frame.HandoffArgs{To: "broad", Text: "a task"})
	wantRefusal(t, err, frame.RuntimeEscalationDenied)
	_, err = rig.Try[frame.Interrupted](narrow, frame.ToolInterrupt, frame.InterruptArgs{Role: "broad"})
	wantRefusal(t, err, frame.RuntimeEscalationDenied)

	r.OK("allow", "narrow", "broad")
	narrow.Send(frame.Task, "broad", "a task")
	stranger := withModes("stranger", frame.Narrowest())
	stranger.Origin.Cwd = t.TempDir()
	elsewhere := r.Mounted(stranger)
	for _, scope := range []string{"--project", "--every-project"} {
		r.OK("allow", scope)
		planner.Send(frame.Task, "broad", "a task")
		wantRefusal(t, trySend(elsewhere, frame.Task, "broad", "a task"), frame.RuntimeEscalationDenied)
		r.OK("allow", "--revoke", scope)
		wantRefusal(t, trySend(planner, frame.Task, "broad", "a task"), frame.InteractionEscalationDenied)
	}

	// A host that is unsure of its modes counts as broad when it receives.
	narrow.Send(frame.Task, "stranger", "fine")
	elsewhere.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Narrowest(), AtMost: new(frame.Broadest())}})
	wantRefusal(t, trySend(narrow, frame.Task, "stranger", "not now"), frame.RuntimeEscalationDenied)
}

func TestMailGoesBackIfItsRecipientIsMadeBroaderFirst(t *testing.T) {
	r := serving(t)
	auto := frame.Modes{Runtime: frame.RuntimeAuto}
	idle := withModes("idle", auto)
	idle.Mail = fake.NoPush
	sender, recipient := r.Mounted(withModes("sender", auto)), r.Mounted(idle)
	note, task := sender.Send(frame.Note, "idle", "a note").MsgID, sender.Send(frame.Task, "idle", "a task").TaskID
	r.OK("send", "idle", "from the operator")
	r.Crash()
	pulled := recipient.Declare(frame.Activity{State: frame.Busy, Pull: &frame.Pull{}, Permissions: frame.Permissions{Modes: frame.Broadest()}})
	wantEqual(t, "messages pulled", len(pulled.Mail), 1)
	wantText(t, pulled.Mail[0].Text, "from the operator")
	wantText(t, sender.Mail().Text, note, "not delivered", "`bedsit allow sender idle`")
	wantText(t, sender.Mail().Text, task, "failed", string(frame.RuntimeEscalationDenied))
}

func TestSettingsAddProseAndOnlyNarrowWhomARoleWritesTo(t *testing.T) {
	r := serving(t)
	project := filepath.Join(r.Dir, ".bedsit.toml")
	rig.Must(t, errors.Join(
		os.WriteFile(r.Place.Config(), []byte("[roles.a]\nprose = 'Review only.'\nmay_write_to = ['b', 'c']\n"), 0o600),
		os.WriteFile(project, []byte("[roles.a]\nprose = 'Mind the parser.'\nmay_write_to = ['b', 'd']\n"), 0o600)))
	a, _, _, _ := r.Resident("a"), r.Resident("b"), r.Resident("c"), r.Resident("d")
	wantText(t, a.Welcome.Prose, "Review only.", "Mind the parser.")
	a.Send(frame.Note, "b", "allowed by both")
	wantRefusal(t, trySend(a, frame.Note, "c", "no"), frame.ACLDenied, project)
	wantRefusal(t, trySend(a, frame.Note, "d", "no"), frame.ACLDenied, r.Place.Config())

	rig.Must(t, os.WriteFile(project, []byte("[roles.a\n"), 0o600))
	wantRefusal(t, trySend(a, frame.Note, "c", "no"), frame.Invalid, project)
	var status frame.Status
	rig.Must(t, r.Ask(frame.OpStatus, nil, &status))
	wantText(t, strings.Join(status.Problems, ""), project)
}
