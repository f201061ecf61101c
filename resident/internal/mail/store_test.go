package mail

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

func (f *fixture) expectMail(role string, want ...string) {
	f.t.Helper()
	got := f.take(role)
	if !slices.Equal(got, want) {
		f.t.Errorf("%s got %q, want %q", role, got, want)
	}
}

func TestMailStaysOwedUntilItsReceipt(t *testing.T) {
	f := newFixture(t, "a", "b")
	first := f.send(frame.Note, "a", "b", "one")
	f.send(frame.Note, "a", "b", "two")
	f.expectMail("b", "one", "two")
	f.expectMail("b")

	f.do(func(tx *ledger.Tx) {
		f.store.Ack(tx, "b", frame.Ack{TaskID: first.MsgID})
		f.service.ClientClosed.Emit(f.clients["b"])
	})
	f.expectMail("b", "two")
	f.restart()
	f.expectMail("b", "two")
}

func TestABatchThatFailsLeavesNoMailAndEndsNoTask(t *testing.T) {
	f := newFixture(t, "a", "b")
	task := f.send(frame.Task, "a", "b", "work")
	fault := errors.New("the disk is full")
	err := f.try(func(tx *ledger.Tx) error {
		f.store.Fail(tx, task.TaskID, "lost", "")
		tx.Fail(fault)
		return nil
	})
	if err == nil || len(f.ended) > 0 {
		t.Fatalf("the batch ended with %v, and these tasks: %v", err, f.ended)
	}
	f.expectMail("a")
	f.expectMail("b", "work")
}

func TestASendIsForAllItsRecipientsOrNone(t *testing.T) {
	f := newFixture(t, "a", "b")
	_, err := f.trySend(Draft{From: "a", To: []string{"b", "nobody"}, Kind: frame.Note, Text: "hi"})
	if frame.CodeOf(err) != frame.UnknownRole {
		t.Errorf("got %v, want unknown_role", err)
	}
	f.expectMail("b")
}

func TestARepeatedSendGetsTheFirstAnswer(t *testing.T) {
	f := newFixture(t, "a", "b")
	send := func(text string) ([]frame.Sent, error) {
		d := Draft{From: "a", To: []string{"b"}, Kind: frame.Note, Text: text}
		must(t, d.Identify("op-1", ""))
		return f.trySend(d)
	}
	first, err := send("hi")
	must(t, err)
	f.restart()
	again, err := send("hi")
	must(t, err)
	if again[0].MsgID != first[0].MsgID || again[0].State != frame.Idle {
		t.Errorf("got %+v, want %+v", again, first)
	}
	_, err = send("something else")
	if frame.CodeOf(err) != frame.Conflict || frame.AsError(err).Fix == "" {
		t.Errorf("got %v, want a conflict with a fix", err)
	}
	f.expectMail("b", "hi")
}

func TestANarrowerRoleMayOnlyAnswer(t *testing.T) {
	f := newFixture(t, "broad")
	f.mount("narrow", frame.Narrowest())
	refused := func(kind frame.MailKind) bool {
		_, err := f.trySend(Draft{From: "narrow", To: []string{"broad"}, Kind: kind, Text: string(kind)})
		return err != nil
	}
	if !refused(frame.Note) {
		t.Error("it wrote first")
	}
	f.send(frame.Note, "broad", "narrow", "question")
	if refused(frame.Note) || !refused(frame.Task) {
		t.Error("it must be able to answer with a note, and not with a task")
	}
	f.expectMail("broad", "note")
}

func TestTasksGoOutOneAtATimeAndEachEndIsAnnouncedOnce(t *testing.T) {
	f := newFixture(t, "lead", "worker")
	var ids []string
	for _, text := range []string{"one", "two", "three"} {
		ids = append(ids, f.send(frame.Task, "lead", "worker", text).TaskID)
	}
	f.expectMail("worker", "one")
	f.complete("worker", ids[0], "did it")
	if f.complete("worker", ids[0], "did it again").AlreadySettled == nil {
		t.Error("a task ended twice")
	}
	f.expectMail("lead", "did it")
	f.expectMail("worker", "two")
	must(t, f.try(func(tx *ledger.Tx) error {
		f.store.Fail(tx, ids[1], "broke", "")
		_, err := f.store.Cancel(tx, ids[2], "")
		return err
	}))
	want := []EndedTask{
		{ids[0], "lead", "worker", "worker", frame.OutcomeDone, "did it"},
		{ids[1], "lead", "worker", frame.Sidecar, frame.Failed, "broke"},
		{ids[2], "lead", "worker", frame.Operator, frame.Cancelled, "Cancelled by the operator"},
	}
	if !slices.Equal(f.ended, want) {
		t.Errorf("got %v, want %v", f.ended, want)
	}
}

func TestATaskOutlivesItsHolder(t *testing.T) {
	f := newFixture(t, "lead", "worker")
	task := f.send(frame.Task, "lead", "worker", "work")
	f.expectMail("worker", "work")
	f.do(func(tx *ledger.Tx) { f.service.roles.ProcessDied(tx, f.clients["worker"].Grant.Owner.Process) })

	told := f.take("lead")
	if len(told) != 1 || !strings.Contains(told[0], "worker has died or exited with task "+task.TaskID+" open") {
		t.Errorf("the sender was told %q", told)
	}
	sent := f.send(frame.Note, frame.Operator, "worker", "later")
	if !sent.Queued || sent.State != frame.Offline {
		t.Errorf("a send to a role with no holder is answered with %+v", sent)
	}
	f.mount("worker", frame.Broadest())
	f.expectMail("worker", "work", "later")
}
