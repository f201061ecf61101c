package ledger

import (
	"fmt"
	"slices"

	"github.com/ncruces/go-sqlite3"
)

// Salvaged says what [Salvage] could read.
type Salvaged struct {
	// Rows counts the saved rows of each table.
	Rows map[string]int
	// Damaged names the tables that may have lost something.
	Damaged []string
}

const soundRole = `iif(json_valid(record), record ->> 'name' IS name, FALSE)`

// dropUnusable removes records that the sidecar could not load, and what refers to a message that is lost.
const dropUnusable = `
DELETE FROM roles WHERE NOT ` + soundRole + `;
DELETE FROM former WHERE NOT json_valid(record);
DELETE FROM launches WHERE NOT json_valid(record);
DELETE FROM owed WHERE seq NOT IN (SELECT seq FROM messages);
DELETE FROM withdrawn WHERE seq NOT IN (SELECT seq FROM messages)`

// oweAgain makes mail unread if nothing shows that it was read. An agent gets its mail
// at each turn, so one that wrote an hour after a message had got it. The operator may not have.
const oweAgain = `
WITH active AS (SELECT sender AS role, max(ts) AS wrote FROM messages WHERE sender != 'operator' GROUP BY sender)
INSERT OR IGNORE INTO owed SELECT seq FROM messages LEFT JOIN active ON role = recipient
WHERE ts > coalesce(wrote - 3600000, -1) AND seq NOT IN withdrawn
  AND (purpose NOT IN ('task', 'again') OR seq IN (SELECT envelope FROM tasks WHERE outcome = ''))`

// Salvage prepares a replacement with every row that can still be read from
// the ledger at path, which it does not change. No sidecar may be running.
func Salvage(path string) (*Replacement, Salvaged, error) {
	r, err := newReplacement(path)
	if err != nil {
		return nil, Salvaged{}, err
	}
	saved, err := r.salvage()
	if err != nil {
		r.Discard()
		return nil, saved, fmt.Errorf("cannot salvage %s, and nothing has changed: %w", path, err)
	}
	return r, saved, nil
}

func (r *Replacement) salvage() (saved Salvaged, err error) {
	w, err := openWreck(r.path)
	if w != nil {
		defer w.close()
	}
	if err != nil {
		return saved, err
	}
	if err := r.draft.initialize(migrations()[:w.version]); err != nil {
		return saved, err
	}
	err = r.draft.change(func(target *sqlite3.Conn) (err error) {
		saved, err = copyAll(w, target)
		return err
	})
	if err != nil {
		return saved, err
	}
	conn, err := open(string(r.draft), migrations())
	if err != nil {
		return saved, err
	}
	return saved, conn.Close()
}

func copyAll(w *wreck, target *sqlite3.Conn) (Salvaged, error) {
	saved := Salvaged{Rows: map[string]int{}}
	tables, err := texts(target, `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name`)
	if err != nil {
		return saved, err
	}
	for _, name := range tables {
		damaged := false
		// From the wrong page, these two can at worst repeat some mail. Others could grant rights.
		if !w.doubtful || name == "messages" || name == "owed" {
			if damaged, err = copyTable(w.conn, target, name); err != nil {
				return saved, err
			}
		}
		if damaged || w.guessed {
			saved.Damaged = append(saved.Damaged, name)
		}
	}
	tx := newTx(target)
	defer tx.closeStatements()
	if slices.Contains(saved.Damaged, "messages") {
		tx.Fail(w.copyLooseMessages(target))
	}
	if slices.Contains(saved.Damaged, "history") || slices.Contains(saved.Damaged, "office") {
		tx.Fail(target.Exec(`DELETE FROM history; UPDATE office SET indexed = 0`)) // the sidecar indexes the messages again
	}
	if slices.Contains(saved.Damaged, "owed") {
		tx.Fail(target.Exec(oweAgain))
	}
	tx.Fail(target.Exec(dropUnusable))
	for _, name := range tables {
		saved.Rows[name] = int(tx.Int(`SELECT count(*) FROM ` + sqlite3.QuoteIdentifier(name)))
	}
	return saved, tx.err
}

// texts returns the first column of a query.
func texts(conn *sqlite3.Conn, sql string, args ...any) (column []string, err error) {
	tx := newTx(conn)
	defer tx.closeStatements()
	for row := range tx.Rows(sql, args...) {
		column = append(column, row.Text(0))
	}
	return column, tx.err
}
