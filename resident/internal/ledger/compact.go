package ledger

import (
	"errors"

	"github.com/ncruces/go-sqlite3"
)

// Compact rewrites the ledger without what was deleted and empties its log, so
// that neither the space nor the text stays behind. Other jobs wait meanwhile.
// A job must not call it.
func (l *Ledger) Compact() error {
	return l.between(func() error {
		conn := l.tx.conn
		// The new copy is as large as the ledger, so it must not be built in memory.
		err := errors.Join(conn.Exec("PRAGMA temp_store = FILE; VACUUM"), conn.Exec("PRAGMA temp_store = MEMORY"))
		if err == nil {
			_, _, err = conn.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
		}
		if err != nil {
			return explain(l.path, err)
		}
		return nil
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
