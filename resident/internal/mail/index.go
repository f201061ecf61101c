package mail

import (
	"iter"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// indexEvery is how many messages the history table may lag by. Until then their seqs are kept in memory.
const indexEvery = 4096

func (o *Office) noteUnindexed(seq int64, from, to string) {
	o.unindexed[from] = append(o.unindexed[from], seq)
	if to != from {
		o.unindexed[to] = append(o.unindexed[to], seq)
	}
}

func (o *Office) index(tx *ledger.Tx) {
	for role, seqs := range o.unindexed {
		list, _ := frame.JSON.Marshal(seqs) // numbers always encode
		tx.Exec(`INSERT INTO history VALUES (?, ?, ?)`, role, seqs[len(seqs)-1], string(list))
	}
	clear(o.unindexed)
	tx.Exec(`UPDATE office SET indexed = ?`, o.last)
	o.indexed = o.last
}

// trail walks one role's seqs away from a cursor, a chunk at a time.
type trail struct {
	o       *Office
	tx      *ledger.Tx
	role    string
	forward bool
	chunk   []int64
	ended   bool
}

// beyond returns the role's nearest seq past the cursor, or 0. Cursors must not move back.
func (t *trail) beyond(cursor int64) int64 {
	if seq := t.pick(t.chunk, cursor); seq != 0 || t.ended {
		return seq
	}
	from := cursor
	if t.forward {
		from++
	}
	if t.chunk = t.stored(`SELECT seqs FROM history WHERE role = ? AND last >= ? ORDER BY last LIMIT 1`, from); t.chunk == nil {
		t.chunk = t.o.unindexed[t.role]
	}
	if !t.forward && t.pick(t.chunk, cursor) == 0 { // that chunk starts at the cursor, or later
		t.chunk = t.stored(`SELECT seqs FROM history WHERE role = ? AND last < ? ORDER BY last DESC LIMIT 1`, cursor)
	}
	seq := t.pick(t.chunk, cursor)
	t.ended = seq == 0
	return seq
}

func (t *trail) pick(chunk []int64, cursor int64) int64 {
	at, found := slices.BinarySearch(chunk, cursor)
	if !t.forward {
		at--
	} else if found {
		at++
	}
	if at < 0 || at >= len(chunk) {
		return 0
	}
	return chunk[at]
}

func (t *trail) stored(sql string, cursor int64) (chunk []int64) {
	for row := range t.tx.Rows(sql, t.role, cursor) {
		t.tx.Fail(frame.JSON.Unmarshal(row.Blob(0), &chunk))
	}
	return chunk
}

// parties selects the mail from or to any of roles, and then only that from or to also, if it is set.
type parties struct {
	roles []string
	also  string
}

// scan yields the headers beyond a cursor, nearest first: of the parties' mail or, with nil roles, of all.
func (o *Office) scan(tx *ledger.Tx, p parties, cursor int64, forward bool) iter.Seq[message] {
	if p.roles == nil && forward {
		return headers(tx, `SELECT `+headerColumns+` FROM messages WHERE seq > ? ORDER BY seq`, cursor)
	} else if p.roles == nil {
		return headers(tx, `SELECT `+headerColumns+` FROM messages WHERE seq < ? ORDER BY seq DESC`, cursor)
	}
	trailOf := func(role string) *trail { return &trail{o: o, tx: tx, role: role, forward: forward} }
	return func(yield func(message) bool) {
		trails, also := make([]*trail, len(p.roles)), trailOf(p.also)
		for i, role := range p.roles {
			trails[i] = trailOf(role)
		}
		for {
			var next int64
			trails = slices.DeleteFunc(trails, func(t *trail) bool {
				seq := t.beyond(cursor)
				if seq != 0 && (next == 0 || seq < next == forward) {
					next = seq
				}
				return seq == 0
			})
			if cursor = next; next == 0 {
				return
			}
			if p.also != "" && !also.has(next) {
				continue
			}
			if m, found := header(tx, next); found && !yield(m) {
				return
			}
		}
	}
}

func (t *trail) has(seq int64) bool {
	if t.forward {
		return t.beyond(seq-1) == seq
	}
	return t.beyond(seq+1) == seq
}
