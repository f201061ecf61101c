package peer

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"testing"
)

func TestAProcessIsFollowedToItsDeath(t *testing.T) {
	child := exec.Command("sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = child.Process.Kill(), child.Wait() })
	line, err := Lineage(child.Process.Pid)
	if err != nil || len(line) < 2 || line[1].PID != os.Getpid() || !line[0].Alive() {
		t.Fatalf("lineage %v, %v", line, err)
	}

	namesake := line[0]
	namesake.Start--
	if namesake.Alive() || namesake.Wait(t.Context()) != nil {
		t.Error("an earlier process with the same pid counts as alive")
	}

	ctx, cancel := context.WithCancel(t.Context())
	waits := make(chan error)
	go func() { waits <- line[0].Wait(ctx) }()
	go func() { waits <- line[0].Wait(t.Context()) }()
	cancel()
	if err := <-waits; !errors.Is(err, context.Canceled) {
		t.Errorf("while it lives, a wait ended with %v", err)
	}
	// It stays a zombie, which is as dead.
	if err := errors.Join(child.Process.Kill(), <-waits); err != nil || line[0].Alive() {
		t.Errorf("after the kill: %v, alive %v", err, line[0].Alive())
	}
}
