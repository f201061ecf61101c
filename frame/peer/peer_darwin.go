package peer

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const zombie = 5 // SZOMB in sys/proc.h

func inspect(pid int) (p Process, parent int, err error) {
	found, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return p, 0, fmt.Errorf("inspect process %d: %w", pid, err)
	}
	if len(found) == 0 || found[0].Proc.P_stat == zombie {
		return p, 0, ErrGone
	}
	started := found[0].Proc.P_starttime
	p = Process{PID: pid, Start: uint64(started.Sec)*1e6 + uint64(started.Usec)}
	p.Boot, err = unix.Sysctl("kern.bootsessionuuid")
	return p, int(found[0].Eproc.Ppid), err
}

func exitEvent(pid int) (*os.File, error) {
	queue, err := unix.Kqueue()
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(queue)
	// A kqueue may refuse O_NONBLOCK yet keep the flag, which is all that
	// os.NewFile needs to poll it. If it does not, Wait reports that.
	_ = unix.SetNonblock(queue, true)
	event := os.NewFile(uintptr(queue), "kqueue")
	exit := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	if _, err = unix.Kevent(queue, []unix.Kevent_t{exit}, nil, nil); err != nil {
		event.Close()
		if errors.Is(err, unix.ESRCH) {
			err = ErrGone
		}
		return nil, err
	}
	return event, nil
}

func hasExited(queue int) bool {
	for {
		n, err := unix.Kevent(queue, nil, make([]unix.Kevent_t, 1), &unix.Timespec{})
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

func credentials(fd int) (Credentials, error) {
	cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return Credentials{}, err
	}
	pid, err := unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return Credentials{PID: pid, UID: int(cred.Uid)}, err
}

// Cwd returns the present folder of a process, or "" if the kernel does not tell.
// macOS tells only through libproc, which needs cgo.
func Cwd(int) string { return "" }
