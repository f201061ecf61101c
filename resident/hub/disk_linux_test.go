//go:build realhosts

package hub_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// Each fault takes the hub up to ten seconds to notice.
func TestAHubRecoversFromItsDisk(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t, "box")
	laptop := h.Join("laptop")
	laptop.Signal(syscall.SIGTERM)
	limitFiles := func(bytes uint64) {
		rig.Must(t, unix.Prlimit(h.HubPID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}

	limitFiles(32 << 10)
	long := strings.Repeat("long", 20_000)
	h.OK("send", "operator@laptop", long)
	h.Eventually("the failure is reported", func() bool { return strings.Contains(h.Machine("laptop").Problem, "disk is full") })
	limitFiles(unix.RLIM_INFINITY)
	h.Eventually("the hub has taken the mail", func() bool { return h.Machines().Connected && h.Machine("laptop").Problem == "" })
	starts := strings.Count(h.Log(), `"address":`)

	rig.Must(t, os.RemoveAll(h.Store()))
	h.Eventually("the hub has made a new store", func() bool { return strings.Count(h.Log(), `"address":`) > starts })
	h.OK("send", "operator@laptop", "short")
	laptop.Serve()
	awaitNote(laptop, "short")
	entries := decode[[]frame.Entry](t, laptop.OK("log", "--json"))
	if len(entries) != 2 || !strings.HasPrefix(entries[0].Text, "long") {
		t.Errorf("laptop has %d messages, and the first should be the long one", len(entries))
	}

	rig.Must(t, os.RemoveAll(filepath.Dir(h.Store())))
	h.Eventually("the hub has ended with its folder", func() bool { return strings.Contains(h.Log(), "was deleted\n") })
}
