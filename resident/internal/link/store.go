package link

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link/protocol"
)

// link is this machine's end of one link. Only jobs touch it.
type link struct {
	protocol.Link
	keys
	machine string
	// partial counts the bytes so far of a body that comes in several records.
	partial int
	// saved is the state that the ledger has, or nil if it has no row for the link.
	saved *protocol.State
	// syncBy is set from when records are appended or taken until the batch that syncs them. Nothing is sent meanwhile.
	syncBy time.Time

	// attempt counts the connections to the hub.
	attempt int
	touched bool
	timer   *time.Timer
	// trouble is why the hub did not take the last packet.
	trouble string
}

func loadLinks(tx *ledger.Tx) map[string]*link {
	links := map[string]*link{}
	for row := range tx.Rows(`SELECT machine, ends, last, acked, acked_tag, at_hub, store, cursor, cursor_tag, partial, forked FROM links`) {
		state := protocol.State{
			Last: row.Int64(2), Acked: row.Int64(3), AckedTag: protocol.Tag(row.Int64(4)), AtHub: row.Int64(5), Store: row.Text(6),
			Cursor: row.Int64(7), CursorTag: protocol.Tag(row.Int64(8)), Forked: row.Bool(10),
		}
		l := &link{machine: row.Text(0), keys: keys{ends: row.Blob(1)}, partial: row.Int(9), saved: &state}
		l.State = state
		l.Forked = l.Forked || !l.isWhole(tx)
		links[l.machine] = l
	}
	// Salvage can keep records and lose their link. Such a link has no keys, so it ends at the start.
	for row := range tx.Rows(`SELECT machine, max(number) FROM link_records WHERE machine NOT IN (SELECT machine FROM links) GROUP BY machine`) {
		l := &link{machine: row.Text(0)}
		l.Last, links[l.machine] = row.Int64(1), l
	}
	return links
}

// isWhole is false if salvage has lost some of the link's records.
func (l *link) isWhole(tx *ledger.Tx) bool {
	records := tx.Int(`SELECT count(*) FROM link_records WHERE machine = ? AND number > ?`, l.machine, l.Acked)
	parts := tx.Int(`SELECT sum(length(body)) FROM link_parts WHERE machine = ?`, l.machine)
	return records == l.Last-l.Acked && (parts == int64(l.partial) || l.partial > MaxBody)
}

// lazyDelay is how long a lazy record waits for a sync to ride on. The ledger itself would wait a little longer.
const lazyDelay = 8 * time.Millisecond

// changed notes that a record was appended or taken.
func (l *link) changed(lazy bool) {
	if !lazy {
		l.syncBy = time.Unix(1, 0)
	} else if l.syncBy.IsZero() {
		l.syncBy = time.Now().Add(lazyDelay)
	}
}

