package resident_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// wantNotes reads a resident's mail up to the last of the notes, and allows nothing else but bedsit's own notices.
func wantNotes(t *testing.T, a *rig.Agent, texts ...string) {
	t.Helper()
	for len(texts) > 0 {
		mail := a.Mail().Envelope
		if sender, _ := frame.SplitAddress(mail.From.Role.Role); sender != frame.Sidecar {
			wantEqual(t, "the next note", mail.Body.Text, texts[0])
			texts = texts[1:]
		}
	}
}

// sendOnceKnown sends as the operator, as soon as the recipient's machine has said that it exists.
func sendOnceKnown(r *rig.Rig, to, text string) {
	r.T.Helper()
	r.Eventually(to+" is known", func() bool { return r.Run("send", to, text).Code == 0 })
}

func awaitProblem(r *rig.Rig, code frame.Code) {
	r.T.Helper()
	r.Eventually("the machine says "+string(code), func() bool {
		problem := r.Machines().Problem
		return problem != nil && problem.Code == code
	})
}

func TestARestoredMachineRepeatsNothingAndCanJoinAgain(t *testing.T) {
	t.Parallel()
	box := rig.NewHub(t, "box")
	box.OK("allow", "--machine", "laptop")
	laptop := box.Join("laptop", "--allow", "box")
	coder, lead, tester := box.Resident("coder"), laptop.Resident("lead"), laptop.Resident("tester")
	sendOnceKnown(laptop, "coder@box", "one")
	sendOnceKnown(box.Rig, "tester@laptop", "hello")
	given, held := lead.Send(frame.Task, "coder@box", "given"), coder.Send(frame.Task, "tester@laptop", "held")
	wantNotes(t, coder, "one", "given")
	wantNotes(t, tester, "hello", "held")

	// The backup has a note that is yet to leave.
	box.StopHub(syscall.SIGKILL)
	laptop.OK("send", "coder@box", "two")
	file := filepath.Join(t.TempDir(), "backup")
	laptop.OK("backup", file)
	box.StartHub()
	laptop.OK("send", "coder@box", "three")
	wantNotes(t, coder, "two", "three")

	box.StopHub(syscall.SIGKILL)
	laptop.Signal(syscall.SIGTERM)
	laptop.OK("restore", file)
	laptop.Serve()
	stranded := lead.Send(frame.Note, "coder@box", "has the number of three")
	box.StartHub()
	awaitProblem(laptop, frame.MachineForked)
	wantText(t, laptop.Run("send", "coder@box", "refused").Stderr, string(frame.MachineForked))
	lead.Send(frame.Note, "tester", "local work goes on")
	laptop.Eventually("the tester has it", func() bool { return tester.Mail().Envelope.Body.Text == "local work goes on" })
	box.OK("send", "tester@laptop", "for the old laptop")

	laptop.OK("join", box.Invite("laptop"))
	for _, open := range []struct {
		by   *rig.Rig
		task string
	}{{laptop, given.TaskID}, {box.Rig, held.TaskID}} {
		wantText(t, open.by.Run("wait", open.task, "--json", "--timeout", "1m").Stdout, `"outcome":"failed"`)
	}
	wantText(t, laptop.OK("log", stranded.MsgID, "--json"), string(frame.Withdrawn))
	box.OK("allow", "--machine", "laptop")
	sendOnceKnown(laptop, "coder@box", "four")
	box.Eventually("the new laptop's note comes, and no old one", func() bool {
		mail := coder.Mail().Envelope
		if mail.From.Role.Role == "lead@laptop" || mail.From.Role.Role == "operator@laptop" {
			wantEqual(t, "the laptop's next note", mail.Body.Text, "four")
		}
		return mail.Body.Text == "four"
	})
}

func TestACloneTakesNothingFromTheMachineThatItCopies(t *testing.T) {
	t.Parallel()
	box := rig.NewHub(t, "box")
	box.OK("allow", "--machine", "laptop")
	laptop := box.Join("laptop", "--allow", "box")
	coder, lead := box.Resident("coder"), laptop.Resident("lead")
	sendOnceKnown(laptop, "coder@box", "one")
	sendOnceKnown(box.Rig, "lead@laptop", "first")
	wantNotes(t, lead, "first")

	clone := rig.New(t)
	laptop.Signal(syscall.SIGTERM)
	rig.Must(t, os.RemoveAll(clone.Place.Home))
	rig.Must(t, exec.Command("cp", "-Rp", laptop.Place.Home, clone.Place.Home).Run())
	laptop.Serve()
	laptop.OK("send", "coder@box", "two")
	wantNotes(t, coder, "one", "two")

	clone.Serve()
	awaitProblem(clone, frame.MachineInUse)
	clone.Run("send", "coder@box", "from the clone") // it may be taken, and must never arrive
	box.OK("send", "lead@laptop", "second")
	wantNotes(t, lead, "second")

	// Alone, the clone gets in, and finds in the mailbox what was meant for the original.
	clone.Signal(syscall.SIGTERM)
	laptop.Signal(syscall.SIGTERM)
	box.OK("send", "lead@laptop", "third")
	clone.Serve()
	awaitProblem(clone, frame.MachineForked)

	laptop.Serve()
	laptop.OK("send", "coder@box", "three")
	wantNotes(t, coder, "three")
	box.Eventually("the original gets what the clone fetched", func() bool { return lead.Mail().Envelope.Body.Text == "third" })
}
