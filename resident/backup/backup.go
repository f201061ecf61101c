// Package backup copies, checks and replaces the ledger.
package backup

import (
	"errors"
	"io/fs"
	"os"

	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Replaced says what [Restore] or [Salvage] has done.
type Replaced struct {
	// Kept is where the ledger that was replaced now lies. It is empty if there was none.
	Kept string `json:"kept,omitempty"`
	// Rows counts the salvaged rows of each table.
	Rows map[string]int `json:"rows,omitempty"`
	// Damaged names the tables that may have lost something.
	Damaged []string `json:"damaged,omitempty"`
}

// Save copies the ledger to a new file, whether or not a sidecar runs.
func Save(place socket.Place, file string) error { return ledger.Backup(place.Ledger(), file) }

// Check reads the ledger for damage, whether or not a sidecar runs. Having none yet is no fault.
func Check(place socket.Place) error {
	_, noFile := os.Lstat(place.Ledger())
	_, noLog := os.Lstat(place.Ledger() + "-wal")
	if errors.Is(noFile, fs.ErrNotExist) && errors.Is(noLog, fs.ErrNotExist) {
		return nil
	}
	return ledger.Check(place.Ledger())
}

// Restore puts a copy of a backup in the ledger's place. It calls stopSidecar once the backup has proved sound.
func Restore(place socket.Place, file string, stopSidecar func() error) (done Replaced, err error) {
	if err := place.MakeHome(); err != nil {
		return done, err
	}
	replacement, err := ledger.FromBackup(place.Ledger(), file)
	if err != nil {
		return done, err
	}
	defer replacement.Discard()
	err = whileStopped(place, stopSidecar, func() (err error) {
		if err := replacement.CarryOverClaims(); err != nil {
			return err
		}
		done.Kept, err = replacement.Install()
		return err
	})
	return done, err
}

// Salvage replaces the ledger by a new one with all that can still be read of it.
func Salvage(place socket.Place, stopSidecar func() error) (done Replaced, err error) {
	err = whileStopped(place, stopSidecar, func() error {
		replacement, saved, err := ledger.Salvage(place.Ledger())
		if err != nil {
			return err
		}
		defer replacement.Discard()
		done.Rows, done.Damaged = saved.Rows, saved.Damaged
		done.Kept, err = replacement.Install()
		return err
	})
	return done, err
}

// whileStopped runs do with the sidecar's lock, so that none can start meanwhile.
func whileStopped(place socket.Place, stopSidecar, do func() error) error {
	if err := stopSidecar(); err != nil {
		return err
	}
	lock, err := place.Lock()
	if err != nil {
		return err
	}
	return errors.Join(do(), lock.Release())
}
