package ledger

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

// checkedAtStart is the largest ledger, in bytes, that is read through before
// use. Damage in a larger one is reported by the statement that meets it, and by [Check].
const checkedAtStart = 32 << 20

const salvageAdvice = "restore it from a backup with `bedsit restore FILE`, or run `bedsit salvage`, which saves all that can still be read and keeps the original"

var errForeign = errors.New("it is some other program's database")

// newerError is the version of a ledger that a later release has written.
type newerError int

func (version newerError) Error() string {
	return fmt.Sprintf("it has schema version %d, and this bedsit knows only %d", int(version), Version())
}

// inspect returns the version of a ledger, and refuses any other file.
func inspect(conn *sqlite3.Conn, path string, latest int) (version int, err error) {
	statement, _, err := conn.Prepare(`SELECT application_id, user_version, page_count * page_size
		FROM pragma_application_id, pragma_user_version, pragma_page_count, pragma_page_size`)
	if err != nil {
		return 0, err
	}
	statement.Step()
	application, version, size := statement.ColumnInt(0), statement.ColumnInt(1), statement.ColumnInt64(2)
	// The log is measured first, since a writer moves pages from it into the file.
	stored := sizeOf(path+logSuffix) + sizeOf(path)
	switch err := statement.Close(); {
	case err != nil:
		return 0, err
	case application != applicationID || version < 1:
		return 0, errForeign
	case version > latest:
		return 0, newerError(version)
	case stored < size:
		return 0, fmt.Errorf("%w: the file is cut short", sqlite3.CORRUPT)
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
func Check(path string) error { return explain(path, check(socket.Canonical(path))) }

func check(path string) error {
	conn, err := connect(path, sqlite3.OPEN_READONLY)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := inspect(conn, path, Version()); err != nil {
		return err
	}
	return quickCheck(conn)
}

func isDamage(err error) bool {
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, errForeign)
}

// explain adds the path and the next step. It does not wrap: a refusal that
// failed the batch is one job's, and must not become the others'.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*frame.Failure](err); ok {
		return failure
	}
	failure := &frame.Failure{Cause: fmt.Sprintf("the ledger %s: %s", path, err.Error())}
	_, newer := errors.AsType[newerError](err)
	switch {
	case isDamage(err):
		failure.Cause = fmt.Sprintf("the ledger %s is damaged or not a ledger (%s)", path, err.Error())
		failure.Fix = salvageAdvice
	case newer:
		failure.Fix = "upgrade bedsit"
	case errors.Is(err, sqlite3.FULL), errors.Is(err, sqlite3.IOERR):
		failure.Fix = "check the disk and its free space, then try again"
	}
	return failure
}
