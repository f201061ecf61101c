package history

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const (
	keyBytes   = 8
	batchBytes = 100 << 10 // a transaction is sent once it holds this much
	keptTrees  = 500
	keptBytes  = 64 << 20
)

// store reads and writes the sets of one run.
type store struct {
	ledger     *ledger.Ledger
	repo, tree string

	pending      []write
	pendingBytes int
}

type write struct {
	tree   string
	failed bool
	shard  int
	keys   []byte
	growth int
}

func (s *store) load(shard int) (memory, error) {
	var failedLast, passed, failed []byte
	err := s.ledger.Do(func(tx *ledger.Tx) error {
		read := func(tree string, failed bool) []byte {
			for row := range tx.Rows(`SELECT keys FROM test_sets WHERE repo = ? AND tree = ? AND failed = ? AND shard = ?`,
				s.repo, tree, failed, shard) {
				return row.Blob(0)
			}
			return nil
		}
		failedLast = read("", true)
		if s.tree != "" {
			passed, failed = read(s.tree, false), read(s.tree, true)
		}
		return nil
	})
	return memory{decode(failedLast), decode(passed), decode(failed)}, err
}

func (s *store) save(shard int, before, after memory) error {
	queue := func(tree string, failed bool, old, keys set) {
		if !slices.Equal(old, keys) {
			s.pending = append(s.pending, write{tree, failed, shard, encode(keys), keyBytes * (len(keys) - len(old))})
			s.pendingBytes += keyBytes * len(keys)
		}
	}
	queue("", true, before.failedLast, after.failedLast)
	queue(s.tree, false, before.passed, after.passed)
	queue(s.tree, true, before.failed, after.failed)
	if s.pendingBytes < batchBytes {
		return nil
	}
	return s.flush()
}

// flush waits for no sync, since the saving of the run follows with one.
func (s *store) flush() error {
	writes := s.pending
	s.pending, s.pendingBytes = nil, 0
	return s.ledger.Do(func(tx *ledger.Tx) error {
		growth := map[string]int{"": 0, s.tree: 0}
		for _, w := range writes {
			tx.ExecLazy(`INSERT OR REPLACE INTO test_sets VALUES (?, ?, ?, ?, coalesce(?, x''))`, s.repo, w.tree, w.failed, w.shard, w.keys)
			growth[w.tree] += w.growth
		}
		for tree, bytes := range growth {
			tx.ExecLazy(`INSERT INTO test_trees VALUES (?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET used = excluded.used, bytes = bytes + excluded.bytes`,
				s.repo, tree, time.Now().UnixNano(), bytes)
		}
		return nil
	})
}

// finish writes what is pending, and forgets the trees that no longer fit.
func (s *store) finish() error {
	if err := s.flush(); err != nil {
		return err
	}
	for forgot := true; forgot; {
		if err := s.ledger.Do(func(tx *ledger.Tx) error { forgot = forgetOldest(tx); return nil }); err != nil {
			return err
		}
	}
	return nil
}

func forgetOldest(tx *ledger.Tx) bool {
	if tx.Int(`SELECT count(*) > ? OR sum(bytes) > ? FROM test_trees`, keptTrees, keptBytes) == 0 {
		return false
	}
	var repo, tree string
	for row := range tx.Rows(`SELECT repo, tree FROM test_trees ORDER BY used LIMIT 1`) {
		repo, tree = row.Text(0), row.Text(1)
	}
	tx.Exec(`DELETE FROM test_sets WHERE repo = ? AND tree = ?`, repo, tree)
	return tx.Exec(`DELETE FROM test_trees WHERE repo = ? AND tree = ?`, repo, tree) > 0
}

func encode(keys set) []byte {
	blob := make([]byte, 0, keyBytes*len(keys))
	for _, key := range keys {
		blob = binary.BigEndian.AppendUint64(blob, uint64(key))
	}
	return blob
}

func decode(blob []byte) set {
	keys := make(set, len(blob)/keyBytes)
	for i := range keys {
		keys[i] = Key(binary.BigEndian.Uint64(blob[keyBytes*i:]))
	}
	return keys
}
