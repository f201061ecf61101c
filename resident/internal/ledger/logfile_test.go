package ledger

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

// digestOfBlobs changes with any row of the table blobs, and with either end of its data.
const digestOfBlobs = `SELECT coalesce(group_concat(id || ':' || length(data) || hex(substr(data, 1, 4)) || hex(substr(data, -4))), '') FROM blobs`

// afterCrash returns the digest that a new sidecar would find if this one died now.
func afterCrash(t *testing.T, path string) string {
	t.Helper()
	copied, err := newDraft(path)
	must(t, err)
	defer copied.discard()
	must(t, copied.copyFiles(path))
	conn, err := connect(string(copied), sqlite3.OPEN_READWRITE)
	must(t, err)
	defer abandon(conn)
	must(t, quickCheck(conn))
	digest, err := texts(conn, digestOfBlobs)
	must(t, err)
	return digest[0]
}

// A transaction that outgrows SQLite's cache goes back to pages that it has written to the log already.
func TestACrashKeepsEveryCommitOfAnySize(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "ledger.db")
	l := opened(t, path)
	must(t, l.Do(func(tx *Tx) error {
		tx.Exec(`CREATE TABLE blobs (id INTEGER PRIMARY KEY, data BLOB)`)
		tx.Exec(`PRAGMA cache_size = 20`)
		return nil
	}))
	random, errUndone := rand.New(rand.NewPCG(1, 2)), errors.New("undone")
	committed := ""
	for round := range 150 {
		var digest string
		undo := random.IntN(8) == 0
		err := l.Do(func(tx *Tx) error {
			for range 1 + random.IntN(6) {
				tx.Exec(`REPLACE INTO blobs VALUES (?, randomblob(?))`, random.IntN(10), 1+random.IntN(1<<random.IntN(19)))
			}
			digest = tx.Text(digestOfBlobs)
			if undo {
				return errUndone
			}
			return nil
		})
		if !undo {
			must(t, err)
			committed = digest
		}
		var found string
		l.Always(func() { found = afterCrash(t, path) })
		if found != committed {
			t.Fatalf("after round %d a crash leaves\n%s\nand not\n%s", round, found, committed)
		}
		if random.IntN(10) == 0 {
			l.Always(func() { l.emptyLog() })
		}
	}
}
