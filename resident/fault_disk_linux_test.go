package resident_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// limitSidecar lowers one of the running sidecar's resource limits, and returns what restores it.
func limitSidecar(r *rig.Rig, resource int, to uint64) (restore func()) {
	r.T.Helper()
	var was unix.Rlimit
	rig.Must(r.T, unix.Prlimit(r.SidecarPID(), resource, nil, &was))
	rig.Must(r.T, unix.Prlimit(r.SidecarPID(), resource, &unix.Rlimit{Cur: to, Max: was.Max}, nil))
	return func() { rig.Must(r.T, unix.Prlimit(r.SidecarPID(), resource, &was, nil)) }
}

func TestAFailedWriteIsAnErrorAndServiceResumes(t *testing.T) {
	r := serving(t)
	stored := outlastBadDisk(r, func() (mend func()) { return limitSidecar(r, unix.RLIMIT_FSIZE, 0) })
	r.Crash()
	wantHistory(r, stored)
}

// outlastBadDisk checks what a sidecar answers while its disk fails and once
// it is mended, with no restart. It returns the texts that were stored for the worker.
func outlastBadDisk(r *rig.Rig, spoil func() (mend func())) (stored []string) {
	t := r.T.(*testing.T)
	lead, worker, victim := r.Resident("lead"), manual(r, "worker"), r.Resident("victim")
	task := lead.Send(frame.Task, "worker", "a task")
	confirmed(r, worker)
	stored = append(stored, "a task")
	send := func(text string) error {
		note := noteTo("worker", text)
		note.OpID = text[:8]
		err := lead.Request(r.Context(), frame.OpSend, note, nil)
		if err == nil {
			stored = append(stored, text)
		}
		return err
	}

	mend := spoil()
	refused := untilRefused(t, send)
	victim.Kill()
	_, err := tryComplete(worker, task.TaskID)
	wantRefusal(t, err, frame.CodeInternal, "disk")
	newcomer := r.Host()
	wantRefusal(t, newcomer.Start(fake.Command{Role: "newcomer", Session: "N"}), frame.CodeInternal, "disk")
	r.Eventually("the roster shows that nothing has changed", func() bool {
		var now frame.Overview
		return r.Ask(frame.OpOverview, nil, &now) == nil && len(now.Roles) == 3 && now.Roles[2].Task != nil
	})

	mend()
	rig.Must(t, send("mended: a new note"))
	rig.Must(t, send(refused)) // its op_id was not used up
	rig.Must(t, newcomer.Start(fake.Command{Role: "newcomer", Session: "N"}))
	r.AwaitState("victim", frame.Offline)
	done, err := tryComplete(worker, task.TaskID)
	rig.Must(t, err)
	wantEqual(t, "an earlier verdict", done.AlreadySettled, nil)
	wantText(t, lead.Mail().Text, "Result of task "+task.TaskID)

	// A failed batch makes the sidecar push unconfirmed mail again, so there are repeats.
	for arrived := []string{stored[0]}; len(arrived) < len(stored); {
		if text := worker.Mail().Envelope.Body.Text; !slices.Contains(arrived, text) {
			wantEqual(t, "the next note", safetext.Cut(text, 40), safetext.Cut(stored[len(arrived)], 40))
			arrived = append(arrived, text)
		}
	}
	wantHistory(r, stored)
	return stored
}

// untilRefused uses up whatever room the ledger's files have to spare, and returns a text that was refused.
func untilRefused(t *testing.T, send func(text string) error) (refused string) {
	const tries = 2000
	for n, size := 0, 64<<10; n < tries; n++ {
		text := fmt.Sprintf("%08d", n) + strings.Repeat(".", size)
		if err := send(text); err != nil {
			if wantRefusal(t, err, frame.CodeInternal, "disk"); size == 0 {
				return text
			}
			size /= 16
		}
	}
	t.Fatalf("a failing disk took %d messages", tries)
	return ""
}

func wantHistory(r *rig.Rig, stored []string) {
	r.T.Helper()
	entries := slices.DeleteFunc(logged(r, frame.LogQuery{Role: "worker", Limit: frame.MaxPage, MaxText: 40}), func(e frame.Entry) bool { return e.To != "worker" })
	if got := texts(entries); !slices.EqualFunc(got, stored, func(cut, whole string) bool { return cut == safetext.Cut(whole, 40) }) {
		r.T.Fatalf("the history has %.40q, and what was acknowledged is %.40q", got, stored)
	}
}
