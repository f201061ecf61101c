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

// restore puts a machine back to a backup that the other has seen it move on from, and has it join again.
func (m *machineStorm) restore(victim int) {
	s, other := m.storms[victim], m.storms[1-victim]
	// What the restore excuses must not hide what an earlier fault has lost.
	began := s.history.now()
	s.await("the mail so far has arrived, and its tasks have ended", func() bool { return len(s.history.outstandingOf(began)) == 0 })
	file := filepath.Join(m.t.TempDir(), "backup")
	s.rig.OK("backup", file)
	m.awaitCrossings(1+m.dice.IntN(10), s.machine)
	m.dismiss[victim]()
	rejoined := s.history.restore(s.machine, m.players[victim][0].role, m.players[victim][1].role)
	s.rig.OK("down") // or the restore would start a sidecar that is not the rig's
	s.rig.Signal(syscall.SIGKILL)
	s.rig.OK("restore", file)
	s.rig.Serve()
	m.sendInVain(s.rig, victim)
	awaitProblem(s.rig, frame.MachineForked)
	m.letWork(1 - victim)

	s.rig.OK("join", m.hub.Invite(s.machine), "--hub", m.cables[victim].address())
	s.awaitRoles()
	other.awaitRoles()
	// A note under the new keys shows that the other machine has ended the old link.
	s.rig.OK("send", "operator@"+other.machine, "back again")
	s.await("the other machine has its note", func() bool { return s.rig.Machine(other.machine).Waiting == 0 })
	for _, p := range rejoined() {
		s.await(p.text+" is given up, or is with the new machine", func() bool {
			entry := entryOf(other.rig, p.id)
			return entry.Delivery == frame.Withdrawn || entry.Outcome == frame.Failed || s.rig.Run("log", p.id).Code == 0
		})
	}
	m.play(victim)
}

// clone starts a copy of a machine's state folder: beside the original, and then in its absence.
func (m *machineStorm) clone(victim int) {
	s, clone := m.storms[victim], rig.New(m.t)
	s.rig.Signal(syscall.SIGKILL)
	rig.Must(m.t, os.RemoveAll(clone.Place.Home))
	rig.Must(m.t, exec.Command("cp", "-Rp", s.rig.Place.Home, clone.Place.Home).Run())
	s.rig.Serve()
	m.awaitCrossings(1+m.dice.IntN(10), s.machine)

	clone.Serve()
	awaitProblem(clone, frame.MachineInUse)
	m.sendInVain(clone, victim)
	m.letWork(victim)

	// Alone, the clone gets in, and finds in the mailbox what was meant for the original.
	s.rig.Signal(syscall.SIGKILL)
	clone.Signal(syscall.SIGKILL)
	m.awaitMailbox(victim)
	clone.Serve()
	awaitProblem(clone, frame.MachineForked)
	clone.Signal(syscall.SIGTERM)
	s.rig.Serve()
}

// sendInVain writes to the other machine from a ledger that is behind. That may be accepted, and the history objects if it arrives.
func (m *machineStorm) sendInVain(behind *rig.Rig, victim int) {
	behind.Run("send", frame.JoinAddress(m.players[1-victim][0].role, m.storms[1-victim].machine), "from a ledger that is behind")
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
