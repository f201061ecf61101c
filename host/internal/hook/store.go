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
	seatPrefix = "seat-"
	// lockPatience outlasts any holder, since each gives up on the sidecar sooner.
	lockPatience = 6 * time.Second
)

// store keeps the [Memory] of each seat of a host process, in a folder named
// after the process. Nothing is synced: it is of no use once the machine stops.
type store struct {
	place socket.Place
	dir   string
}

func newStore(place socket.Place, host peer.Process) store {
	return store{place, filepath.Join(place.Home, "hosts", fmt.Sprintf("%d_%d_%s", host.PID, host.Start, host.Boot))}
}

// create makes the folder, and removes those of processes that have ended.
func (s store) create() error {
	if err := s.place.MakeHome(); err != nil {
		return err
	}
	hosts := filepath.Dir(s.dir)
	entries, _ := os.ReadDir(hosts) // missing at first
	for _, entry := range entries {
		var p peer.Process
		if _, err := fmt.Sscanf(entry.Name(), "%d_%d_%s", &p.PID, &p.Start, &p.Boot); err == nil && !p.Alive() {
			_ = os.RemoveAll(filepath.Join(hosts, entry.Name())) // the next host tries again
		}
	}
	return os.MkdirAll(s.dir, 0o700)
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

// update runs change on a seat's memory with every other user of it shut out,
// and saves the result even if change fails. An emptied memory loses its file.
func (s store) update(ctx context.Context, seat string, change func(*Memory) error) error {
	waiting, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock, err := s.lock(waiting, seatPrefix+hex.EncodeToString([]byte(seat)), 2*time.Millisecond)
	if err != nil {
		return fmt.Errorf("lock the session's state in %s: %w", s.dir, err)
	}
	defer lock.Close()
	file, err := os.OpenFile(lock.Path(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	before, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	var m Memory
	if json.Unmarshal(before, &m) != nil {
		m = Memory{} // new or damaged: the next event starts it afresh
	}
	failure := change(&m)
	if seat != "" && m.Session == "" && m.Aside == "" {
		return errors.Join(failure, os.Remove(lock.Path()))
	}
	return errors.Join(failure, overwrite(file, before, m))
}

// read returns a seat's memory, which is empty if it cannot be had.
func (s store) read(ctx context.Context, seat string) (m Memory) {
	_ = s.update(ctx, seat, func(now *Memory) error {
		m = *now
		return nil
	})
	return m
}

// overwrite pads rather than truncates. That takes one write, which a kill cannot
// tear, and spares the flush that ext4 adds to a truncated or replaced file.
func overwrite(file *os.File, before []byte, m Memory) error {
	after, err := json.Marshal(m)
	if err != nil {
		return err
	}
	after = append(after, bytes.Repeat([]byte{' '}, max(0, len(before)-len(after)))...)
	if !bytes.Equal(before, after) {
		_, err = file.WriteAt(after, 0)
	}
	return err
}

// seats lists the seats that have a memory.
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
