package mail

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

func TestNextScatteredAgreesWithCounting(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		from, free := dice.Int64N(1<<40), dice.IntN(45)
		target := from + dice.Int64N(5000)
		low := scattered(target) >> free << free
		want := from
		for scattered(want)>>free<<free != low {
			want++
		}
		got := nextScattered(from, low, low+1<<free-1)
		if got != want {
			t.Fatalf("from %d with %d free bits: got %d, want %d", from, free, got, want)
		}
	}
}

func TestEveryUnambiguousPrefixStandsForItsID(t *testing.T) {
	f := newFixture(t, "a", "b")
	var ids []string
	for range 3 { // each run has its own key
		for range 20 {
			note, task := f.send(frame.Note, "a", "b", "note"), f.send(frame.Task, "a", "b", "task")
			ids = append(ids, note.MsgID, task.MsgID, task.TaskID)
		}
		f.restart()
	}
	f.do(func(tx *ledger.Tx) {
		for _, id := range ids {
			for length := 1; length <= len(id); length++ {
				prefix := id[:length]
				ambiguous := slices.ContainsFunc(ids, func(other string) bool { return other != id && strings.HasPrefix(other, prefix) })
				got, err := f.store.wholeID(tx, prefix)
				if ambiguous != (err != nil) || !ambiguous && got != id {
					t.Errorf("%s of %s gives %q, %v", prefix, id, got, err)
				}
			}
		}
		for _, odd := range []string{"-", "zz", "%", "+1", ids[0][:7] + "-"} {
			got, err := f.store.wholeID(tx, odd)
			if got != odd || err != nil {
				t.Errorf("%q gives %q, %v", odd, got, err)
			}
		}
	})
}
