package guard

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// pipeCapacity is the most that an unprivileged program can make a pipe hold.
const pipeCapacity = 1 << 20

// copyOutput copies until the pipe ends or its deadline passes. What the pipe
// holds at the deadline is copied too, however slow this machine is.
func copyOutput(out io.Writer, pipe *os.File) error {
	if _, err := io.Copy(out, pipe); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	if err := pipe.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return err
	}
	_, err = io.Copy(out, io.LimitReader(remainder{raw}, pipeCapacity))
	return err
}

// remainder reads a pipe and ends where it would have to wait.
type remainder struct{ pipe syscall.RawConn }

func (r remainder) Read(p []byte) (n int, err error) {
	err = r.pipe.Read(func(fd uintptr) bool {
		n, _ = syscall.Read(int(fd), p) // the descriptor does not block, so a failure means empty
		return true
	})
	if err == nil && n <= 0 {
		return 0, io.EOF
	}
	return n, err
}
