//go:build realhosts

package realhost

import (
	"flag"
	"os/exec"
	"testing"
	"time"
)

// patience bounds every wait. It is generous because hosts start slowly on a loaded machine.
var patience = flag.Duration("patience", 2*time.Minute, "how long to wait for a real host")

// Eventually waits until done reports true, and fails the test with what if that never happens.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !poll(done) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// poll looks less often the longer it has waited, since most looks start a process.
func poll(done func() bool) bool {
	for began := time.Now(); !done(); {
		waited := time.Since(began)
		if waited > *patience {
			return false
		}
		time.Sleep(min(10*time.Millisecond+waited/3, 300*time.Millisecond))
	}
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// waitPatiently waits for a started command, and kills it when patience runs out.
func waitPatiently(cmd *exec.Cmd) error {
	defer time.AfterFunc(*patience, func() { _ = cmd.Process.Kill() }).Stop()
	return cmd.Wait()
}
