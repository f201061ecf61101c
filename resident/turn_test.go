package resident_test

import (
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestAWaitThatItsTurnLeftBehindTakesNoMail(t *testing.T) {
	for name, next := range map[string]frame.Activity{
		"the turn ends":   {State: frame.Idle},
		"a prompt starts": {State: frame.Busy, Prompt: new("something else")},
	} {
		t.Run(name, func(t *testing.T) {
			r := serving(t)
			a, b := r.Mounted(fake.Command{Role: "a", Mail: fake.NoPush}), r.Resident("b")
			// Nothing shows that a wait has begun, so the scene is repeated until the wait came first.
			for pause := time.Millisecond; pause < rig.Patience; pause *= 4 {
				a.Declare(frame.Activity{State: frame.Busy})
				ended := make(chan frame.Result[frame.Waited], 1)
				go func() {
					result, _ := rig.Try[frame.Waited](a, frame.ToolWait, frame.WaitArgs{From: "b"})
					ended <- result
				}()
				time.Sleep(pause)
				a.Declare(next)
				ring := rig.Call[frame.Waited](b, frame.ToolWait, frame.WaitArgs{From: "a", Timeout: 0.05})
				sent := b.Send(frame.Note, "a", "the answer")
				result := <-ended
				if ring.Data.End == frame.WaitTimeout && result.Receipts == nil && result.Data.Message == nil {
					wantText(t, result.Text, "delivered by itself")
					wantEqual(t, "what is delivered", a.Declare(frame.Activity{Pull: &frame.Pull{}}).Mail[0].Envelope.ID, sent.MsgID)
					return
				}
				rig.Must(t, a.Request(r.Context(), frame.OpAck, frame.Ack{TaskID: sent.MsgID}, nil))
			}
			t.Fatal("the wait took mail, or counted in a deadlock")
		})
	}
}

func TestMailInAToolResultComesAgainUnlessItIsConfirmed(t *testing.T) {
	r := serving(t)
	b, w := r.Resident("b"), dialWire(t, r)
	w.ok(`{"id":1,"op":"hello","args":{"protocol":1,"mount":{"role":"hooked","session":"S"}}}`)
	w.ok(`{"id":2,"op":"activity","args":{"state":"busy"}}`)
	id := b.Send(frame.Note, "hooked", "The API\nis \x1b[1mfrozen.").MsgID
	wantText(t, w.ok(`{"id":3,"op":"call","args":{"tool":"wait"}}`), `"receipts":["`+id)
	wantText(t, w.ok(`{"id":4,"op":"activity","args":{"state":"idle","pull":{}}}`), id, `"subject":"The API is \\x1b[1mfrozen."`)

	// What the host says it holds is not given again, and is not confirmed either.
	w.ok(`{"id":5,"op":"activity","args":{"holding":["` + id + `"],"trouble":"the transcript of Host 9 cannot be read"}}`)
	wantText(t, w.ok(`{"id":6,"op":"call","args":{"tool":"wait","args":{"timeout":0.01}}}`), `"end":"timeout"`)
	wantText(t, rig.Call[frame.Who](b, frame.ToolWho, nil).Text, "1 unread; the transcript of Host 9 cannot be read")
}

func TestUnreadableModesAreNamedAsTheCause(t *testing.T) {
	r := serving(t)
	const why = "the mode of Host 9.1 cannot be read"
	a, b := r.Resident("a"), r.Mounted(withModes("b", frame.Modes{Runtime: frame.RuntimeAuto}))
	a.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Narrowest(), AtMost: new(frame.Broadest()), Unreadable: why}})
	wantEqual(t, "the field", r.Role("a").Unreadable, why)
	wantText(t, r.OK("ls"), "a: "+why)
	wantRefusal(t, trySend(a, frame.Task, "b", "x"), frame.RuntimeEscalationDenied, why)
	wantRefusal(t, trySend(b, frame.Task, "a", "x"), frame.RuntimeEscalationDenied, why)
}
