// Package history labels test results by what happened before, and keeps the latest runs.
//
// For labels it stores only sets of 8-byte keys. Each set is cut into
// shards, so that half a million results never keep the ledger's one writer
// for long, and a run that teaches nothing new writes no set at all.
package history

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const shardBits = 5

// A Key stands for one test of a repository.
type Key uint64

// KeyOf derives a test's key from where it runs, its file or package, and its name.
func KeyOf(folder, suite, name string) Key {
	sum := sha256.Sum256([]byte(folder + "\x00" + suite + "\x00" + name))
	return Key(binary.BigEndian.Uint64(sum[:]))
}

// A Result is a test that passed or failed.
type Result struct {
	Key    Key
	Failed bool
	// Retried is true if it failed, and passed when it was tried again in the same run.
	Retried bool
}

// A Run is what one run found.
type Run struct {
	Repo    string
	Tree    string // a fingerprint of the contents it tested, or "" if they are unknown
	Results []Result
	// Interrupted results are labelled but not remembered: the interrupt may have caused them.
	Interrupted bool
}

// History is the memory of all repositories.
type History struct {
	ledger *ledger.Ledger
	mu     sync.Mutex // a run reads and writes in many transactions
}

// New returns the history kept in l.
func New(l *ledger.Ledger) *History { return &History{ledger: l} }

// Label returns a label for each of the run's results, and remembers them.
func (h *History) Label(run Run) ([]frame.TestLabel, error) {
	var shards [1 << shardBits][]int
	for i, result := range run.Results {
		shard := result.Key >> (64 - shardBits)
		shards[shard] = append(shards[shard], i)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	labels := make([]frame.TestLabel, len(run.Results))
	store := &store{ledger: h.ledger, repo: run.Repo, tree: run.Tree}
	for shard, members := range shards {
		if len(members) == 0 {
			continue
		}
		before, err := store.load(shard)
		if err != nil {
			return nil, err
		}
		passed, failed := split(run.Results, members)
		after := before.with(passed, failed, run.Tree != "")
		for _, i := range members {
			if run.Results[i].Retried && run.Tree != "" {
				after.failed = union(after.failed, set{run.Results[i].Key})
			}
		}
		for _, i := range members {
			labels[i] = label(run.Results[i], before, after)
		}
		if run.Interrupted {
			continue
		}
		if err := store.save(shard, before, after); err != nil {
			return nil, err
		}
	}
	return labels, store.finish()
}

// split counts a name that two tests of one run share as failed if either did.
func split(results []Result, members []int) (passed, failed set) {
	for _, i := range members {
		if results[i].Failed {
			failed = append(failed, results[i].Key)
		} else {
			passed = append(passed, results[i].Key)
		}
	}
	failed = union(failed, nil)
	return union(passed, nil).without(failed), failed
}

// memory is one shard of what is known about a repository and one tree of it.
type memory struct {
	failedLast     set
	passed, failed set // on the tree
}

func (m memory) with(passed, failed set, treeKnown bool) memory {
	m.failedLast = union(m.failedLast.without(passed), failed)
	if treeKnown {
		m.passed, m.failed = union(m.passed, passed), union(m.failed, failed)
	}
	return m
}

func label(r Result, before, after memory) frame.TestLabel {
	failedLast := before.failedLast.has(r.Key)
	switch {
	case r.Retried || after.failed.has(r.Key) && after.passed.has(r.Key):
		return frame.LabelFlaky
	case r.Failed && failedLast:
		return frame.LabelPersistent
	case r.Failed:
		return frame.LabelNewFailure
	case failedLast && !after.failedLast.has(r.Key):
		return frame.LabelRecovered
	}
	return frame.LabelStable
}

// A set is sorted and has no repeats.
type set []Key

func (s set) has(key Key) bool {
	_, found := slices.BinarySearch(s, key)
	return found
}

func (s set) without(other set) set { return slices.DeleteFunc(slices.Clone(s), other.has) }

func union(a, b []Key) set {
	keys := slices.Concat(a, b)
	slices.Sort(keys)
	return slices.Compact(keys)
}
