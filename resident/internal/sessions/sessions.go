// Package sessions owns the table of the sessions that have held a claim, and their scratch folders.
package sessions

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"time"

	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
)

// Session is one that has had a scratch folder.
type Session struct {
	ID, Role, Folder string
	// Seen is when it last took or left a claim.
	Seen time.Time
}

// List lists those of one role, or of all.
func List(tx *ledger.Tx, root, role string) (list []Session) {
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

// LastRole returns the role that a session last had, or "".
func LastRole(tx *ledger.Tx, id string) string {
	return tx.Text(`SELECT role FROM sessions WHERE id = ?`, id)
}

// RoleOfScratch returns the last role of the session whose scratch folder has this name, or "".
func RoleOfScratch(tx *ledger.Tx, name string) string {
	if name == "" {
		return ""
	}
	return tx.Text(`SELECT role FROM sessions WHERE scratch = ?`, name)
}

// Arrived records that a session has taken a role's claim.
func Arrived(tx *ledger.Tx, id, role string) {
	tx.Exec(`INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?)`, id, role, ShortName(id), time.Now().UnixMilli())
}

// Left records that a session has lost its claim.
func Left(tx *ledger.Tx, id string) {
	tx.Exec(`UPDATE sessions SET seen = ? WHERE id = ?`, time.Now().UnixMilli(), id)
}

// Root holds one scratch folder for each session.
func Root(place socket.Place) string { return filepath.Join(place.Home, "scratch") }

// ShortName names a file after an id. It is short, since programs put sockets in TMPDIR, and is a hash, so that no id is part of a path.
func ShortName(session string) string {
	sum := sha256.Sum256([]byte(session))
	return hex.EncodeToString(sum[:6])
}

// WithScratch makes a session's private folder before the writer decides on
// it, and takes a new one back if it is refused. dir is "" if there is none.
func WithScratch(s *core.Sidecar, session string, decide func(dir string) error) error {
	if session == "" {
		return decide("")
	}
	dir := filepath.Join(Root(s.Place), ShortName(session))
	existed := paths.IsFolder(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		s.Log.Warn().Err(err).Msg("no scratch folder")
		return decide("")
	}
	refusal := decide(dir)
	if refusal == nil {
		_ = os.MkdirAll(dir, 0o700) // a clean-up may have taken it meanwhile
	} else if !existed {
		_ = os.Remove(dir) // only if it is still empty
	}
	return refusal
}
