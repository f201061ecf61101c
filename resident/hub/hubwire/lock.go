package hubwire

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

// ErrRunning is returned by [Folder.Lock] while another hub has the folder.
var ErrRunning = errors.New("a hub is running in this state folder already")

// Lock is the right to serve a folder. The kernel frees it when its holder dies.
type Lock struct{ file *flock.Flock }

// Held is false once the lock's file was deleted, as with its folder. No command can find its holder then.
func (l Lock) Held() bool {
	locked, lockedErr := l.file.Stat()
	now, nowErr := os.Stat(l.file.Path())
	return lockedErr == nil && nowErr == nil && os.SameFile(locked, now)
}

// Release gives the right up.
func (l Lock) Release() {
	if l.Held() {
		_ = os.Truncate(l.file.Path(), 0) // the process id is read only while the lock is taken
	}
	_ = l.file.Unlock()
}

// Lock makes the folder, and takes the right to serve it.
func (f Folder) Lock() (Lock, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return Lock{}, err
	}
	// The wait outlasts a call of Running, which holds the lock for a moment.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock := flock.New(f.Path("lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return Lock{}, ErrRunning
	} else if err != nil {
		return Lock{}, err
	}
	if err := os.WriteFile(lock.Path(), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return Lock{}, errors.Join(err, lock.Unlock())
	}
	return Lock{lock}, nil
}

// Running reports whether a hub serves the folder.
func (f Folder) Running() (bool, error) {
	lock := flock.New(f.Path("lock"), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, errors.Join(err, lock.Unlock())
}

// PID returns the process id of the hub that is running.
func (f Folder) PID() (int, error) {
	text, err := os.ReadFile(f.Path("lock"))
	pid, _ := strconv.Atoi(string(text))
	if err == nil && pid <= 0 {
		err = fmt.Errorf("the hub in %s is just starting or stopping; try again", f)
	}
	return pid, err
}
