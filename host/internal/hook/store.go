package hook

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/gofrs/flock"
)

const (
	seatPrefix    = "seat-"
	namespaceFile = "namespace"
	// lockPatience outlasts any holder, since each gives up on the sidecar sooner.
	lockPatience = 6 * time.Second
)

// store keeps the [SeatState] of each seat of a host process, in a folder named
// after the process. Nothing is synced: it is of no use once the machine stops.
type store struct {
	place socket.Place
	dir   string
}

func newStore(place socket.Place, host peer.Process) store {
	name := fmt.Sprintf("%d_%d_%s", host.PID, host.Start, host.Boot)
	return store{place, filepath.Join(place.Home, "hosts", name)}
}

// create makes the folder, and removes those of processes that have ended.
func (s store) create() error {
	if err := s.place.MakeHome(); err != nil {
		return err
	}
	self, err := peer.Find(os.Getpid())
	if err != nil {
		return err
	}
	namespace := peer.Namespace(self.PID)
	hosts := filepath.Dir(s.dir)
	entries, _ := os.ReadDir(hosts) // missing at first
	for _, entry := range entries {
		var p peer.Process
		if _, err := fmt.Sscanf(entry.Name(), "%d_%d_%s", &p.PID, &p.Start, &p.Boot); err != nil {
			continue
		}
		dir := filepath.Join(hosts, entry.Name())
		// A process of another pid namespace, as in a container, only looks as if it had ended.
		theirs, err := os.ReadFile(filepath.Join(dir, namespaceFile))
		if p.Boot != self.Boot || err == nil && string(theirs) == namespace && !p.Alive() {
			_ = os.RemoveAll(dir) // the next host tries again
		}
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dir, namespaceFile), []byte(namespace), 0o600)
}

// lock waits for a file of the folder, trying again after each pause.
func (s store) lock(ctx context.Context, name string, pause time.Duration) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(s.dir, name))
	locked, err := lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		err = s.create()
	}
	if err == nil && !locked {
		_, err = lock.TryLockContext(ctx, pause)
	}
	return lock, err
}

// openSeat locks and opens a seat's file.
func (s store) openSeat(ctx context.Context, seat string) (*flock.Flock, *os.File, error) {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	for {
		lock, err := s.lock(ctx, seatPrefix+hex.EncodeToString([]byte(seat)), 2*time.Millisecond)
		if err != nil {
			return nil, nil, fmt.Errorf("lock the session's state in %s: %w", s.dir, err)
		}
		file, err := os.OpenFile(lock.Path(), os.O_RDWR, 0)
		if err == nil && isLocked(file, lock) {
			return lock, file, nil
		}
		file.Close()
		lock.Close()
		// The last holder may have removed the file, and a lock on that excludes nobody.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
	}
}

func isLocked(file *os.File, lock *flock.Flock) bool {
	opened, openedErr := file.Stat()
	locked, lockedErr := lock.Stat()
	return openedErr == nil && lockedErr == nil && os.SameFile(opened, locked)
}

// update runs change on a seat's state with every other user of it shut out,
// and saves the result even if change fails. An emptied state loses its file.
func (s store) update(ctx context.Context, seat string, change func(*SeatState) error) error {
	lock, file, err := s.openSeat(ctx, seat)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer file.Close()
	before, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	var state SeatState
	if json.Unmarshal(before, &state) != nil {
		state = SeatState{} // new or damaged: the next event starts it afresh
	}
	failure := change(&state)
	if seat != "" && state.Session == "" && state.Side == "" {
		return errors.Join(failure, os.Remove(lock.Path()))
	}
	return errors.Join(failure, overwrite(file, before, state))
}

// read returns a seat's state, which is empty if it cannot be had.
func (s store) read(ctx context.Context, seat string) (state SeatState) {
	_ = s.update(ctx, seat, func(now *SeatState) error {
		state = *now
		return nil
	})
	return state
}

// overwrite pads rather than truncates. That takes one write, which a kill cannot
// tear, and spares the flush that ext4 adds to a truncated or replaced file.
func overwrite(file *os.File, before []byte, state SeatState) error {
	after, err := json.Marshal(state)
	if err != nil {
		return err
	}
	after = append(after, bytes.Repeat([]byte{' '}, max(0, len(before)-len(after)))...)
	if !bytes.Equal(before, after) {
		_, err = file.WriteAt(after, 0)
	}
	return err
}

// seats lists the seats that have a state.
func (s store) seats() []string {
	entries, _ := os.ReadDir(s.dir) // no folder, no seats
	var seats []string
	for _, entry := range entries {
		name, isSeat := strings.CutPrefix(entry.Name(), seatPrefix)
		if seat, err := hex.DecodeString(name); isSeat && err == nil {
			seats = append(seats, string(seat))
		}
	}
	return seats
}
