package socket

import (
	"io"
	"net"
	"os"
	"syscall"
)

// Stream reads and writes a connection as net does, less one cost: net tells
// the scheduler that each call may block, which on these sockets none can. Under
// load that keeps the runtime's monitor waking every 20 µs, for a tenth of all CPU time.
//
// One goroutine may read while one writes.
type Stream struct {
	raw    syscall.RawConn
	reads  transfer
	writes transfer
}

// transfer is one direction. Its function is made once, since a closure for each call would be allocated.
type transfer struct {
	data  []byte
	n     int
	errno syscall.Errno
	wait  bool
	try   func(fd uintptr) (done bool)
}

// NewStream returns the stream of conn, whose deadlines and Close still apply.
func NewStream(conn *net.UnixConn) *Stream {
	s := &Stream{}
	s.raw, _ = conn.SyscallConn() // fails only on a nil connection
	s.reads.init(rawRead)
	s.writes.init(rawWrite)
	return s
}

func (t *transfer) init(call func(fd uintptr, data []byte) (int, syscall.Errno)) {
	t.try = func(fd uintptr) bool {
		for t.errno = syscall.EINTR; t.errno == syscall.EINTR; {
			t.n, t.errno = call(fd, t.data)
		}
		return t.errno != syscall.EAGAIN || !t.wait
	}
}

func (t *transfer) run(poll func(func(uintptr) bool) error, name string, data []byte, wait bool) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	t.data, t.wait = data, wait
	err := poll(t.try)
	if t.data = nil; err != nil {
		return 0, err
	} else if t.errno != 0 {
		return 0, os.NewSyscallError(name, t.errno)
	}
	return t.n, nil
}

func (s *Stream) Read(p []byte) (int, error) {
	n, err := s.reads.run(s.raw.Read, "read", p, true)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s *Stream) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = s.writes.run(s.raw.Write, "write", p[written:], true)
	}
	return written, err
}

// Offer writes what the socket takes at once. A later Write meets any error again.
func (s *Stream) Offer(p []byte) (written int) {
	written, _ = s.writes.run(s.raw.Write, "write", p, false)
	return written
}