// save writes the state, and has the batch synced if that is due. What the peer would say again needs no sync.
func (l *link) save(tx *ledger.Tx, now time.Time) {
	const sql = `INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	write, state := tx.ExecLazy, l.State
	if l.Forked || !l.syncBy.IsZero() && !now.Before(l.syncBy) {
		write = func(sql string, args ...any) { tx.Exec(sql, args...) }
	} else if l.saved != nil && *l.saved == state {
		return
	}
	write(sql, l.machine, l.ends, l.Last, l.Acked, l.AckedTag, l.AtHub, l.Store, l.Cursor, l.CursorTag, l.partial, l.Forked)
	l.saved = &state
}

// append stores a body as one record or several, and returns the number of the last. [link.save] has them synced.
func (l *link) append(tx *ledger.Tx, kind, ref string, body []byte, lazy bool) int64 {
	now := time.Now()
	l.changed(lazy)
	insert := func(kind, ref string, part []byte) {
		l.Wrote(now, lazy)
		tx.ExecLazy(`INSERT OR REPLACE INTO link_records VALUES (?, ?, ?, ?, ?, ?, ?)`,
			l.machine, l.Last, rand.Int64(), now.UnixMilli(), kind, ref, part)
	}
	for ; len(body) > protocol.MaxPart; body = body[protocol.MaxPart:] {
		insert("", "", body[:protocol.MaxPart])
	}
	insert(kind, ref, body)
	return l.Last
}

// sent lists the outstanding records up to a number.
func (l *link) sent(tx *ledger.Tx, through int64) (sent []Sent) {
	for row := range tx.Rows(`SELECT kind, ref FROM link_records WHERE machine = ? AND number <= ? AND kind != '' ORDER BY number`, l.machine, through) {
		sent = append(sent, Sent{row.Text(0), row.Text(1)})
	}
	return sent
}

// backlog counts the records that have a ref, and that a machine has not acknowledged.
func (s *Links) backlog(tx *ledger.Tx, machine string) (b frame.Backlog) {
	l := s.links[machine]
	if l == nil {
		return b
	}
	for row := range tx.Rows(`SELECT count(*), sum(number > ?), min(ts) FROM link_records WHERE machine = ? AND ref != ''`, l.AtHub, machine) {
		b.Count, b.Here = row.Int(0), row.Int(1)
		if b.Count > 0 {
			b.Oldest = time.UnixMilli(row.Int64(2))
		}
	}
	if b.Here > 0 {
		b.Why = l.trouble
	}
	return b
}

// keepPart stores the start of a body. Beyond the limit it only counts.
func (l *link) keepPart(tx *ledger.Tx, part []byte) {
	if len(part) > 0 && l.partial+len(part) <= MaxBody {
		tx.Exec(`INSERT OR REPLACE INTO link_parts VALUES (?, ?, ?)`, l.machine, l.partial, part)
	}
	l.partial += len(part)
}

// takeBody returns the body that ends with this part, or false if it is too long.
func (l *link) takeBody(tx *ledger.Tx, last []byte) (body []byte, ok bool) {
	if l.partial == 0 {
		return last, true
	}
	ok = l.partial+len(last) <= MaxBody
	if ok {
		body = make([]byte, 0, l.partial+len(last))
		for row := range tx.Rows(`SELECT body FROM link_parts WHERE machine = ? ORDER BY start`, l.machine) {
			body = append(body, row.Blob(0)...)
		}
		body = append(body, last...)
	}
	tx.Exec(`DELETE FROM link_parts WHERE machine = ?`, l.machine)
	l.partial = 0
	return body, ok
}

func deleteLink(tx *ledger.Tx, machine string) {
	tx.Exec(`DELETE FROM links WHERE machine = ?`, machine)
	tx.Exec(`DELETE FROM link_records WHERE machine = ?`, machine)
	tx.Exec(`DELETE FROM link_parts WHERE machine = ?`, machine)
}

// isDiskFault is true of an error that says nothing about the record at hand.
func isDiskFault(err error) bool {
	var code sqlite3.ErrorCode
	return errors.As(err, &code) && !slices.Contains([]sqlite3.ErrorCode{sqlite3.ERROR, sqlite3.CONSTRAINT, sqlite3.TOOBIG, sqlite3.MISMATCH, sqlite3.RANGE}, code)
}

// log is a link's outstanding records, as the protocol reads them.
type log struct {
	tx      *ledger.Tx
	machine string
}

func (g log) Tag(number int64) protocol.Tag {
	return protocol.Tag(g.tx.Int(`SELECT tag FROM link_records WHERE machine = ? AND number = ?`, g.machine, number))
}

func (g log) After(number int64) (records []protocol.Record) {
	size := 0
	for row := range g.tx.Rows(`SELECT tag, kind, ref, body FROM link_records WHERE machine = ? AND number > ? ORDER BY number`, g.machine, number) {
		r := protocol.Record{Tag: protocol.Tag(row.Int64(0)), Kind: row.Text(1), Ref: row.Text(2), Body: row.Blob(3)}
		records = append(records, r)
		size += len(r.Ref) + len(r.Body)
		if size >= protocol.MaxPart || len(records) == protocol.MaxRecords {
			break
		}
	}
	return records
}
