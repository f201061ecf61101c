package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// A RunLock keeps one sidecar's runs apart from the next one's. It is a file lock
// that the sidecar shares with its janitors, so it comes free only when the
// sidecar is gone and each of its runs has been killed.
type RunLock struct {
	path string

	mu   sync.Mutex
	file *os.File // nil until the first run
}

// NewRunLock returns the lock that is the file at path.
func NewRunLock(path string) *RunLock { return &RunLock{path: path} }

// Close gives up this process's share of the lock.
func (l *RunLock) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}

// share waits for the lock, and returns a descriptor of it for the caller to close.
func (l *RunLock) share(ctx context.Context) (*os.File, error) {
	for {
		lock, err := l.try()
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
func (l *RunLock) try() (*os.File, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		lock, err := os.OpenFile(l.path, os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			lock.Close()
			return nil, fmt.Errorf("lock %s: %w", l.path, err)
		}
		l.file = lock
		l.endLeftovers()
	}
	fd, err := unix.FcntlInt(l.file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("share %s: %w", l.path, err)
	}
	return os.NewFile(uintptr(fd), l.path), nil
}

// record notes a run's mark on disk until forget is called, for the sidecar that follows a killed one.
func (l *RunLock) record(mark string) (forget func(), err error) {
	path := filepath.Join(l.marks(), mark)
	if err := os.MkdirAll(l.marks(), 0o700); err != nil {
		return nil, err
	}
	return func() { _ = os.Remove(path) }, os.WriteFile(path, nil, 0o600)
}

// endLeftovers ends the processes of an earlier sidecar's runs that had left their group, which is all that a janitor kills.
func (l *RunLock) endLeftovers() {
	entries, _ := os.ReadDir(l.marks()) // there is none before the first run
	for _, entry := range entries {
		if program.NewFamily(entry.Name()).End(0) == nil {
			_ = os.Remove(filepath.Join(l.marks(), entry.Name()))
		}
	}
}

func (l *RunLock) marks() string { return filepath.Join(filepath.Dir(l.path), "test-runs") }
