// Package peer asks the kernel who a process is: who is at the other end of a
// socket, what it descends from, and when it ends.
package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
)

// ErrGone is returned for a process that has ended.
var ErrGone = errors.New("no such process")

// Process identifies a process for good. A pid alone does not, since pids are used again.
type Process struct {
	PID int
	// Start is when it started, in the kernel's own unit.
	Start uint64
	Boot  string
}

// Find returns the live process with this pid.
func Find(pid int) (Process, error) {
	p, _, err := inspect(pid)
	return p, err
}

// Alive reports whether p is still running. If the kernel cannot be asked, it is taken to be.
func (p Process) Alive() bool {
	now, err := Find(p.PID)
	if err != nil {
		return !errors.Is(err, ErrGone)
	}
	return now == p
}

// Lineage returns the process with this pid and then its ancestors, nearest first.
func Lineage(pid int) ([]Process, error) {
	var line []Process
	for pid > 0 {
		p, parent, err := inspect(pid)
		switch {
		case err == nil:
			line, pid = append(line, p), parent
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

// Wait returns nil once p has ended, or an error if ctx ends first or p cannot
// be watched. The kernel reports the exit: nothing polls, and p need not be a child.
func (p Process) Wait(ctx context.Context) error {
	event, err := exitEvent(p.PID)
	if errors.Is(err, ErrGone) {
		return nil
	} else if err != nil {
		return fmt.Errorf("watch process %d: %w", p.PID, err)
	}
	defer event.Close()
	if !p.Alive() { // the pid had already gone to another process
		return nil
	}
	defer context.AfterFunc(ctx, func() { event.Close() })()
	raw, err := event.SyscallConn()
	if err == nil {
		err = raw.Read(func(fd uintptr) bool { return hasExited(int(fd)) })
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// Credentials are the kernel's word on who opened a connection.
type Credentials struct {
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
