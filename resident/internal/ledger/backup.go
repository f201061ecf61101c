package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"

	"github.com/bedsit-dev/bedsit/frame/socket"
)

// Backup writes a checked copy of the ledger to a new file, whether or not a writer is at work.
func Backup(path, file string) error {
	for _, name := range []string{file, file + logSuffix} {
		if _, err := os.Lstat(name); err == nil {
			return fmt.Errorf("%s exists already; name a new file, or remove that one", name)
		}
	}
	conn, err := connect(socket.Canonical(path), sqlite3.OPEN_READONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no ledger at %s yet", path)
	} else if err != nil {
		return explain(path, err)
	}
	defer conn.Close()
	copied, err := newDraft(file)
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(file), errors.Unwrap(err))
	}
	defer copied.discard()
	if err := copied.snapshot(conn); isDamage(err) {
		return explain(path, err)
	} else if err != nil {
		return fmt.Errorf("cannot copy the ledger to %s: %w", file, err)
	}
	return copied.moveTo(file)
}

// Replacement is a sound ledger that is ready to take the place of the one in use.
type Replacement struct {
	path  string
	draft draft
}

func newReplacement(path string) (*Replacement, error) {
	path = socket.Canonical(path)
	d, err := newDraft(path)
	return &Replacement{path, d}, err
}

// FromBackup prepares a checked and migrated copy of file to replace the ledger at path. It changes neither.
func FromBackup(path, file string) (*Replacement, error) {
	if info, err := os.Stat(file); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file; name one that `bedsit backup` wrote", file)
	}
	if socket.Canonical(file) == socket.Canonical(path) {
		return nil, fmt.Errorf("%s is the ledger in use; name a file that `bedsit backup` wrote", file)
	}
	r, err := newReplacement(path)
	if err != nil {
		return nil, err
	}
	if err := r.load(socket.Canonical(file)); err != nil {
		r.Discard()
		return nil, fmt.Errorf("%s cannot be restored, and nothing has changed: %w", file, err)
	}
	return r, nil
}

func (r *Replacement) load(file string) error {
	if err := r.draft.copyFiles(file); err != nil {
		return err
	}
	if err := check(string(r.draft)); err != nil {
		return err
	}
	conn, err := open(string(r.draft), migrations())
	if err != nil {
		return err
	}
	return conn.Close()
}

// Discard removes the replacement, unless it was installed.
func (r *Replacement) Discard() { r.draft.discard() }

// CarryOverClaims takes over from the ledger in use which process holds which
// role, and the launches, since those processes may still run. A role that was
// removed after the backup comes back. It takes what it can read of a damaged
// ledger, and nothing from one of another version. No sidecar may be running.
func (r *Replacement) CarryOverClaims() error {
	source, err := connect(r.path, sqlite3.OPEN_READONLY)
	if err != nil {
		return nil
	}
	defer source.Close()
	if version, err := inspect(source, r.path, Version()); err != nil || version != Version() {
		return nil
	}
	return r.draft.change(func(target *sqlite3.Conn) error {
		if err := target.Exec(`CREATE TEMP TABLE backed_up AS SELECT * FROM roles; DELETE FROM former`); err != nil {
			return err
		}
		for _, name := range []string{"roles", "former", "sessions", "launches"} {
			if _, err := copyTable(source, target, name); err != nil {
				return err
			}
		}
		return target.Exec(`INSERT OR REPLACE INTO roles SELECT * FROM backed_up
			WHERE name IN (SELECT name FROM roles WHERE record ->> 'retired')`)
	})
}

// Install puts the replacement in place. No sidecar may be running. It returns
// where the ledger that was there is kept, or "" if there was none.
func (r *Replacement) Install() (kept string, err error) {
	if sizeOf(r.path)+sizeOf(r.path+logSuffix) > 0 {
		if kept, err = keptPath(r.path); err != nil {
			return "", err
		}
		// A copy, not a move: a crash between two renames would leave no ledger, and the next start would make an empty one.
		folder := filepath.Dir(kept)
		if err := errors.Join(draft(kept).copyFiles(r.path), syncPath(folder), syncPath(filepath.Dir(folder))); err != nil {
			return "", errors.Join(err, os.RemoveAll(folder))
		}
	}
	return kept, r.draft.moveTo(r.path)
}
