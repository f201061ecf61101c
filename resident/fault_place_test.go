package resident_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestMailOutlivesTheDeletionOfTheSidecarsFiles(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"ledger.db", "ledger.db-wal", "ledger.db*", "lock", "sock"} {
		t.Run(pattern, func(t *testing.T) {
			r := serving(t)
			manual(r, "lead")
			r.OK("send", "lead", "before")
			files, err := filepath.Glob(filepath.Join(r.Place.Home, pattern))
			rig.Must(t, err)
			for _, file := range files {
				rig.Must(t, os.Remove(file))
			}
			r.OK("send", "lead", "after")
			r.Signal(syscall.SIGKILL)
			wantText(t, r.OK("log"), "before", "after")
		})
	}
}

func TestAnIdleSidecarNoticesWhatIsTakenFromIt(t *testing.T) {
	t.Parallel()
	for name, take := range map[string]func(socket.Place) error{
		"socket":         func(p socket.Place) error { return os.Remove(p.Socket) },
		"folder":         func(p socket.Place) error { return os.Rename(p.Home, p.Home+".old") },
		"deleted folder": func(p socket.Place) error { return os.RemoveAll(p.Home) },
	} {
		t.Run(name, func(t *testing.T) {
			r := serving(t)
			conn := r.Operator()
			rig.Must(t, take(r.Place))
			select {
			case <-conn.Done():
			case <-r.Context().Done():
				t.Fatal("it still serves")
			}
			r.Eventually("it says why it has stopped", func() bool { return strings.Contains(r.Log(), "deleted or") })
			r.OK("ls")
		})
	}
}

func TestDeletingTheLockLetsNoSecondWriterIn(t *testing.T) {
	r := serving(t)
	defer r.Freeze(r.SidecarPID())()
	rig.Must(t, errors.Join(os.Remove(filepath.Join(r.Place.Home, "lock")), os.Remove(r.Place.Socket)))
	wantText(t, r.Run("serve").Stderr, "already serves")
}

func TestRestoreTurnsBackTheMailAndNotWhoHoldsARole(t *testing.T) {
	r := serving(t)
	lead, backup := r.Resident("lead"), filepath.Join(r.Dir, "backup.db")
	r.OK("send", "lead", "early")
	lead.Mail()
	r.Resident("removed")
	r.OK("release", "removed")
	r.OK("backup", backup)
	r.OK("rm", "removed")
	late := r.Resident("late")
	r.OK("send", "late", "undone")
	late.Mail()

	wantText(t, r.OK("restore", backup), "is kept as")
	if log := r.OK("log"); !strings.Contains(log, "early") || strings.Contains(log, "undone") {
		t.Errorf("the log after restoring:\n%s", log)
	}
	wantEqual(t, "the role that was removed", r.Role("removed").Role, "removed")
	r.OK("send", "late", "fresh")
	wantText(t, late.Mail().Text, "fresh")

	kept, err := filepath.Glob(filepath.Join(r.Place.Home, "replaced-*", "ledger.db"))
	rig.Must(t, err)
	wantEqual(t, "kept ledgers", len(kept), 1)
	r.OK("restore", kept[0])
	wantText(t, r.OK("log"), "early", "undone")
}

func TestOnlyTheOperatorReplacesTheLedger(t *testing.T) {
	r := serving(t)
	agent, backup := r.Resident("lead"), filepath.Join(r.Dir, "backup.db")
	r.OK("backup", backup)
	for _, args := range [][]string{{"restore", backup}, {"salvage"}} {
		wantText(t, agent.Shell(args...).Stderr, string(frame.Forbidden), "only the operator")
	}
	r.OK("down")
	r.Env = append(r.Env, socket.EnvTicket+"=x")
	wantText(t, r.Run("restore", backup).Stderr, string(frame.Forbidden), socket.EnvTicket)
}
