package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/bedsit-dev/bedsit/frame"
)

// files is how the writer last left the ledger's files. SQLite goes on writing
// to a file that was deleted or replaced, so the writer compares before and after each commit.
type files struct {
	main, log, index fs.FileInfo // nil for one that is missing
}

func statFiles(path string) (f files) {
	f.main, _ = os.Stat(path)
	f.log, _ = os.Stat(path + logSuffix)
	f.index, _ = os.Stat(path + indexSuffix)
	return f
}

// sameMain is true if the main file is the same and nobody else has written to it.
func (f files) sameMain(now files) bool {
	return os.SameFile(f.main, now.main) && f.main.Size() == now.main.Size() && f.main.ModTime().Equal(now.main.ModTime())
}

func (f files) sameLog(now files) bool {
	return os.SameFile(f.log, now.log) && os.SameFile(f.index, now.index)
}

// readHeader returns the start of a database file, which holds its size and its counts of changes.
func readHeader(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	header, _ := io.ReadAll(io.LimitReader(file, 100))
	return header
}

// remember notes the files as they are, after the writer itself has changed the main one.
func (l *Ledger) remember() {
	l.files, l.header = statFiles(l.path), readHeader(l.path)
}

// verify returns nil if what is committed lies in the files that the next
// sidecar will open, and repairs them if it can. No transaction may be open.
// A commit may have shortened the log; at any other time that is damage.
func (l *Ledger) verify(committed bool) error {
	if l.lost != nil {
		return l.lost
	}
	now := statFiles(l.path)
	if l.files.sameMain(now) && l.files.sameLog(now) && (committed || now.log.Size() >= l.files.log.Size()) {
		l.files.log = now.log
		return nil
	}
	if err := l.repair(now); err != nil {
		l.lost = &frame.Failure{
			Cause: fmt.Sprintf("the ledger %s was deleted or changed under the sidecar, which is stopping (%v)", l.path, err),
			Fix:   "try again, and run `bedsit doctor` if that fails",
		}
		l.owner.Lost(l.lost)
	}
	return l.lost
}

// repair saves what the open files still hold. It returns nil if the writer can go on.
func (l *Ledger) repair(now files) error {
	if err := l.owner.Check(); err != nil {
		return err // the folder is being removed, or is another sidecar's
	}
	if os.SameFile(l.files.main, now.main) && !l.files.sameMain(now) {
		return l.leaveOverwritten(now)
	}
	saved, err := newDraft(l.path)
	if err != nil {
		return err
	}
	defer saved.discard()
	if err := saved.snapshot(l.tx.conn); err != nil {
		return err
	}
	if now.main != nil && !l.files.sameMain(now) {
		return l.leaveReplaced(saved, now)
	}
	if err := saved.moveTo(l.path); err != nil {
		return err
	}
	conn, err := open(l.path, migrations())
	if err != nil {
		return err
	}
	l.tx.closeStatements()
	abandon(l.tx.conn)
	l.use(conn)
	l.owner.Warn(fmt.Errorf("a file of the ledger %s was deleted or replaced, and has been written again", l.path))
	return nil
}

// leaveReplaced gives way to a file that somebody has moved into the ledger's place.
func (l *Ledger) leaveReplaced(saved draft, now files) error {
	kept, err := keptPath(l.path)
	if err == nil {
		err = saved.moveTo(kept)
	}
	if err == nil && os.SameFile(l.files.log, now.log) {
		err = removeAll(l.path+logSuffix, l.path+indexSuffix)
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("another file has taken its place, and what it held is kept as %s", kept)
}

// leaveOverwritten gives way to whoever has written into the main file. If
// that is another database now, the log does not belong to it. Otherwise the log stays, for salvage.
func (l *Ledger) leaveOverwritten(now files) error {
	header := readHeader(l.path)
	const signature = 16
	other := len(header) == len(l.header) && bytes.HasPrefix(header, l.header[:signature]) && !bytes.Equal(header, l.header)
	if !other || !os.SameFile(l.files.log, now.log) || now.log.Size() == 0 {
		return errors.New("another program has written to it")
	}
	kept, err := keptPath(l.path)
	if err == nil {
		err = os.Rename(l.path+logSuffix, kept+logSuffix)
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("it was overwritten, and its log is kept as %s", kept+logSuffix)
}
