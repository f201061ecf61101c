//go:build !likemac

package peer

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Environ returns the environment that a process started with, or nil if the
// kernel does not tell. macOS hides that of its own programs, such as /bin/sh.
func Environ(pid int) []string { return procWords(pid, "environ") }

// Executable returns a path that runs a process's program. Only on Linux does
// it still do so after that program has been replaced.
func Executable(pid int) string { return procPath(pid, "exe") }

// Namespace names a process's pid namespace with digits, or is "" if the kernel
// does not tell. A pid means nothing outside the namespace that it came from.
func Namespace(pid int) string {
	path := procPath(pid, "ns/pid")
	if pid == os.Getpid() {
		path = "/proc/self/ns/pid"
	}
	link, _ := os.Readlink(path)
	return strings.Trim(link, "pid:[]")
}

// AdoptOrphans makes this process the parent of every orphan below it, where
// the system can. It must then call [CollectOrphans] on each SIGCHLD.
func AdoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// CollectOrphans reaps every child that has ended, except one that the caller waits for.
func CollectOrphans(except int) {
	pids, _ := allPIDs() // the next call tries again
	for _, pid := range pids {
		if pid != except {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) // most are no children
		}
	}
}

func openPidfd(pid int) (int, error) { return unix.PidfdOpen(pid, 0) }

func resolveLinks(path string) (string, error) { return filepath.EvalSymlinks(path) }
