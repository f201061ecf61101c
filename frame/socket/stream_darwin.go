package socket

import (
	"errors"
	"syscall"
)

// macOS takes system calls only through its C library, so nothing is saved here.

func rawRead(fd uintptr, data []byte) (int, syscall.Errno) {
	return asErrno(syscall.Read(int(fd), data))
}

func rawWrite(fd uintptr, data []byte) (int, syscall.Errno) {
	return asErrno(syscall.Write(int(fd), data))
}

func asErrno(n int, err error) (int, syscall.Errno) {
	errno, _ := errors.AsType[syscall.Errno](err)
	return n, errno
}
