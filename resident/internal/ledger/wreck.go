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

// wreck is an open copy of a damaged ledger, which salvage is free to alter.
type wreck struct {
	file    draft
	conn    *sqlite3.Conn
	version int
	// guessed is true if its list of tables was lost, and that of a new ledger stands in.
	guessed bool
	// doubtful is true if nothing confirms that guess.
	doubtful bool
}

func (w *wreck) close() {
	if w.conn != nil {
		abandon(w.conn)
		w.conn = nil
	}
	w.file.discard()
}

// openWreck opens a copy of the ledger at path. Tables start on the same pages
// in all ledgers of one version, and on other ones once they are compacted. So
// if the list of tables is lost, it takes the layout under which more of them can be read.
func openWreck(path string) (*wreck, error) {
	file, err := newDraft(path)
	if err != nil {
		return nil, err
	}
	w := &wreck{file: file}
	if err := w.open(path, func() error { return nil }); !isDamage(err) {
		return w, err
	}
	w.guessed = true
	version := statedVersion(readHeader(path))
	if version < 1 || version > Version() {
		version = Version()
	}
	try := func(compacted bool) (tables int) {
		if err = w.open(path, func() error { return patchSchema(file, version, compacted) }); err != nil {
			return -1
		}
		return w.readableTables()
	}
	ifCompacted := try(true)
	if ifCompacted > try(false) {
		try(true)
	}
	w.doubtful = err != nil || !w.hasRoles()
	if isDamage(err) {
		err = errors.New("its list of tables cannot be read; run `bedsit restore FILE` with a backup, or move the file and its -wal aside to start afresh")
	}
	return w, err
}

// open starts again from a fresh copy.
func (w *wreck) open(path string, patch func() error) (err error) {
	w.close()
	if err := errors.Join(os.WriteFile(string(w.file), nil, 0o600), w.file.copyFiles(path)); err != nil {
		return err
	}
	if err := patch(); err != nil {
		return err
	}
	w.conn, w.version, err = openLeniently(w.file)
	return err
}

// readableTables tells layouts apart, since SQLite refuses a first page of the wrong kind.
func (w *wreck) readableTables() (count int) {
	tables, _ := texts(w.conn, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	for _, name := range tables {
		if w.conn.Exec(`SELECT * FROM `+sqlite3.QuoteIdentifier(name)+` LIMIT 1`) == nil {
			count++
		}
	}
	return count
}

func (w *wreck) hasRoles() bool {
	names, _ := texts(w.conn, `SELECT name FROM roles WHERE `+soundRole+` LIMIT 1`)
	return len(names) > 0
}

// copyLooseMessages saves the messages on pages that a damaged page above them
// has cut off, by declaring each such page to be the whole table. It must be the last use of the wreck.
func (w *wreck) copyLooseMessages(target *sqlite3.Conn) error {
	_ = w.conn.Exec(`PRAGMA synchronous = OFF; PRAGMA wal_checkpoint`) // if this fails, the file's own pages are still read
	file, err := os.Open(string(w.file))
	if err != nil {
		return err
	}
	defer file.Close()
	tx := newTx(target)
	defer tx.closeStatements()
	page := make([]byte, pageSize)
	for number := int64(2); tx.err == nil; number++ {
		n, _ := file.ReadAt(page, (number-1)*pageSize)
		if n < pageSize {
			break
		}
		seq, isLeaf := firstRowid(page)
		if !isLeaf || tx.Int(`SELECT 1 FROM messages WHERE seq = ?`, seq) == 1 {
			continue
		}
		declare := `UPDATE sqlite_schema SET rootpage = %d WHERE name = 'messages'; PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON`
		if w.conn.Exec(fmt.Sprintf(declare, number)) == nil {
			_, err := copyTable(w.conn, target, "messages") // the rows of other tables do not fit it
			tx.Fail(err)
		}
	}
	return tx.err
}

// firstRowid reads the first key on a leaf page of a table with rowids, as in sqlite.org/fileformat.html.
func firstRowid(page []byte) (rowid int64, isLeaf bool) {
	const tableLeaf, atFirstCell = 0x0d, 8
	cell := int(binary.BigEndian.Uint16(page[atFirstCell:]))
	if page[0] != tableLeaf || cell >= len(page) {
		return 0, false
	}
	rest := page[cell:]
	for range 2 { // the row's size comes first
		rowid = 0
		for more := true; more && len(rest) > 0; rest = rest[1:] {
			rowid, more = rowid<<7|int64(rest[0]&0x7f), rest[0] >= 0x80
		}
	}
	return rowid, true
}

func openLeniently(wreck draft) (*sqlite3.Conn, int, error) {
	conn, err := connect(string(wreck), sqlite3.OPEN_READWRITE)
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
func patchSchema(wreck draft, version int, compacted bool) error {
	template, err := newDraft(string(wreck))
	if err != nil {
		return err
	}
	defer template.discard()
	if err := template.initialize(migrations()[:version]); err != nil {
		return err
	}
	roots, err := rootPages(template, compacted)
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
		isRoot := slices.Contains(roots, strconv.Itoa(start/pageSize+1))
		if !isRoot || int64(start) >= present {
			_, err = file.WriteAt(pages[start:start+pageSize], int64(start))
		}
	}
	return errors.Join(err, file.Close())
}

// rootPages returns the pages on which a ledger's tables and indexes start.
func rootPages(d draft, compactFirst bool) ([]string, error) {
	conn, err := connect(string(d), sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if compactFirst {
		if err := conn.Exec(`VACUUM`); err != nil {
			return nil, err
		}
	}
	return texts(conn, `SELECT rootpage FROM sqlite_schema`)
}
