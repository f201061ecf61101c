// Package scratch knows the scratch folders of sessions, and what in them must stay.
package scratch

import (
	"path/filepath"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Session is one that has had a scratch folder.
type Session struct {
	ID, Role, Folder string
	// Seen is when it last took or left a claim.
	Seen time.Time
}

// Sessions lists those of one role, or of all.
func Sessions(tx *ledger.Tx, root, role string) (list []Session) {
	for row := range tx.Rows(`SELECT id, role, scratch, seen FROM sessions WHERE ? IN ('', role)`, role) {
		list = append(list, Session{row.Text(0), row.Text(1), filepath.Join(root, row.Text(2)), time.UnixMilli(row.Int64(3))})
	}
	return list
}

// Resumed is true if the session has come back since it was listed.
func (s Session) Resumed(tx *ledger.Tx) bool {
	return tx.Int(`SELECT count(*) FROM sessions WHERE id = ? AND seen != ?`, s.ID, s.Seen.UnixMilli()) > 0
}

// Forget removes the session from the list.
func (s Session) Forget(tx *ledger.Tx) { tx.Exec(`DELETE FROM sessions WHERE id = ?`, s.ID) }
