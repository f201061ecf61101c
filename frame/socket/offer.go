package socket

import (
	"net"
	"syscall"
)

// Offer writes as much of p as the socket takes without waiting. A later Write meets any error again.
func Offer(conn *net.UnixConn, p []byte) (written int) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Write(func(fd uintptr) (done bool) {
		written, _ = syscall.Write(int(fd), p)
		return true
	})
	return max(written, 0)
}
