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

// Lock makes the folder, and takes the right to serve it. The kernel frees that when its holder dies.
func (f Folder) Lock() (release func() error, err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	// The wait outlasts a call of Running, which holds the lock for a moment.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock := flock.New(f.Path("lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrRunning
	} else if err != nil {
		return nil, err
	}
	if err := os.WriteFile(lock.Path(), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return func() error { return errors.Join(os.Truncate(lock.Path(), 0), lock.Unlock()) }, nil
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
