package mail

import (
	"iter"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// The history table stands in for SQL indexes on sender and recipient. Those
// make every commit write a page for each role in it, which with 20 busy roles
// costs five times the CPU and four times the bytes of a send.

// indexEvery is how many messages the history table may lag by. Until then their seqs are kept in memory.
const indexEvery = 4096

// between returns the key under which the history lists two roles' mail with each other.
// If one is empty or both are the same, that is the role's own.
func between(a, b string) string {
	if a == "" || b == "" || a == b {
		return max(a, b)
	}
	return min(a, b) + " " + max(a, b) // no name has a space
}

// keysOf returns the keys under which the history lists a message.
func keysOf(from, to string) []string {
	if from == to {
		return []string{from}
	}
	return []string{from, to, between(from, to)}
}

func (s *Store) noteUnindexed(seq int64, from, to string) {
	for _, key := range keysOf(from, to) {
		s.unindexed[key] = append(s.unindexed[key], seq)
	}
}

func (s *Store) index(tx *ledger.Tx) {
	for key, seqs := range s.unindexed {
		list, _ := frame.JSON.Marshal(seqs) // numbers always encode
		tx.Exec(`INSERT INTO history VALUES (?, ?, ?)`, key, seqs[len(seqs)-1], string(list))
	}
	clear(s.unindexed)
	tx.Exec(`UPDATE office SET indexed = ?`, s.last)
	s.indexed = s.last
}

// trail walks one key's seqs away from a cursor, a chunk at a time.
type trail struct {
	s       *Store
	tx      *ledger.Tx
	key     string
	forward bool
	chunk   []int64
}

// beyond returns the nearest seq past the cursor, or 0. Cursors must not move back.
func (t *trail) beyond(cursor int64) int64 {
	seq := t.pick(t.chunk, cursor)
	if seq != 0 {
		return seq
	}
	from := cursor
	if t.forward {
		from++
	}
	t.chunk = t.stored(`SELECT seqs FROM history WHERE party = ? AND last >= ? ORDER BY last LIMIT 1`, from)
	if t.chunk == nil {
		t.chunk = t.s.unindexed[t.key]
	}
	if !t.forward && t.pick(t.chunk, cursor) == 0 { // that chunk starts at the cursor, or later
		t.chunk = t.stored(`SELECT seqs FROM history WHERE party = ? AND last < ? ORDER BY last DESC LIMIT 1`, cursor)
	}
	return t.pick(t.chunk, cursor)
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
	for row := range t.tx.Rows(sql, t.key, cursor) {
		t.tx.Fail(frame.JSON.Unmarshal(row.Blob(0), &chunk))
	}
	return chunk
}

// scan yields the headers beyond a cursor, nearest first: of the mail listed under any of the keys or, with nil, of all.
func (s *Store) scan(tx *ledger.Tx, keys []string, cursor int64, forward bool) iter.Seq[message] {
	if keys == nil && forward {
		return headers(tx, `SELECT `+headerColumns+` FROM messages WHERE seq > ? ORDER BY seq`, cursor)
	} else if keys == nil {
		return headers(tx, `SELECT `+headerColumns+` FROM messages WHERE seq < ? ORDER BY seq DESC`, cursor)
	}
	return func(yield func(message) bool) {
		trails := make([]*trail, len(keys))
		for i, key := range keys {
			trails[i] = &trail{s: s, tx: tx, key: key, forward: forward}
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
			cursor = next
			if next == 0 {
				return
			}
			m, found := header(tx, next)
			if found && !yield(m) {
				return
			}
		}
	}
}
