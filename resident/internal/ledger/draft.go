package ledger

import (
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// draft is the path of a private, temporary ledger. It gets its real name only once it is whole.
type draft string

// newDraft makes an empty draft in the folder of path.
func newDraft(path string) (draft, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".ledger-draft-")
	if err != nil {
		return "", err
	}
	return draft(file.Name()), file.Close()
}

func (d draft) discard() { _ = removeAll(string(d), string(d)+logSuffix, string(d)+indexSuffix) }

// initialize makes the draft a ledger with no data.
func (d draft) initialize(steps []string) error {
	conn, err := sqlite3.OpenFlags(string(d), sqlite3.OPEN_READWRITE)
	if err != nil {
		return err
	}
	err = conn.Exec(`PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF`) // moveTo syncs it
	if err == nil {
		err = migrate(conn, steps, 0)
	}
	return errors.Join(err, conn.Close())
}

// snapshot fills the draft with what conn sees now, and checks it.
func (d draft) snapshot(conn *sqlite3.Conn) error {
	uri := url.URL{Scheme: "file", Path: string(d)}
	if err := conn.Backup("main", uri.String()); err != nil {
		return err
	}
	return check(string(d))
}

// copyFiles fills the draft with the bytes of a ledger and of its log, as far as they exist.
func (d draft) copyFiles(path string) error {
	return errors.Join(copyFile(path, string(d)), copyFile(path+logSuffix, string(d)+logSuffix))
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}

// moveTo puts the draft in the place of the file at path. That file's log
// goes first, since SQLite would apply it to whatever file has the name.
func (d draft) moveTo(path string) error {
	if sizeOf(string(d)+logSuffix) > 0 {
		return errors.New("the new file could not be written in full")
	}
	err := syncPath(string(d))
	if err == nil {
		err = removeAll(path+logSuffix, path+indexSuffix)
	}
	if err == nil {
		err = os.Rename(string(d), path)
	}
	if err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// keptPath returns a new place for a ledger that is taken out of use.
func keptPath(path string) (string, error) {
	folder, err := os.MkdirTemp(filepath.Dir(path), "replaced-"+time.Now().Format("20060102-150405-"))
	return filepath.Join(folder, filepath.Base(path)), err
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func removeAll(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// change runs f in one transaction on the draft.
func (d draft) change(f func(conn *sqlite3.Conn) error) error {
	conn, err := connect(string(d), sqlite3.OPEN_READWRITE)
	if err != nil {
		return err
	}
	err = conn.Exec("BEGIN")
	if err == nil {
		err = f(conn)
	}
	if err == nil {
		err = conn.Exec("COMMIT")
	}
	return errors.Join(err, conn.Close())
}
