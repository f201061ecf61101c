// Package peer asks the kernel about processes: who is at the other end of a
// socket, what it descends from, how it was started and when it ends.
//
// Everything that differs between Linux and macOS is in this package. Built
// with the tag likemac, it gives macOS's answers on Linux, for tests.
package peer

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// ErrGone is returned for a process that has ended. A zombie has.
var ErrGone = errors.New("no such process")

// Process identifies a process for good. A pid alone does not, since pids are used again.
type Process struct {
	PID int
	// Start is when it started, in the kernel's own unit.
	Start uint64
	Boot  string
}

// Info is a live process and its place among the others.
type Info struct {
	Process
	// Parent is a pid. Group and Session are the pids of their leaders, which may have ended.
	Parent, Group, Session int
	// Name is the start of its program's name.
	Name string
	// Terminal is true if it has a controlling terminal.
	Terminal bool
}

// Find returns the live process with this pid.
func Find(pid int) (Process, error) {
	info, err := Inspect(pid)
	return info.Process, err
}

// Alive reports whether p is still running. If the kernel cannot be asked, it is taken to be.
func (p Process) Alive() bool {
	now, err := Find(p.PID)
	if err != nil {
		return !errors.Is(err, ErrGone)
	}
	return now == p
}

// Ancestry returns the process with this pid and then its ancestors, nearest first.
func Ancestry(pid int) ([]Info, error) {
	var line []Info
	for pid > 0 {
		info, err := Inspect(pid)
		switch {
		case err == nil:
			line, pid = append(line, info), info.Parent
		case len(line) > 0 && (errors.Is(err, ErrGone) || errors.Is(err, os.ErrPermission)):
			return line, nil // the ancestor has just ended, or is hidden from this user
		default:
			return nil, err
		}
	}
	if len(line) == 0 {
		return nil, ErrGone
	}
	return line, nil
}

// Lineage is [Ancestry] with only the identity of each process.
func Lineage(pid int) ([]Process, error) {
	ancestry, err := Ancestry(pid)
	var line []Process
	for _, info := range ancestry {
		line = append(line, info.Process)
	}
	return line, err
}

// Wait returns nil once p has ended, or ctx's error if that ends first. p need
// not be a child. Wait polls only if the kernel cannot report the exit.
func (p Process) Wait(ctx context.Context) error {
	if awaitExit(ctx, p) {
		return nil
	}
	for pause := time.Millisecond; p.Alive(); pause = min(2*pause, 500*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// TruePath returns the one spelling of a path that exists: with its links
// resolved, and its folders in the letter case that they have on disk.
func TruePath(path string) (string, error) {
	resolved, err := resolveLinks(path)
	if err != nil {
		return "", err
	}
	if folder, ok := trueFolder(resolved); ok {
		return folder, nil
	}
	if parent, ok := trueFolder(filepath.Dir(resolved)); ok {
		return filepath.Join(parent, filepath.Base(resolved)), nil
	}
	return resolved, nil
}

// Credentials are the kernel's word on who opened a connection.
type Credentials struct {
	// PID is 0 for a process that this pid namespace cannot see.
	PID, UID int
}

// Of returns the credentials of the other end of conn.
func Of(conn *net.UnixConn) (creds Credentials, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return creds, err
	}
	controlErr := raw.Control(func(fd uintptr) { creds, err = credentials(int(fd)) })
	return creds, errors.Join(controlErr, err)
}

// splitWords splits strings that each end in a zero byte. It returns nil for none.
func splitWords(data []byte) []string {
	text := strings.TrimRight(string(data), "\x00")
	if text == "" {
		return nil
	}
	return strings.Split(text, "\x00")
}
