//go:build realhosts

package resident_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// These tests need strace with the right to attach, and unshare with user namespaces.

func TestAFullDiskIsAnErrorAndServiceResumes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// Only the sidecar sees the small disk, so its socket goes elsewhere.
	r.Place.Socket = filepath.Join(r.Dir, "sock")
	rig.Must(t, r.Place.MakeHome())
	r.ServeWith(wrapped(r.Command("serve"), "unshare", "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs -o size=8m,mode=700 tmpfs "$BEDSIT_HOME" && exec "$@"`, "sh"))
	ballast := filepath.Join("/proc", strconv.Itoa(r.SidecarPID()), "root", r.Place.Home, "ballast")
	outlastBadDisk(r, func() (mend func()) {
		if err := os.WriteFile(ballast, make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk is not full: %v", err)
		}
		return func() { rig.Must(t, os.Remove(ballast)) }
	})
}

func TestAFailedSyncIsAnErrorAndServiceResumes(t *testing.T) {
	r := serving(t)
	stored := outlastBadDisk(r, func() (mend func()) {
		stop := traceSidecar(r, "-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO")
		return func() { stop() }
	})
	wantEqual(t, "messages acknowledged, none of them while syncs failed", len(stored), 3)
	r.Crash()
	wantHistory(r, stored)
}

func TestTheSyncComesBeforeTheAnswerAndThePush(t *testing.T) {
	r := serving(t)
	lead, worker := r.Resident("lead"), manual(r, "worker")
	// A call is listed when it returns. Syncs are held up, so that any answer that does not wait is listed first.
	stop := traceSidecar(r, "--successful-only", "--decode-fds=path", "--string-limit=65536",
		"-e", "trace=/write|send|sync", "-e", "inject=fsync,fdatasync:delay_enter=30ms")
	ids := map[string]string{}
	for n, kind := range []frame.MailKind{frame.Note, frame.Note, frame.Task} {
		text := fmt.Sprintf("traced message %d", n)
		ids[text] = lead.Send(kind, "worker", text).MsgID
		worker.Mail()
	}
	lead.ExpectNo(frame.OpAssign) // a round trip, so the last write has been listed
	calls := stop()

	for text, id := range ids {
		written := slices.IndexFunc(calls, func(c tracedCall) bool {
			return strings.HasPrefix(c.file, r.Place.Home) && strings.Contains(c.rest, text)
		})
		if written < 0 {
			t.Fatalf("%q was never written to the state folder", text)
		}
		synced := slices.IndexFunc(calls[written:], func(c tracedCall) bool {
			return strings.HasSuffix(c.name, "sync") && c.file == calls[written].file
		})
		told := 0
		for at, c := range calls {
			if strings.HasPrefix(c.file, "socket:") && strings.Contains(c.rest, id) {
				if told++; synced < 0 || at < written+synced {
					t.Errorf("%q left before %s was synced: %.300s", text, calls[written].file, c.rest)
				}
			}
		}
		wantEqual(t, "writes that tell of "+text, told, 2) // the answer and the push
	}
}

func TestTheFirstSendAfterARestWaitsForOneWriteAndOneSync(t *testing.T) {
	r := serving(t)
	lead := r.Resident("lead")
	log := r.Place.Ledger() + "-wal"
	r.Eventually("the log is emptied", func() bool { info, err := os.Stat(log); return err == nil && info.Size() == 0 })
	lead.ExpectNo(frame.OpAssign) // a round trip, so the writer has finished with that
	stop := traceSidecar(r, "--decode-fds=path", "-e", "trace=/write|sync")
	lead.Send(frame.Note, frame.Operator, "after a rest")
	lead.ExpectNo(frame.OpAssign)
	var before []string
	for _, c := range stop() {
		if strings.HasPrefix(c.file, "socket:") {
			break
		} else if strings.HasPrefix(c.file, r.Place.Ledger()) {
			before = append(before, c.name)
		}
	}
	wantEqual(t, "calls before the answer", strings.Join(before, " "), "pwrite64 fdatasync")
}

// tracedCall is a system call on a descriptor.
type tracedCall struct{ name, file, rest string }

// traceSidecar returns once strace has attached to the sidecar. stop detaches it, and returns the calls.
func traceSidecar(r *rig.Rig, options ...string) (stop func() []tracedCall) {
	r.T.Helper()
	trace := filepath.Join(r.T.TempDir(), "trace")
	strace := exec.Command("strace", append(options, "--follow-forks", "--output", trace, "--attach", strconv.Itoa(r.SidecarPID()))...)
	stderr, err := strace.StderrPipe()
	rig.Must(r.T, errors.Join(err, strace.Start()))
	said := bufio.NewReader(stderr)
	stop = sync.OnceValue(func() (calls []tracedCall) {
		_ = strace.Process.Signal(syscall.SIGINT) // it may have given up already
		_, _ = io.Copy(io.Discard, said)
		_ = strace.Wait() // it ends by that signal
		lines, err := os.ReadFile(trace)
		rig.Must(r.T, err)
		for _, m := range regexp.MustCompile(`(?m)^\d+ +(\w+)\(\d+<([^>]*)>(.*)`).FindAllStringSubmatch(string(lines), -1) {
			calls = append(calls, tracedCall{m[1], m[2], m[3]})
		}
		return calls
	})
	r.T.Cleanup(func() { stop() })
	if line, _ := said.ReadString('\n'); !strings.Contains(line, "attached") {
		r.T.Fatalf("strace cannot attach: %s", line)
	}
	return stop
}
