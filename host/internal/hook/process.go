package hook

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/frame/peer"
)

var errHostGone = errors.New("the host has ended")

// Process is a host's process.
type Process struct {
	peer.Process
	Args []string
}

// FindHost returns the process that started this one, looking past a shell that it used for that.
func FindHost() (Process, error) {
	found, err := peer.Find(os.Getppid())
	if err != nil {
		return Process{}, fmt.Errorf("find the host's process: %w", err)
	}
	// An orphan's parent is init or the like, which must never be taken for a host.
	if outputUnread() {
		return Process{}, errHostGone
	}
	host := Process{found, peer.Args(found.PID)}
	if isShellCommand(host.Args) {
		return host.Parent()
	}
	return host, nil
}

// outputUnread reports whether the other end of standard output has been closed.
func outputUnread() bool {
	polled := []unix.PollFd{{Fd: int32(unix.Stdout), Events: unix.POLLOUT}}
	_, err := unix.Poll(polled, 0)
	return err == nil && polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}

// Parent returns the process that started p.
func (p Process) Parent() (Process, error) {
	lineage, err := peer.Lineage(p.PID)
	if err != nil {
		return Process{}, err
	}
	if len(lineage) < 2 {
		return Process{}, peer.ErrGone
	}
	return Process{lineage[1], peer.Args(lineage[1].PID)}, nil
}

// Ancestor returns the nearest process above p whose pid passes the test.
func (p Process) Ancestor(wanted func(pid int) bool) (Process, bool) {
	lineage, _ := peer.Lineage(p.PID) // a process that has ended has no ancestors
	for _, above := range lineage {
		if above != p.Process && wanted(above.PID) {
			return Process{above, peer.Args(above.PID)}, true
		}
	}
	return Process{}, false
}

// Option returns the last value of a long option on p's command line.
func (p Process) Option(name string) (value string) {
	for i, arg := range p.Args {
		if joined, ok := strings.CutPrefix(arg, name+"="); ok {
			value = joined
		} else if arg == name && i+1 < len(p.Args) {
			value = p.Args[i+1]
		}
	}
	return value
}

// Has reports whether any of the words is on p's command line.
func (p Process) Has(words ...string) bool {
	return slices.ContainsFunc(p.Args, func(arg string) bool { return slices.Contains(words, arg) })
}

func isShellCommand(args []string) bool {
	shells := []string{"sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh", "nu", "xonsh", "elvish"}
	return len(args) > 2 && slices.Contains([]string{"-c", "-lc"}, args[1]) && slices.Contains(shells, filepath.Base(args[0]))
}
