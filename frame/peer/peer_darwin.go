package peer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Inspect describes the live process with this pid.
func Inspect(pid int) (Info, error) {
	found, err := query("kern.proc.pid", pid)
	if err != nil {
		return Info{}, fmt.Errorf("inspect process %d: %w", pid, err)
	}
	if len(found) == 0 {
		return Info{}, ErrGone
	}
	return found[0], nil
}

// List returns this user's live processes.
func List() ([]Info, error) { return query("kern.proc.uid", os.Getuid()) }

func query(name string, id int) (live []Info, err error) {
	const zombie, noDevice = 5, -1 // SZOMB and NODEV
	boot, bootErr := unix.Sysctl("kern.bootsessionuuid")
	found, err := unix.SysctlKinfoProcSlice(name, id)
	for _, p := range found {
		if p.Proc.P_stat == zombie {
			continue
		}
		pid, started := int(p.Proc.P_pid), p.Proc.P_starttime
		session, _ := unix.Getsid(pid) // it may have just ended
		live = append(live, Info{
			Process: Process{PID: pid, Start: uint64(started.Sec)*1e6 + uint64(started.Usec), Boot: boot},
			Parent:  int(p.Eproc.Ppid), Group: int(p.Eproc.Pgid), Session: session,
			Name: unix.ByteSliceToString(p.Proc.P_comm[:]), Terminal: p.Eproc.Tdev != noDevice,
		})
	}
	return live, errors.Join(bootErr, err)
}

func credentials(fd int) (Credentials, error) {
	cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return Credentials{}, err
	}
	pid, err := unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return Credentials{PID: pid, UID: int(cred.Uid)}, err
}

func startup(pid int) (path string, args, env []string) {
	data, _ := unix.SysctlRaw("kern.procargs2", pid) // nothing for another user's process
	return parseProcargs(data)
}

// Args returns a process's command line, or nil if the kernel does not tell.
func Args(pid int) []string {
	_, args, _ := startup(pid)
	return args
}

// Environ returns the environment that a process started with, or nil if the kernel does not tell.
func Environ(pid int) []string {
	_, _, env := startup(pid)
	return env
}

// Executable returns a path that runs a process's program, or "".
func Executable(pid int) string {
	path, _, _ := startup(pid)
	return path
}

// Cwd returns the present folder of a process, or "" if the kernel does not tell.
func Cwd(pid int) string {
	const callPIDInfo, vnodePathInfo = 2, 9 // PROC_INFO_CALL_PIDINFO and PROC_PIDVNODEPATHINFO
	// struct proc_vnodepathinfo: the present folder, and then the root.
	var folders [2]struct {
		_    [152]byte
		path [unix.PathMax]byte
	}
	_, _, _ = unix.Syscall6(unix.SYS_PROC_INFO, callPIDInfo, uintptr(pid), vnodePathInfo, 0, uintptr(unsafe.Pointer(&folders)), unsafe.Sizeof(folders))
	return unix.ByteSliceToString(folders[0].path[:])
}

func resolveLinks(path string) (string, error) { return filepath.EvalSymlinks(path) }

func trueFolder(path string) (string, bool) {
	fd, err := unix.Open(path, unix.O_EVTONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", false
	}
	defer unix.Close(fd)
	var name [unix.PathMax]byte
	_, _, errno := unix.Syscall(unix.SYS_FCNTL, uintptr(fd), unix.F_GETPATH, uintptr(unsafe.Pointer(&name)))
	return unix.ByteSliceToString(name[:]), errno == 0
}

// Namespace names a process's pid namespace. macOS has none.
func Namespace(int) string { return "" }

// AdoptOrphans does nothing: on macOS every orphan goes to launchd.
func AdoptOrphans() {}

// CollectOrphans does nothing, since none are adopted.
func CollectOrphans(int) {}
