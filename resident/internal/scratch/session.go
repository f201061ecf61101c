package scratch

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// trashPrefix marks a folder that no session can get back.
const trashPrefix = ".removing-"

// Session is one that has had a scratch folder.
type Session struct {
	ID, Role, Folder string
	seen             int64
}

// Sessions lists those that last took or left a claim before a time: of one role, or of all.
func Sessions(tx *ledger.Tx, root, role string, before time.Time) (list []Session) {
	for row := range tx.Rows(`SELECT id, role, scratch, seen FROM sessions WHERE seen <= ? AND ?2 IN ('', role)`, before.UnixMilli(), role) {
		list = append(list, Session{row.Text(0), row.Text(1), filepath.Join(root, row.Text(2)), row.Int64(3)})
	}
	return list
}

// Discard forgets the session and moves its folder to the trash, unless it has
// been resumed since it was listed. As one step of the ledger's writer, it
// lets a resume find either the whole folder or a new one.
func (s Session) Discard(tx *ledger.Tx) (discarded bool, err error) {
	if tx.Int(`SELECT seen FROM sessions WHERE id = ?`, s.ID) != s.seen {
		return false, nil
	}
	trash := filepath.Join(filepath.Dir(s.Folder), trashPrefix+filepath.Base(s.Folder))
	if err := os.Rename(s.Folder, trash); err != nil && !os.IsNotExist(err) {
		return false, err
	}
	tx.Exec(`DELETE FROM sessions WHERE id = ?`, s.ID)
	return true, nil
}

// EmptyTrash deletes discarded folders, also those that an interrupted clean-up left.
func EmptyTrash(root string) (failures []error) {
	entries, _ := os.ReadDir(root) // there is none before the first session
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), trashPrefix) {
			if err := RemoveAll(filepath.Join(root, entry.Name())); err != nil {
				failures = append(failures, err)
			}
		}
	}
	return failures
}
