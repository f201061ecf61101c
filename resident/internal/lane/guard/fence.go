package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Fence keeps one sidecar's runs apart from the next one's. It is a file lock
// that the sidecar shares with its janitors, so it comes free only when the
// sidecar is gone and each of its runs has been killed.
type Fence struct {
	path string

	mu   sync.Mutex
	lock *os.File // nil until the first run
}

// NewFence returns the fence whose lock is the file at path.
func NewFence(path string) *Fence { return &Fence{path: path} }

// Close gives up this process's share of the lock.
func (f *Fence) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lock != nil {
		f.lock.Close()
		f.lock = nil
	}
}

// share waits for the lock, and returns a descriptor of it for the caller to close.
func (f *Fence) share(ctx context.Context) (*os.File, error) {
	for {
		lock, err := f.try()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return lock, err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// try uses the system call because a janitor needs the descriptor, which lock libraries hide.
func (f *Fence) try() (*os.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lock == nil {
		lock, err := os.OpenFile(f.path, os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			lock.Close()
			return nil, fmt.Errorf("lock %s: %w", f.path, err)
		}
		f.lock = lock
	}
	fd, err := unix.FcntlInt(f.lock.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("share %s: %w", f.path, err)
	}
	return os.NewFile(uintptr(fd), f.path), nil
}
