package peer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

var bootID atomic.Pointer[string]

// boot remembers only success: a shortage of descriptors passes.
func boot() (string, error) {
	known := bootID.Load()
	if known != nil {
		return *known, nil
	}
	self, _ := os.Readlink("/proc/self")
	if self != strconv.Itoa(os.Getpid()) {
		return "", errors.New("/proc is missing, or shows another pid namespace; mount one for this namespace")
	}
	data, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", fmt.Errorf("identify this boot: %w", err)
	}
	id := string(bytes.TrimSpace(data))
	bootID.Store(&id)
	return id, nil
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Inspect describes the live process with this pid.
func Inspect(pid int) (Info, error) {
	thisBoot, err := boot()
	if err != nil {
		return Info{}, err
	}
	var buf [1024]byte
	stat, err := readStat(pid, buf[:])
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
		return Info{}, ErrGone
	} else if err != nil {
		return Info{}, fmt.Errorf("inspect process %d: %w", pid, err)
	}
	// The name in parentheses may hold anything, so fields count from its end.
	nameStart, nameEnd := bytes.IndexByte(stat, '(')+1, bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[nameEnd+1:]))
	const state, parent, group, session, terminal, threads, start = 0, 1, 2, 3, 4, 17, 19
	if len(fields) <= start || nameEnd < nameStart {
		return Info{}, fmt.Errorf("inspect process %d: short stat line", pid)
	}
	// A first thread that has left shows as a zombie while the others run on.
	if fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1" {
		return Info{}, ErrGone
	}
	started, err := strconv.ParseUint(fields[start], 10, 64)
	number := func(field int) int {
		n, numberErr := strconv.Atoi(fields[field])
		err = errors.Join(err, numberErr)
		return n
	}
	info := Info{
		Process: Process{PID: pid, Start: started, Boot: thisBoot},
		Parent:  number(parent), Group: number(group), Session: number(session),
		Name: string(stat[nameStart:nameEnd]), Terminal: number(terminal) != 0,
	}
	return info, err
}

// readStat takes three system calls where os.ReadFile takes ten; every hello walks a lineage.
func readStat(pid int, buf []byte) ([]byte, error) {
	fd, err := unix.Open(procPath(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	n, err := unix.Read(fd, buf)
	return buf[:max(n, 0)], err
}

func allPIDs() (pids []int, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// List returns this user's live processes.
func List() ([]Info, error) {
	pids, err := allPIDs()
	var live []Info
	for _, pid := range pids {
		var folder unix.Stat_t
		if unix.Stat(procPath(pid, ""), &folder) != nil || int(folder.Uid) != os.Getuid() {
			continue
		}
		info, err := Inspect(pid)
		if err == nil {
			live = append(live, info)
		} else if !errors.Is(err, ErrGone) && !errors.Is(err, os.ErrPermission) {
			return nil, err
		}
	}
	return live, err
}

// awaitExit reports whether it saw p end. It returns at once where there are no pidfds, as in some containers.
func awaitExit(ctx context.Context, p Process) bool {
	fd, err := openPidfd(p.PID)
	if err != nil {
		return false
	}
	_ = unix.SetNonblock(fd, true) // without it the read below fails, and Wait polls
	pidfd := os.NewFile(uintptr(fd), "pidfd")
	defer pidfd.Close()
	raw, err := pidfd.SyscallConn()
	if err != nil || !p.Alive() { // the pid may have gone to another process
		return false
	}
	defer context.AfterFunc(ctx, func() { pidfd.Close() })()
	return raw.Read(hasExited) == nil
}

// hasExited asks the pidfd, since reading /proc needs a free descriptor.
func hasExited(pidfd uintptr) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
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

func procWords(pid int, name string) []string {
	data, _ := os.ReadFile(procPath(pid, name)) // nothing for a process that has ended
	return splitWords(data)
}

// Args returns a process's command line, or nil if the kernel does not tell.
func Args(pid int) []string { return procWords(pid, "cmdline") }

// Cwd returns the present folder of a process, or "" if the kernel does not tell.
func Cwd(pid int) string {
	dir, _ := os.Readlink(procPath(pid, "cwd"))
	return dir
}

func trueFolder(string) (string, bool) { return "", false }
