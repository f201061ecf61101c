package ledger

import (
	"errors"
	"os"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	// maxLogPages is the length at which a busy ledger's log is folded into the main file.
	maxLogPages = 1000
	// idleTime is how long after the last commit the main file is made whole by itself.
	idleTime = time.Second
	// busyTime is how long a statement waits for another program's lock.
	busyTime = 2 * time.Second
)

// use makes conn the writer's. The hook turns off SQLite's own checkpoints, so
// that the writer knows of every change that it makes to the main file.
func (l *Ledger) use(conn *sqlite3.Conn) {
	l.tx = newTx(conn)
	conn.WALHook(func(_ *sqlite3.Conn, _ string, pages int) error {
		l.logPages = pages
		return nil
	})
	l.remember()
}

// checkpoint folds the log into the main file. No transaction may be open.
func (l *Ledger) checkpoint(mode sqlite3.CheckpointMode) error {
	if err := l.verify(false); err != nil {
		return err
	}
	_, _, err := l.tx.conn.WALCheckpoint("main", mode)
	l.logPages = 0
	before := l.files
	l.remember()
	if !os.SameFile(before.main, l.files.main) || !before.sameLog(l.files) {
		l.files = before // a file was swapped meanwhile, which the next verify must see
	}
	return err
}

// emptyLog makes the main file whole by itself, and reports whether a reader was in the way.
func (l *Ledger) emptyLog() (busy bool) {
	if l.tx.open {
		return true
	}
	_ = l.tx.conn.BusyTimeout(0) // mail must not wait for a backup
	err := l.checkpoint(sqlite3.CHECKPOINT_TRUNCATE)
	_ = l.tx.conn.BusyTimeout(busyTime)
	return errors.Is(err, sqlite3.BUSY)
}

// Compact rewrites the ledger without what was deleted and empties its log, so
// that neither the space nor the text stays behind. Other jobs wait meanwhile.
// A job must not call it.
func (l *Ledger) Compact() error {
	return l.between(func() error {
		conn := l.tx.conn
		// The new copy is as large as the ledger, so it must not be built in memory.
		err := errors.Join(conn.Exec("PRAGMA temp_store = FILE; VACUUM"), conn.Exec("PRAGMA temp_store = MEMORY"))
		if err == nil {
			err = l.verify(true)
		}
		if err == nil {
			err = l.checkpoint(sqlite3.CHECKPOINT_TRUNCATE)
		}
		return explain(l.path, err)
	})
}

// between runs f on the writer after a batch, with no transaction open.
func (l *Ledger) between(f func() error) error {
	result := make(chan error, 1)
	err := l.Do(func(tx *Tx) error {
		tx.urgent = true
		tx.AfterCommit(func() {
			err := errors.New("the work on the ledger ended in a panic")
			defer func() { result <- err }()
			err = f()
		})
		return nil
	})
	if err != nil {
		return err
	}
	return <-result
}
