package resident_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestAGigabyteOfTestOutputTakesFlatMemory(t *testing.T) {
	r := newLaneRig(t, `echo first; head -c "$(cat size)" /dev/zero; echo last; exit 1`)
	agent := r.Resident("loud")
	peakAfter := func(size int) int {
		r.write("size", strconv.Itoa(size))
		run := rig.Call[frame.TestRun](agent, frame.ToolRunTests, frame.RunTestsArgs{}).Data
		log, err := os.ReadFile(run.Log)
		rig.Must(t, err)
		if text := string(log); len(text) > 5<<20 || !strings.HasPrefix(text, "first\n") || !strings.HasSuffix(text, "last\n") || run.Summary.Failed != 1 {
			t.Fatalf("a log of %d bytes for %+v", len(text), run.Summary)
		}
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.SidecarPID()))
		rig.Must(t, err)
		kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
		rig.Must(t, err)
		return kib >> 10
	}
	// The slack is for the garbage collector, whose memory the race detector multiplies.
	if small, large := peakAfter(16<<20), peakAfter(1<<30); large > small+200 {
		t.Fatalf("the sidecar's peak grew from %d MiB to %d MiB", small, large)
	}
}

func TestInASandboxTheCommandNamesTheTool(t *testing.T) {
	r := newLaneRig(t, "")
	var ran fake.Ran
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked: the filter ends with this thread
		err := forbidConnect()
		if err == nil {
			ran, err = fake.Capture(r.Command("test"))
		}
		done <- err
	}()
	rig.Must(t, <-done)
	if ran.Code != 1 || !strings.Contains(ran.Stderr, "call the tool run_tests") {
		t.Fatalf("got %+v", ran)
	}
}

// forbidConnect makes connect fail for this thread and its children, as the hosts' sandboxes do.
func forbidConnect() error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the system call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CONNECT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
