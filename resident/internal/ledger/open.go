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

// The files N_*.sql take a ledger from version N-1 to N, in the order of their
// names. A released version's files never change: a change is a file with the next number.
//
//go:embed schema/*.sql
var schema embed.FS

const (
	// applicationID marks the file as ours. It spells "beds".
	applicationID = 0x62656473
	pageSize      = 4096
	// SQLite keeps the newest changes in a log beside the file, and an index of that log.
	logSuffix   = "-wal"
	indexSuffix = "-shm"
)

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

// open connects to the ledger at path for writing, and creates it if there is none.
func open(path string, steps []string) (*sqlite3.Conn, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && sizeOf(path+logSuffix) == 0 {
		if err := create(path, steps); err != nil {
			return nil, err
		}
	}
	conn, err := connectAs(writerName(path), path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_URI)
	if err != nil {
		return nil, err
	}
	if err := prepare(conn, path, steps); err != nil {
		if sizeOf(path+logSuffix) > 0 {
			abandon(conn)
		} else {
			conn.Close()
		}
		return nil, err
	}
	return conn, nil
}

func connect(path string, flags sqlite3.OpenFlag) (*sqlite3.Conn, error) {
	return connectAs(path, path, flags)
}

// connectAs opens path by a name that may hold options. It refuses a file
// without a first page: SQLite would take it for a new one, and erase its log.
func connectAs(name, path string, flags sqlite3.OpenFlag) (*sqlite3.Conn, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist) && sizeOf(path+logSuffix) > 0:
		return nil, fmt.Errorf("%w: the file is gone, and only its log is left", sqlite3.CORRUPT)
	case err != nil:
		return nil, err
	case info.Mode().IsRegular() && info.Size() < pageSize:
		return nil, fmt.Errorf("%w: the file is cut to %d bytes", sqlite3.CORRUPT, info.Size())
	}
	conn, err := sqlite3.OpenFlags(name, flags)
	if err != nil {
		return nil, err
	}
	_ = conn.BusyTimeout(busyTime) // it fails only on a closed connection
	return conn, nil
}

// abandon closes conn without folding the log into the file, or deleting it.
func abandon(conn *sqlite3.Conn) {
	_, _ = conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	conn.Close()
}

// create makes the ledger under another name first, so that an empty file at path is always damage.
func create(path string, steps []string) error {
	draft, err := newDraft(path)
	if err != nil {
		return err
	}
	defer draft.discard()
	if err := draft.initialize(steps); err != nil {
		return err
	}
	return draft.moveTo(path)
}

func prepare(conn *sqlite3.Conn, path string, steps []string) error {
	// Nothing is written until the file has proved to be ours.
	version, err := inspect(conn, path, len(steps))
	size := sizeOf(path)
	if err == nil && (size <= checkedAtStart || size%pageSize != 0) {
		err = quickCheck(conn)
	}
	if err != nil {
		return err
	}
	// fullfsync is what it takes on macOS for a sync to reach the disk. The query opens the log.
	err = conn.Exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
		PRAGMA journal_size_limit = 33554432; SELECT count(*) FROM sqlite_schema`)
	if err == nil {
		err = migrate(conn, steps, version)
	}
	if err == nil {
		err = conn.Exec(`PRAGMA temp_store = MEMORY`)
	}
	return err
}

// migrate takes all the steps in one transaction, so that after a failure the old release can still open the file.
func migrate(conn *sqlite3.Conn, steps []string, from int) error {
	if from == len(steps) {
		return nil
	}
	return conn.Exec(fmt.Sprintf("BEGIN IMMEDIATE; %s; PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
		strings.Join(steps[from:], ";"), applicationID, len(steps)))
}

// sizeOf returns 0 for a file that is not there.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
