package ledger

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// The files N_*.sql take a ledger from version N-1 to N. A released version's
// files never change: a change is a file with the next number.
//
//go:embed schema/*.sql
var schema embed.FS

// applicationID marks the file as ours. It spells "beds".
const applicationID = 0x62656473

var errForeign = errors.New("it is some other program's database")

// Version returns the schema version that this build writes.
func Version() int { return len(migrations()) }

func migrations() (steps []string) {
	for {
		names, _ := fs.Glob(schema, fmt.Sprintf("schema/%d_*.sql", len(steps)+1)) // the pattern is valid
		if len(names) == 0 {
			return steps
		}
		var step strings.Builder
		for _, name := range names {
			sql, _ := schema.ReadFile(name) // embedded, and just listed
			step.Write(sql)
			step.WriteString("\n;\n") // a file may end in a comment, or without a semicolon
		}
		steps = append(steps, step.String())
	}
}

func open(path string, steps []string) (*sqlite3.Conn, error) {
	// SQLite would make the file readable by all.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	file.Close()
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil, explain(path, err)
	}
	if err := prepare(conn, steps); err != nil {
		if log, statErr := os.Stat(path + "-wal"); statErr == nil && log.Size() > 0 {
			// Closing would fold that log into a file that must stay as it is.
			_, _ = conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
		}
		conn.Close()
		return nil, explain(path, err)
	}
	return conn, nil
}

func prepare(conn *sqlite3.Conn, steps []string) error {
	// Nothing is written until the file has proved to be ours.
	version, err := inspect(conn, len(steps))
	if err != nil {
		return err
	}
	// fullfsync is what it takes on macOS for a sync to reach the disk.
	err = conn.Exec(`PRAGMA busy_timeout = 2000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
		PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432`)
	for ; err == nil && version < len(steps); version++ {
		err = conn.Exec(fmt.Sprintf("BEGIN IMMEDIATE; %s; PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
			steps[version], applicationID, version+1))
	}
	return err
}

// checkedAtStart is the largest ledger, in pages, that is read through before
// use. Damage in a larger one is reported by the statement that meets it, and by [Check].
const checkedAtStart = 1024

func inspect(conn *sqlite3.Conn, latest int) (version int, err error) {
	statement, _, err := conn.Prepare(`SELECT application_id, user_version, page_count, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version, pragma_page_count`)
	if err != nil {
		return 0, err
	}
	statement.Step()
	application, version, pages, tables := statement.ColumnInt(0), statement.ColumnInt(1), statement.ColumnInt(2), statement.ColumnInt(3)
	switch err := statement.Close(); {
	case err != nil:
		return 0, err
	case version > latest:
		return 0, fmt.Errorf("it has schema version %d, and this bedsit knows only %d: upgrade bedsit", version, latest)
	case application != applicationID && (tables > 0 || version != 0), version < 0:
		return 0, errForeign
	case pages <= checkedAtStart:
		return version, quickCheck(conn)
	}
	return version, nil
}

func quickCheck(conn *sqlite3.Conn) error {
	statement, _, err := conn.Prepare("PRAGMA quick_check(1)")
	if err != nil {
		return err
	}
	statement.Step()
	finding := statement.ColumnText(0)
	if err := statement.Close(); err != nil || finding == "ok" {
		return err
	}
	return fmt.Errorf("%w: %s", sqlite3.CORRUPT, strings.Join(strings.Fields(finding), " "))
}

// Check reads a whole ledger for damage, beside its writer and without changing it.
func Check(path string) error {
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READONLY)
	if err == nil {
		defer conn.Close()
		err = quickCheck(conn)
	}
	if err != nil {
		return explain(path, err)
	}
	return nil
}

// explain adds the path and the next step. It does not wrap: a refusal that
// failed the batch is one job's, and must not become the others'.
func explain(path string, err error) error {
	next := ""
	switch {
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB), errors.Is(err, errForeign):
		return fmt.Errorf("the ledger %s is damaged or not a ledger (%s); restore it from a backup, or move it and its -wal file aside to start afresh", path, err.Error())
	case errors.Is(err, sqlite3.FULL), errors.Is(err, sqlite3.IOERR):
		next = "; check the disk and its free space, then try again"
	}
	return fmt.Errorf("the ledger %s: %s%s", path, err.Error(), next)
}
