package resident_test

import (
	"fmt"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// plugin sends the frames that Onlyne's plugin does.
type plugin struct {
	*wire
	seq     int
	welcome string
}

func mountPlugin(t *testing.T, r *rig.Rig, session string) *plugin {
	p := &plugin{wire: dialWire(t, r), seq: 1000}
	p.welcome = p.ok(`{"id":1,"op":"hello","args":{"protocol":1,"plugin":"pi-onlyne","kind":"agent",
		"capabilities":["register","report","inject","recycle","resume"],"mount":{"role":"scribe","session":"` + session + `"}}}`)
	return p
}

// take confirms the next message.
func (p *plugin) take() {
	p.t.Helper()
	var assign frame.Assign
	rig.Must(p.t, frame.JSON.Unmarshal(p.hear().Args, &assign))
	p.ok(`{"id":2,"op":"assign_ack","args":{"task_id":"` + assign.TaskID + `","accepted":true}}`)
}

func (p *plugin) beat(agent string) {
	p.seq++
	p.ok(fmt.Sprintf(`{"id":3,"op":"report","args":{"kind":"heartbeat","data":{"seq":%d,"observed":{"agent":%q}}}}`, p.seq, agent))
}

func TestOnlynesReplacementsKeepTheClaimAndTheMail(t *testing.T) {
	for _, c := range []struct{ reason, next string }{{"new", "S2"}, {"resume", "S2"}, {"fork", "S2"}, {"reload", "S1"}, {"new", "S1"}} {
		t.Run(c.reason+" "+c.next, func(t *testing.T) {
			r := serving(t)
			lead, p := manual(r, "lead"), mountPlugin(t, r, "S1")
			wantText(t, p.welcome, "onlyne_send", "onlyne_complete")
			task := lead.Send(frame.Task, "scribe", "Take the minutes").TaskID
			p.take()
			p.beat("running")
			lead.Send(frame.Note, "scribe", "Queued behind the turn")
			p.take()
			p.ok(`{"id":5,"op":"detach","args":{"reason":"pi:` + c.reason + `"}}`)

			p = mountPlugin(t, r, c.next)
			wantText(t, string(p.hear().Args), "Queued behind the turn")
			wantText(t, string(p.hear().Args), task, "assigned again")
			lead.ExpectNo(frame.OpAssign)
		})
	}
}

// beating is a fake host that reports as the plugin does. Unlike [plugin], it leaves the test an operator.
type beating struct {
	*rig.Agent
	r   *rig.Rig
	seq int64
}

func (b *beating) beat(agent string) {
	b.seq++
	beat := frame.Report{Kind: frame.ReportHeartbeat, Data: frame.ReportData{Seq: b.seq, Observed: &frame.Observed{Agent: agent}}}
	rig.Must(b.r.T, b.Request(b.r.Context(), frame.OpReport, beat, nil))
}

func (b *beating) complete(task, head string) (done frame.Completed) {
	report := frame.Report{Kind: frame.ReportComplete, Data: frame.ReportData{TaskID: task, Outcome: frame.OutcomeDone, Head: head}}
	rig.Must(b.r.T, b.Request(b.r.Context(), frame.OpReport, report, &done))
	return done
}

func TestOnlynesResultIsNotDroppedAfterACancel(t *testing.T) {
	r := serving(t)
	lead, p := r.Resident("lead"), &beating{Agent: manual(r, "scribe"), r: r}
	give := func() string {
		task := lead.Send(frame.Task, "scribe", "work").TaskID
		confirmed(r, p.Agent)
		p.beat("running")
		return task
	}
	cancel := func(task string) {
		r.OK("cancel", task)
		confirmed(r, p.Agent)
		lead.Mail()
	}

	// The next task came in the turn of the cancelled one, so the result may be for either.
	first := give()
	cancel(first)
	second := give()
	wantText(t, p.complete(first, "for one of them").AlreadySettled.Head, second, "still open")
	wantText(t, lead.Mail().Text, "for one of them", first, second)

	// After that turn has ended, it is for the next. The plugin then stays one task behind.
	cancel(second)
	p.beat("idle")
	named := second
	for range 2 {
		task := give()
		wantEqual(t, "the task that ends", p.complete(named, "done").TaskID, task)
		wantText(t, lead.Mail().Text, "Result of task "+task)
		named = task
	}
}

func TestATurnThatNoMailStartedIsAPersonsForOnlyne(t *testing.T) {
	for _, typed := range []bool{true, false} {
		t.Run(fmt.Sprint("typed ", typed), func(t *testing.T) {
			r := serving(t)
			other, p := manual(r, "other"), &beating{Agent: manual(r, "scribe"), r: r}
			p.beat("idle")
			var sent frame.Sent
			for range 9 {
				if typed {
					p.beat("running")
				}
				if sent = p.Send(frame.Note, "other", "question"); sent.Queued {
					break
				}
				p.beat("idle")
				confirmed(r, other)
				other.Send(frame.Note, "scribe", "answer")
				confirmed(r, p.Agent)
				p.beat("running")
				p.beat("idle")
			}
			wantEqual(t, "held", sent.Queued, !typed)
		})
	}
}
