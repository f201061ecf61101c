package hook

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

func arguments(pid int) []string {
	_, args, _ := startup(pid)
	return args
}

func environment(pid int) []string {
	_, _, env := startup(pid)
	return env
}

// Executable returns the path of p's program.
func (p Process) Executable() string {
	path, _, _ := startup(p.PID)
	return path
}

// startup reads kern.procargs2: a count, the program's path and padding, that
// many arguments, and the environment up to an empty string.
func startup(pid int) (path string, args, env []string) {
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return "", nil, nil
	}
	program, rest, _ := bytes.Cut(data[4:], []byte{0})
	rest = bytes.TrimLeft(rest, "\x00")
	for range binary.NativeEndian.Uint32(data) {
		var arg []byte
		arg, rest, _ = bytes.Cut(rest, []byte{0})
		args = append(args, string(arg))
	}
	rest, _, _ = bytes.Cut(rest, []byte{0, 0})
	return string(program), args, splitWords(rest)
}
