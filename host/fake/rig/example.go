package rig

import (
	"context"
	"log"
	"os"
	"os/exec"
	"syscall"

	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
)

// ForExample starts a sidecar in a temporary folder, for an example, which has
// no test to fail. It returns the binary, the place, and what cleans up.
func ForExample() (binary string, place socket.Place, stop func()) {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	binary, err := Binary()
	check(err)
	home, err := os.MkdirTemp("", "example")
	check(err)
	place, err = socket.At(home)
	check(err)
	sidecar := exec.Command(binary, "serve", "--detached")
	check(host.StartSidecar(context.Background(), place, sidecar))
	return binary, place, func() {
		_, _ = sidecar.Process.Signal(syscall.SIGTERM), sidecar.Wait()
		os.RemoveAll(home)
	}
}
