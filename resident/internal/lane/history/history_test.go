package history

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

func open(t *testing.T) *History {
	l, err := ledger.Open(filepath.Join(t.TempDir(), "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return New(l)
}

func mustLabel(t *testing.T, h *History, run Run) []frame.TestLabel {
	t.Helper()
	labels, err := h.Label(run)
	if err != nil {
		t.Fatal(err)
	}
	return labels
}

func query(t *testing.T, h *History, sql string) (n int64) {
	t.Helper()
	if err := h.ledger.Do(func(tx *ledger.Tx) error { n = tx.Int(sql); return nil }); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestLabels(t *testing.T) {
	h := open(t)
	// A step is a tree's name, or none, then + for a pass or - for a failure, then ! if it was interrupted.
	for steps, want := range map[string]string{
		"a+ a+ b+":       "stable stable stable",
		"a- a- b-":       "new-failure persistent persistent",
		"a- b+ b+":       "new-failure recovered stable",
		"a+ b- a+ b-":    "stable new-failure recovered new-failure",
		"a+ a- a- a+ b+": "stable flaky flaky flaky stable",
		"a- b- a+":       "new-failure persistent flaky",
		"+ - + -":        "stable new-failure recovered new-failure",
		"a+ b-! b+":      "stable new-failure stable",
	} {
		var got []string
		for step := range strings.FieldsSeq(steps) {
			run := Run{Repo: steps, Tree: strings.TrimRight(step, "+-!"), Interrupted: strings.Contains(step, "!")}
			run.Results = []Result{{Key: KeyOf(".", "suite", "name"), Failed: strings.Contains(step, "-")}}
			got = append(got, string(mustLabel(t, h, run)[0]))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", steps, got, want)
		}
	}
}

func TestNamesakesAreNotFlaky(t *testing.T) {
	h := open(t)
	run := Run{Repo: "r", Tree: "a", Results: []Result{
		{Key: KeyOf(".", "one", "name"), Failed: true}, {Key: KeyOf(".", "one", "name"), Failed: false}, {Key: KeyOf(".", "two", "name"), Failed: false},
	}}
	mustLabel(t, h, run)
	want := []frame.TestLabel{frame.LabelPersistent, frame.LabelStable, frame.LabelStable}
	if got := mustLabel(t, h, run); !slices.Equal(got, want) {
		t.Fatalf("got %v", got)
	}
}

func TestALargeRunIsStoredInSmallPieces(t *testing.T) {
	h := open(t)
	run := Run{Repo: "r", Tree: "a", Results: make([]Result, 100_000)}
	for i := range run.Results {
		run.Results[i].Key = KeyOf(".", "suite", strconv.Itoa(i))
	}
	mustLabel(t, h, run)
	if total, largest := query(t, h, `SELECT sum(length(keys)) FROM test_sets`), query(t, h, `SELECT max(length(keys)) FROM test_sets`); total != 800_000 || largest > total/20 {
		t.Fatalf("stored %d bytes, %d in one row", total, largest)
	}
	run.Results[777].Failed = true
	labels := mustLabel(t, h, run)
	if labels[777] != frame.LabelFlaky || len(slices.Compact(labels)) != 3 {
		t.Fatalf("got %v", slices.Compact(labels)[:3])
	}
}

func TestTheOldestTreesAreForgotten(t *testing.T) {
	h := open(t)
	run := func(tree string, failed bool) frame.TestLabel {
		return mustLabel(t, h, Run{Repo: "r", Tree: tree, Results: []Result{{Key: 1, Failed: failed}}})[0]
	}
	run("old", false)
	err := h.ledger.Do(func(tx *ledger.Tx) error {
		tx.Exec(`UPDATE test_trees SET bytes = ? WHERE tree = ?`, keptBytes, "old")
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	run("new", false)
	if n := query(t, h, `SELECT count(*) FROM test_sets WHERE tree = 'old'`); n != 0 {
		t.Fatalf("%d sets of the old tree remain", n)
	}
	if got := run("new", true); got != frame.LabelFlaky {
		t.Fatalf("the new tree gives %s", got)
	}
}
