package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/ncruces/go-sqlite3"
)

// Salvaged says what [Salvage] could read.
type Salvaged struct {
	// Rows counts the saved rows of each table.
	Rows map[string]int
	// Damaged names the tables that may have lost something.
	Damaged []string
}

// dropOrphans removes what refers to a message that is lost.
const dropOrphans = `
DELETE FROM owed WHERE seq NOT IN (SELECT seq FROM messages);
DELETE FROM withdrawn WHERE seq NOT IN (SELECT seq FROM messages)`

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

func (r *Replacement) salvage() (Salvaged, error) {
	saved := Salvaged{Rows: map[string]int{}}
	wreck, err := newDraft(r.path)
	if err != nil {
		return saved, err
	}
	defer wreck.discard()
	if err := wreck.copyFiles(r.path); err != nil {
		return saved, err
	}
	source, version, guessed, err := openWreck(wreck)
	if err != nil {
		return saved, err
	}
	defer source.Close()
	if err := r.draft.initialize(migrations()[:version]); err != nil {
		return saved, err
	}
	err = r.draft.change(func(target *sqlite3.Conn) error {
		tables, err := texts(target, `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name`)
		if err != nil {
			return err
		}
		for _, name := range tables {
			damaged, err := copyTable(source, target, name)
			if err != nil {
				return err
			}
			if damaged || guessed {
				saved.Damaged = append(saved.Damaged, name)
			}
		}
		if slices.Contains(saved.Damaged, "history") || slices.Contains(saved.Damaged, "office") {
			// The sidecar indexes the messages again.
			if err := target.Exec(`DELETE FROM history; UPDATE office SET indexed = 0`); err != nil {
				return err
			}
		}
		tx := newTx(target)
		defer tx.closeStatements()
		tx.Fail(target.Exec(dropOrphans))
		for _, name := range tables {
			saved.Rows[name] = int(tx.Int(`SELECT count(*) FROM ` + sqlite3.QuoteIdentifier(name)))
		}
		return tx.err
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

// openWreck opens a copy of a damaged ledger. If its list of tables is lost,
// that of a new ledger stands in, and guessed is true: tables start on the same
// pages in every ledger of one version until it is compacted.
func openWreck(wreck draft) (conn *sqlite3.Conn, version int, guessed bool, err error) {
	conn, version, err = openLeniently(wreck)
	if !isDamage(err) {
		return conn, version, false, err
	}
	// If the header still gives the version, no other is tried.
	for version := Version(); version > 0; version-- {
		if stated := statedVersion(readHeader(string(wreck))); stated != 0 && stated != version {
			continue
		}
		if err = patchSchema(wreck, version); err != nil {
			return nil, 0, true, err
		}
		if conn, version, err := openLeniently(wreck); !isDamage(err) {
			return conn, version, true, err
		}
	}
	return nil, 0, true, errors.New("its list of tables cannot be read; run `bedsit restore FILE` with a backup, or move the file and its -wal aside to start afresh")
}

func openLeniently(wreck draft) (*sqlite3.Conn, int, error) {
	conn, err := connect(string(wreck), sqlite3.OPEN_READONLY)
	if err != nil {
		return nil, 0, err
	}
	// With a writable schema, SQLite reads a file that is shorter than its header says.
	err = conn.Exec(`PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON; SELECT max(sql) FROM sqlite_schema`)
	var header []string
	if err == nil {
		header, err = texts(conn, `SELECT user_version FROM pragma_user_version, pragma_application_id WHERE application_id = ?`, applicationID)
	}
	version := 0
	if len(header) > 0 {
		version, _ = strconv.Atoi(header[0])
	}
	switch {
	case err == nil && version < 1:
		err = errForeign
	case err == nil && version > Version():
		err = newerError(version)
	}
	if err != nil {
		conn.Close()
		return nil, 0, err
	}
	return conn, version, nil
}

// Offsets in the header of a database file.
const (
	atFileFormat  = 18
	atPageCount   = 28
	atVersion     = 60
	atApplication = 68
)

// statedVersion returns the version in the header of one of our ledgers, or 0.
func statedVersion(header []byte) int {
	if len(header) < atApplication+4 || binary.BigEndian.Uint32(header[atApplication:]) != applicationID {
		return 0
	}
	return int(binary.BigEndian.Uint32(header[atVersion:]))
}

// patchSchema gives the wreck the list of tables of a new ledger, and empty tables in place of pages that are cut off.
func patchSchema(wreck draft, version int) error {
	template, err := newDraft(string(wreck))
	if err != nil {
		return err
	}
	defer template.discard()
	if err := template.initialize(migrations()[:version]); err != nil {
		return err
	}
	var roots []string
	err = template.change(func(conn *sqlite3.Conn) (err error) {
		roots, err = texts(conn, `SELECT rootpage FROM sqlite_schema`)
		return err
	})
	if err != nil {
		return err
	}
	pages, err := os.ReadFile(string(template))
	if err != nil {
		return err
	}
	copy(pages[atFileFormat:], []byte{2, 2})           // it has a log
	binary.BigEndian.PutUint32(pages[atPageCount:], 0) // its size is that of the file
	present := sizeOf(string(wreck))
	file, err := os.OpenFile(string(wreck), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for start := 0; start < len(pages) && err == nil; start += pageSize {
		if isRoot := slices.Contains(roots, strconv.Itoa(start/pageSize+1)); !isRoot || int64(start) >= present {
			_, err = file.WriteAt(pages[start:start+pageSize], int64(start))
		}
	}
	return errors.Join(err, file.Close())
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
