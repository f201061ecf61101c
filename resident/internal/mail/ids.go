package mail

import (
	"crypto/rand"
	"encoding/binary"
	"sort"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// ids turns seqs into UUIDs and back, with no index. An id is a random key
// with the seq mixed into its first six bytes. New messages never use a key
// that was loaded from the ledger: a copy of that ledger may have used it for
// the same seqs.
type ids struct {
	keys   []idKey // by rising first
	byTail map[idTail]int
	// current is true once the last key was made by this run.
	current bool
}

// idKey serves the seqs from first up to the next key's first.
type idKey struct {
	first int64
	key   uuid.UUID
}

// idTail is the part of an id that does not depend on the seq.
type idTail [10]byte

func loadIDs(tx *ledger.Tx) ids {
	i := ids{byTail: map[idTail]int{}}
	i.add(-1, nil) // for messages whose key a damaged ledger has lost
	for row := range tx.Rows(`SELECT first, key FROM id_keys ORDER BY first`) {
		i.add(row.Int64(0), row.Blob(1))
	}
	return i
}

func (i *ids) add(first int64, random []byte) {
	var key uuid.UUID
	copy(key[:], random)
	key[6], key[8] = key[6]&0x0f|0x80, key[8]&0x3f|0x80 // version 8, RFC variant
	i.byTail[idTail(key[6:])] = len(i.keys)
	i.keys = append(i.keys, idKey{first, key})
}

// prepare makes sure that a new message's seq is served by a key of this run.
func (i *ids) prepare(tx *ledger.Tx, seq int64) {
	if i.current {
		return
	}
	random := make([]byte, 16)
	rand.Read(random)
	tx.Exec(`INSERT INTO id_keys VALUES (?, ?)`, seq, random)
	i.add(seq, random)
	i.current = true
}

// keyFor returns the place of the key that serves a seq.
func (i *ids) keyFor(seq int64) int {
	return sort.Search(len(i.keys), func(at int) bool { return i.keys[at].first > seq }) - 1
}

func (i *ids) of(seq int64) string {
	id := i.keys[i.keyFor(seq)].key
	binary.BigEndian.PutUint64(id[:], binary.BigEndian.Uint64(id[:])^(scattered(seq)<<16))
	return id.String()
}

// seq returns 0 for what is not the id of one of this ledger's messages.
func (i *ids) seq(text string) int64 {
	id, err := uuid.Parse(text)
	at, known := i.byTail[idTail(id[6:])]
	if err != nil || !known {
		return 0
	}
	seq := unscattered((binary.BigEndian.Uint64(id[:]) ^ binary.BigEndian.Uint64(i.keys[at].key[:])) >> 16)
	if i.keyFor(seq) != at { // another copy of the ledger gave it out
		return 0
	}
	return seq
}

func (s *Store) idOf(m *message) string {
	if m.letterID != "" {
		return m.letterID
	}
	return s.ids.of(m.seq)
}

// seqOf is [ids.seq], and also knows the ids of letters from other machines.
func (s *Store) seqOf(tx *ledger.Tx, id string) int64 {
	seq := s.ids.seq(id)
	if seq != 0 || len(id) != idLength {
		return seq
	}
	return tx.Int(`SELECT seq FROM messages WHERE op_id = ? AND instr(sender, '@')`, id)
}
