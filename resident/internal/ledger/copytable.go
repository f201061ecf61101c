package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// lostText stands in for a message's text that lies on a damaged page.
const lostText = "[bedsit: this text was lost when the ledger was damaged; ask its sender to send it again]"

// tableCopy copies the rows of a table that may have damaged pages. A scan
// ends at such a page, so the copy then looks for a key beyond it, and reads both ways from there.
type tableCopy struct {
	source, target Tx
	name           string
	// key is the first column of the table's order. It is also columns[0].
	key     string
	columns []column
	list    string // the columns' names, for SQL
	insert  string

	damaged bool
	// failure is a fault other than damage, such as a full disk.
	failure error
}

type column struct {
	name, declared string
	required       bool
}

// copyTable adds what can be read of a table in source to the same table in target.
func copyTable(source, target *sqlite3.Conn, name string) (damaged bool, err error) {
	c := &tableCopy{source: newTx(source), target: newTx(target), name: sqlite3.QuoteIdentifier(name)}
	defer c.source.closeStatements()
	defer c.target.closeStatements()
	if err := c.describe(name); err != nil {
		return false, err
	}
	var lowest any = ""
	if c.columns[0].declared == "INTEGER" {
		lowest = int64(math.MinInt64)
	}
	last, done := c.scan(lowest, nil)
	for !done && c.failure == nil {
		c.damaged = true
		last, done = c.skipDamage(cmp.Or(last, lowest))
	}
	return c.damaged, errors.Join(c.failure, c.target.err)
}

func (c *tableCopy) describe(table string) error {
	tx := &c.target
	var names []string
	if tx.Int(`SELECT wr FROM pragma_table_list(?)`, table) == 0 {
		c.columns = []column{{"rowid", "INTEGER", true}}
	}
	for row := range tx.Rows(`SELECT name, type, "notnull" FROM pragma_table_info(?) ORDER BY pk != 1, cid`, table) {
		c.columns = append(c.columns, column{sqlite3.QuoteIdentifier(row.Text(0)), row.Text(1), row.Bool(2)})
	}
	if tx.err != nil {
		return tx.err
	}
	for _, column := range c.columns {
		names = append(names, column.name)
	}
	c.key = names[0]
	c.list = strings.Join(names, ", ")
	c.insert = fmt.Sprintf(`INSERT OR REPLACE INTO %s (%s) VALUES (?%s)`, c.name, c.list, strings.Repeat(", ?", len(names)-1))
	return nil
}

// skipDamage goes on after the key at which a scan has failed. It returns like scan.
func (c *tableCopy) skipDamage(after any) (last any, done bool) {
	for probe := range keysAfter(after) {
		last, done = c.scan(probe, nil)
		if done || last != nil {
			c.scan(probe, after) // what the probe has jumped over
			return last, done
		}
	}
	return nil, true
}

// scan copies rows from a key upwards or, if there is a floor, downwards as far
// as that. It returns the last key that it read, and whether it got to the end.
func (c *tableCopy) scan(from, floor any) (last any, done bool) {
	order, bounds := fmt.Sprintf(`%s >= ?1 ORDER BY 1`, c.key), []any{from}
	if floor != nil {
		order, bounds = fmt.Sprintf(`%s < ?1 AND %[1]s >= ?2 ORDER BY 1 DESC`, c.key), []any{from, floor}
	}
	// With a rowid, each row is fetched by itself, so that one long value that is lost does not end the scan.
	list := c.list
	if c.key == "rowid" {
		list = c.key
	}
	done = c.read(fmt.Sprintf(`SELECT %s FROM %s NOT INDEXED WHERE %s`, list, c.name, order), bounds, func(values []any) {
		// A damaged page can yield any key, and the next scan must start further on.
		key := values[0]
		if floor == nil && !isBelow(key, cmp.Or(last, from)) {
			last = key
		}
		if c.key == "rowid" {
			values = c.fetch(values[0])
		}
		c.store(values)
	})
	return last, done
}

// isBelow is true if key is less than limit, or of another type.
func isBelow(key, limit any) bool {
	switch limit := limit.(type) {
	case int64:
		number, ok := key.(int64)
		return !ok || number < limit
	case string:
		text, ok := key.(string)
		return !ok || text < limit
	}
	return true
}

// fetch returns a row, with a stand-in for each value that cannot be read.
func (c *tableCopy) fetch(rowid any) (values []any) {
	query := func(list string) string { return fmt.Sprintf(`SELECT %s FROM %s WHERE rowid = ?`, list, c.name) }
	if c.read(query(c.list), []any{rowid}, func(row []any) { values = row }) {
		return values
	}
	c.damaged = true
	for _, column := range c.columns {
		var value any
		if column.name == `"text"` {
			value = lostText
		}
		c.read(query(column.name), []any{rowid}, func(row []any) { value = row[0] })
		values = append(values, value)
	}
	return values
}

// read runs a query on the source, and reports whether it got to the end.
func (c *tableCopy) read(sql string, args []any, each func(values []any)) bool {
	for row := range c.source.Rows(sql, args...) {
		values := make([]any, row.s.ColumnCount())
		c.source.Fail(row.s.Columns(values...))
		each(values)
	}
	err := c.source.err
	c.source.err = nil
	if errors.Is(err, sqlite3.IOERR) {
		c.failure = err
	}
	return err == nil
}

// store inserts a row, unless its values do not fit the table, as those from a damaged page may not.
func (c *tableCopy) store(values []any) {
	if !slices.EqualFunc(c.columns, values, column.accepts) {
		c.damaged = true
		return
	}
	c.target.run(c.insert, values...)
	if errors.Is(c.target.err, sqlite3.CONSTRAINT) {
		c.damaged, c.target.err = true, nil
	}
}

func (c column) accepts(value any) bool {
	switch value.(type) {
	case nil:
		return !c.required
	case int64, float64:
		return c.declared != "TEXT" && c.declared != "BLOB"
	case string:
		return c.declared != "INTEGER" && c.declared != "BLOB"
	default:
		return c.declared != "INTEGER"
	}
}

// keysAfter yields rising keys beyond a key, with ever longer steps between them.
func keysAfter(key any) iter.Seq[any] {
	return func(yield func(any) bool) {
		if number, ok := key.(int64); ok {
			number = max(number, -1)
			for step := int64(1); step < 1<<61 && number < 1<<61; step += 1 + step/64 {
				if !yield(number + step) {
					return
				}
			}
			return
		}
		text, _ := key.(string)
		for end := min(len(text), 256); end >= 0; end-- {
			first := 0
			if end < len(text) {
				first = int(text[end]) + 1
			}
			for next := first; next <= math.MaxUint8; next++ {
				if !yield(text[:end] + string([]byte{byte(next)})) {
					return
				}
			}
		}
	}
}
