package ledger

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"

	"github.com/ncruces/go-sqlite3"
)

// Tx is a job's access to the ledger. The first SQL error sticks: later
// statements do nothing, and every job of the batch fails with it. So no job
// checks for errors, and none can mistake a failed read for an empty one.
//
// Statements are prepared once and kept, so SQL must be constant text.
// Arguments may be nil, []byte, or of any string, integer, float or bool type.
type Tx struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	open       bool // a transaction has begun
	urgent     bool // it must be synced before the batch is answered
	writes     int
	after      []func()
	err        error
}

func newTx(conn *sqlite3.Conn) Tx {
	return Tx{conn: conn, statements: map[string]*sqlite3.Stmt{}}
}

func (tx *Tx) closeStatements() {
	for _, statement := range tx.statements {
		statement.Close()
	}
	clear(tx.statements)
}

// Exec runs a statement that writes, and returns how many rows it changed.
func (tx *Tx) Exec(sql string, args ...any) int64 {
	tx.urgent = true
	tx.ExecLazy(sql, args...)
	return tx.conn.Changes()
}

// ExecLazy is for a write that a crash may lose. It causes no sync of its own,
// but rides on the next one, which is at most ten milliseconds away.
func (tx *Tx) ExecLazy(sql string, args ...any) {
	if !tx.open && tx.err == nil {
		tx.run("BEGIN IMMEDIATE")
		tx.open = true
	}
	tx.writes++
	tx.run(sql, args...)
}

// LastID returns the rowid of the latest insert.
func (tx *Tx) LastID() int64 { return tx.conn.LastInsertRowID() }

// Rows runs a query. A row is valid until the next one, and the loop must not run the same SQL.
func (tx *Tx) Rows(sql string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		statement := tx.bind(sql, args)
		if statement == nil {
			return
		}
		defer func() { tx.Fail(statement.Reset()) }()
		for statement.Step() {
			if !yield(Row{statement}) {
				return
			}
		}
	}
}

// Int returns the first column of a query's first row, or 0.
func (tx *Tx) Int(sql string, args ...any) int64 {
	for row := range tx.Rows(sql, args...) {
		return row.Int64(0)
	}
	return 0
}

// Text returns the first column of a query's first row, or "".
func (tx *Tx) Text(sql string, args ...any) string {
	for row := range tx.Rows(sql, args...) {
		return row.Text(0)
	}
	return ""
}

// Prefix returns the first n bytes of a value that has at least that many. Unlike SQL's substr, it reads no more.
func (tx *Tx) Prefix(table, column string, rowid int64, n int) string {
	if tx.err != nil {
		return ""
	}
	value, err := tx.conn.OpenBlob("main", table, column, rowid, false)
	tx.Fail(err)
	if err != nil {
		return ""
	}
	prefix := make([]byte, n)
	_, err = io.ReadFull(value, prefix)
	tx.Fail(errors.Join(err, value.Close()))
	return string(prefix)
}

// AfterCommit runs f on the writer once the batch is on disk, and never if it fails.
func (tx *Tx) AfterCommit(f func()) { tx.after = append(tx.after, f) }

// Aside runs f, whose writes stand even if the job then refuses.
func (tx *Tx) Aside(f func()) {
	writes := tx.writes
	f()
	tx.writes = writes
}

// Synced reports whether the batch has written anything that it will sync.
func (tx *Tx) Synced() bool { return tx.urgent }

// Err returns the error that has failed the batch, or nil.
func (tx *Tx) Err() error { return tx.err }

// Fail fails the batch with err, unless that is nil.
func (tx *Tx) Fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

func (tx *Tx) run(sql string, args ...any) {
	statement := tx.bind(sql, args)
	if statement != nil {
		tx.Fail(statement.Exec())
	}
}

func (tx *Tx) bind(sql string, args []any) *sqlite3.Stmt {
	statement := tx.statements[sql]
	if statement == nil && tx.err == nil {
		statement, _, tx.err = tx.conn.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT)
		if tx.err == nil {
			tx.statements[sql] = statement
		}
	}
	for i := 0; i < len(args) && tx.err == nil; i++ {
		tx.err = bindValue(statement, i+1, args[i])
	}
	if tx.err != nil {
		return nil
	}
	return statement
}

// Optional is text that is stored as NULL if it is empty.
type Optional string

func bindValue(s *sqlite3.Stmt, at int, arg any) error {
	v := reflect.ValueOf(arg)
	switch {
	case arg == nil, arg == Optional(""):
		return s.BindNull(at)
	case v.Kind() == reflect.String:
		return s.BindText(at, v.String())
	case v.CanInt():
		return s.BindInt64(at, v.Int())
	case v.CanUint():
		return s.BindInt64(at, int64(v.Uint()))
	case v.CanFloat():
		return s.BindFloat(at, v.Float())
	case v.Kind() == reflect.Bool:
		return s.BindBool(at, v.Bool())
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return s.BindBlob(at, v.Bytes())
	default:
		return fmt.Errorf("cannot store a %s", v.Type())
	}
}

// end commits or rolls back, and returns what was to follow the commit.
// Lazy writes alone are left open unless force is set.
func (tx *Tx) end(force bool) (after []func(), err error) {
	if tx.open && (tx.urgent || force) {
		tx.run("COMMIT")
		tx.open = false
	}
	after, err = tx.after, tx.err
	tx.after, tx.err, tx.urgent = nil, nil, false
	if err == nil {
		return after, nil
	}
	tx.open = false
	if !tx.conn.GetAutocommit() { // some errors roll back by themselves
		_ = tx.conn.Exec("ROLLBACK") // if this fails, so does the next BEGIN
	}
	return nil, err
}

// Row is one row of a query. Columns count from 0, and NULL reads as zero.
type Row struct{ s *sqlite3.Stmt }

// Text returns a column as a string.
func (r Row) Text(column int) string { return r.s.ColumnText(column) }

// Int returns a column as an int.
func (r Row) Int(column int) int { return r.s.ColumnInt(column) }

// Int64 returns a column as an int64.
func (r Row) Int64(column int) int64 { return r.s.ColumnInt64(column) }

// Bool returns a column as a bool.
func (r Row) Bool(column int) bool { return r.s.ColumnBool(column) }

// Blob returns a copy of a column's bytes.
func (r Row) Blob(column int) []byte { return r.s.ColumnBlob(column, nil) }
