package hub_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// networkSockets counts a process's TCP and UDP sockets.
func networkSockets(t *testing.T, pid int) (count int) {
	t.Helper()
	inodes := map[string]bool{}
	for _, kind := range []string{"tcp", "tcp6", "udp", "udp6"} {
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, kind)) // a kernel may lack IPv6
		for line := range strings.Lines(string(table)) {
			inodes["socket:["+strings.Fields(line)[9]+"]"] = true
		}
	}
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	rig.Must(t, err)
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // it may have been closed since
		if inodes[target] {
			count++
		}
	}
	return count
}

// sleepOf reports whether a Go program waits for its descriptors just now, and whether that wait
// has a time limit. The runtime gives it the time until the next timer, and no limit if there is none.
func sleepOf(t *testing.T, pid int) (asleep, limited bool) {
	t.Helper()
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", pid))
	rig.Must(t, err)
	for _, thread := range threads {
		line, _ := os.ReadFile(thread)       // the thread may have ended since
		call := strings.Fields(string(line)) // its number, and then its arguments
		if len(call) > 4 && call[0] == strconv.Itoa(unix.SYS_EPOLL_PWAIT) {
			return true, !strings.HasSuffix(call[4], "ffffffff")
		}
	}
	return false, false
}

// goroutines ends the sidecar, and returns the stacks that it prints.
func goroutines(t *testing.T, r *rig.Rig) string {
	t.Helper()
	before := len(r.Log())
	r.Signal(syscall.SIGQUIT)
	return r.Log()[before:]
}

// The joined machine shows that each check can fail.
func TestAMachineThatHasNotJoinedHasNoNetworkSocketAndNoWakeUp(t *testing.T) {
	t.Parallel()
	h, r := rig.NewHub(t, "box"), rig.Serving(t)
	check := func(when string, want bool) {
		t.Helper()
		r.OK("ls")
		r.OK("machines")
		r.Eventually(fmt.Sprint(when, ", having a network socket is ", want), func() bool { return networkSockets(t, r.SidecarPID()) > 0 == want })
		r.Eventually(fmt.Sprint(when, ", having a timer is ", want), func() bool {
			asleep, limited := sleepOf(t, r.SidecarPID())
			return asleep && limited == want
		})
		stacks := goroutines(t, r)
		for _, part := range []string{"internal/machines.", "nats-io/nats", "internal/link."} {
			if strings.Contains(stacks, part) && !want || !strings.Contains(stacks, part) && want && part != "internal/link." {
				t.Errorf("%s, a goroutine in %s should be %v:\n%s", when, part, want, stacks)
			}
		}
		r.Serve()
	}
	check("before a join", false)
	r.OK("join", h.Invite("laptop"))
	check("after a join", true)
	r.OK("leave")
	r.Eventually("the connection is closed", func() bool { return networkSockets(t, r.SidecarPID()) == 0 })
	r.Crash() // the runtime may sleep once more until a timer that has been stopped
	check("after a leave", false)
}
