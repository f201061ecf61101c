package peer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

var bootID atomic.Pointer[string]

// boot remembers only success: a shortage of descriptors passes.
func boot() (string, error) {
	if id := bootID.Load(); id != nil {
		return *id, nil
	}
	data, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", fmt.Errorf("identify this boot: %w", err)
	}
	id := string(bytes.TrimSpace(data))
	bootID.Store(&id)
	return id, nil
}

func inspect(pid int) (p Process, parent int, err error) {
	var buf [1024]byte
	stat, err := readStat(pid, buf[:])
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
		return p, 0, ErrGone
	} else if err != nil {
		return p, 0, fmt.Errorf("inspect process %d: %w", pid, err)
	}
	// The name in parentheses may hold anything, so fields count from its end.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	const state, ppid, threads, start = 0, 1, 17, 19
	if len(fields) <= start {
		return p, 0, fmt.Errorf("inspect process %d: short stat line", pid)
	}
	// A first thread that has left shows as a zombie while the others run on.
	if s := fields[state][0]; s == 'X' || s == 'Z' && string(fields[threads]) == "1" {
		return p, 0, ErrGone
	}
	p.PID = pid
	parent, parentErr := strconv.Atoi(string(fields[ppid]))
	p.Start, err = strconv.ParseUint(string(fields[start]), 10, 64)
	if err = errors.Join(parentErr, err); err == nil {
		p.Boot, err = boot()
	}
	return p, parent, err
}

// readStat takes three system calls where os.ReadFile takes ten; every hello walks a lineage.
func readStat(pid int, buf []byte) ([]byte, error) {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	n, err := unix.Read(fd, buf)
	return buf[:max(n, 0)], err
}

func exitEvent(pid int) (*os.File, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return nil, ErrGone // the last two: the pid now names a thread
	} else if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "pidfd"), nil
}

func hasExited(fd int) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

func credentials(fd int) (Credentials, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return Credentials{}, err
	}
	return Credentials{PID: int(cred.Pid), UID: int(cred.Uid)}, nil
}

// Cwd returns the present folder of a process, or "" if the kernel does not tell.
func Cwd(pid int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
	return dir
}
