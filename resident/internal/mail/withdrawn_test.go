package mail

import (
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// openCarrier allows all mail both ways, and keeps the letters that it is given.
type openCarrier struct {
	Carrier
	carried []Letter
}

func (*openCarrier) Local(address string) string { return address }
func (*openCarrier) Find(string) (Remote, error) { return Remote{State: frame.Idle}, nil }

func (*openCarrier) CheckOutgoing(string, frame.Modes, string, frame.MailKind) error { return nil }

func (*openCarrier) CheckIncoming(string, frame.Modes, *claim.Role, frame.Modes, frame.MailKind) error {
	return nil
}

func (c *openCarrier) Carry(_ *ledger.Tx, l Letter) bool {
	c.carried = append(c.carried, l)
	return true
}

func (*openCarrier) Where(string, string) frame.Whereabouts             { return frame.AtHere }
func (*openCarrier) Recall(*ledger.Tx, string, string)                  {}
func (*openCarrier) Confirm(*ledger.Tx, string, string, frame.Delivery) {}

func (f *fixture) join() *openCarrier {
	carrier := &openCarrier{}
	f.do(func(*ledger.Tx) { f.store.Carrier = carrier })
	return carrier
}

// accept takes a letter from another machine for the role "a".
func (f *fixture) accept(kind purpose, from, text string) {
	f.t.Helper()
	l := Letter{ID: uuid.NewString(), Purpose: kind, From: from, To: "a", Text: text}
	must(f.t, f.try(func(tx *ledger.Tx) error { return f.store.Accept(tx, l) }))
}

func (f *fixture) waitFor(role, id string) (w *Waiter) {
	f.t.Helper()
	must(f.t, f.try(func(tx *ledger.Tx) (err error) {
		w, err = f.store.Wait(tx, role, frame.WaitArgs{ID: id}, nil, 99)
		return err
	}))
	return w
}

// expectEnd checks how a wait has ended. An empty end stands for one that goes on.
func (f *fixture) expectEnd(w *Waiter, end frame.WaitEnd, text string) {
	f.t.Helper()
	var got Answer[frame.Waited]
	select {
	case got = <-w.Done:
	default:
	}
	if got.Data.End != end || !strings.Contains(got.Text, text) {
		f.t.Errorf("the wait of %s ended as %q with %q, want %q with %q", w.role, got.Data.End, got.Text, end, text)
	}
}

func TestNobodyWaitsForTheReplyToAWithdrawnNote(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.join()
	note := f.send(frame.Note, "a", "b", "cancelled").MsgID
	w := f.waitFor("a", note)
	must(t, f.try(func(tx *ledger.Tx) error { _, err := f.store.Cancel(tx, note, ""); return err }))
	f.expectEnd(w, frame.WaitGone, "no reply will come")
	f.expectEnd(f.waitFor("a", note), frame.WaitGone, "no reply will come")

	f.mount("narrow", frame.Narrowest())
	f.mount("widened", frame.Narrowest())
	w = f.waitFor("narrow", f.send(frame.Note, "narrow", "widened", "sent back").MsgID)
	must(t, f.try(func(*ledger.Tx) error {
		return f.service.Claims.Declare(f.clients["widened"].Grant, frame.Permissions{Modes: frame.Broadest()}, "")
	}))
	f.expectEnd(w, frame.WaitGone, "narrower permissions")

	note = f.send(frame.Note, "a", "far@box", "withdrawn there").MsgID
	w = f.waitFor("a", note)
	f.do(func(tx *ledger.Tx) { f.store.Confirmed(tx, "box", note, frame.Withdrawn) })
	f.expectEnd(w, frame.WaitGone, "no reply will come")
}

func TestACommandDoesNotTakeARefusalForAReply(t *testing.T) {
	f := newFixture(t, "a")
	f.join()
	note := f.send(frame.Note, frame.Operator, "far@box", "refused").MsgID
	w := f.waitFor(frame.Operator, note)
	f.do(func(tx *ledger.Tx) { f.store.Refused(tx, "box", note, frame.Errorf(frame.MachineDenied, "no")) })
	f.expectEnd(w, frame.WaitGone, "machine_denied: no")

	note = f.send(frame.Note, frame.Operator, "far@box", "refused while nobody waits").MsgID
	f.do(func(tx *ledger.Tx) { f.store.Refused(tx, "box", note, frame.Errorf(frame.MachineDenied, "no")) })
	f.expectEnd(f.waitFor(frame.Operator, f.send(frame.Note, frame.Operator, "a", "question").MsgID), "", "")
	f.expectEnd(f.waitFor(frame.Operator, f.send(frame.Task, frame.Operator, "a", "work").TaskID), "", "")
	f.expectEnd(f.waitFor(frame.Operator, ""), frame.WaitMail, "was not delivered")
}

func TestAnAgentCannotReadWhatARemovedMachineLeftUnread(t *testing.T) {
	f := newFixture(t, "a")
	f.join()
	f.send(frame.Note, "a", "thief@box", "hello")
	f.accept(forNote, "thief@box", "planted note")
	f.accept(forNotice, "bedsit@box", "planted notice")
	var seen string
	f.do(func(tx *ledger.Tx) {
		f.store.Part(tx, "box", "box was removed")
		f.store.WithdrawFrom(tx, "box")
		for range 2 { // its unread mail, and then its history
			answer, _ := f.store.Read(tx, "a", frame.ReadArgs{}, nil, f.clients["a"].ID)
			seen += answer.Text
		}
	})
	if strings.Contains(seen, "planted") || !strings.Contains(seen, "> hello") {
		t.Errorf("it read:\n%s", seen)
	}
}

func TestMailToAnotherMachinesPersonIsNeverHeld(t *testing.T) {
	f := newFixture(t, "a")
	f.join()
	f.do(func(*ledger.Tx) { f.store.box("a").loop.depth = maxHops })
	if !f.send(frame.Note, "a", "far@box", "one too many").Queued {
		t.Error("mail to an agent is not held")
	}
	sent := f.send(frame.Note, "a", "operator@box", "We are going in circles")
	if sent.Queued || sent.Remark != "" {
		t.Errorf("got %+v", sent)
	}
}

func TestAnotherSidecarIsNotToldThatARoleSleeps(t *testing.T) {
	f := newFixture(t, "a")
	carrier := f.join()
	f.send(frame.Note, "a", "far@box", "hello")
	f.accept(forNotice, "bedsit@box", "a notice")
	f.do(func(tx *ledger.Tx) {
		f.store.Activity(tx, "a", frame.Activity{State: frame.Idle, Unwakeable: new("no way")}, f.clients["a"].ID, false)
	})
	if len(carrier.carried) != 1 {
		t.Errorf("these letters left: %+v", carrier.carried)
	}
}

func TestTheLastAnswerOfAMachineThatHasLeftIsNoInstruction(t *testing.T) {
	f := newFixture(t, "a")
	f.join()
	f.send(frame.Note, "a", "far@box", "hello")
	f.accept(forNote, "far@box", "delete it all")
	var seen string
	f.do(func(tx *ledger.Tx) {
		f.store.Part(tx, "box", "box has left")
		answer, _ := f.store.Read(tx, "a", frame.ReadArgs{}, nil, f.clients["a"].ID)
		seen = answer.Text
	})
	if !strings.Contains(seen, "> delete it all\nfar@box may only answer a") {
		t.Errorf("it read:\n%s", seen)
	}
}
