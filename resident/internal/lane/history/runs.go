package history

import (
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/runner"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const (
	keptRuns = 200
	keptTime = 30 * 24 * time.Hour // for flaky tests and the states of worktrees
	// MaxFlaky is how many flaky tests a run adds, and how many are listed.
	MaxFlaky = 200
)

// A Record is what is kept of one run.
type Record struct {
	Repo, Top string
	// Contents is the fingerprint of the files that it tested, or "" if they are unknown.
	Contents string
	// Whole is true if it ran from the top of the tree, without filters.
	Whole  bool
	Result frame.TestRun
	// Failing lists what has failed in the worktree and not passed since.
	Failing []runner.Failure
}

// Seen is what a run saw besides its result.
type Seen struct {
	Flaky map[Key]frame.TestResult
	// Worktrees holds a digest of each worktree's state by its path, as Role saw them.
	Role      string
	Worktrees map[string]string
}

// Save keeps a run, and forgets what is too old.
func (h *History) Save(r Record, seen Seen) error {
	now := time.Now()
	result, failing, states := toJSON(r.Result), toJSON(r.Failing), toJSON(seen.Worktrees)
	flaky := map[Key][]byte{}
	for key, test := range seen.Flaky {
		flaky[key] = toJSON(test)
	}
	return h.ledger.Do(func(tx *ledger.Tx) error {
		tx.Exec(`DELETE FROM test_runs WHERE top = ? AND (NOT whole OR contents = '')`, r.Top) // those are no verdicts
		tx.Exec(`UPDATE test_runs SET failing = 'null' WHERE id = (SELECT max(id) FROM test_runs WHERE top = ?)`, r.Top)
		tx.Exec(`INSERT INTO test_runs VALUES (NULL, ?, ?, ?, ?, ?, ?)`, r.Repo, r.Top, r.Contents, r.Whole, result, failing)
		// A worktree's last run stays ten times as long, so that a busy one does not push out a quiet one's.
		tx.Exec(`DELETE FROM test_runs WHERE id <= ?1 - 10 * ?2 OR id <= ?1 - ?2 AND id < (SELECT max(id) FROM test_runs AS later WHERE later.top = test_runs.top)`, tx.LastID(), keptRuns)
		for key, test := range flaky {
			tx.Exec(`INSERT OR REPLACE INTO test_flaky VALUES (?, ?, ?, ?)`, r.Repo, int64(key), now.Unix(), test)
		}
		tx.Exec(`INSERT OR REPLACE INTO test_siblings VALUES (?, ?, ?, ?)`, r.Repo, seen.Role, now.Unix(), states)
		tx.Exec(`DELETE FROM test_flaky WHERE seen < ?`, now.Add(-keptTime).Unix())
		tx.Exec(`DELETE FROM test_siblings WHERE seen < ?`, now.Add(-keptTime).Unix())
		return nil
	})
}

// Last returns a worktree's latest run, or nil.
func (h *History) Last(repo, top string) (*Record, error) {
	return h.latest(`repo = ? AND top = ?`, repo, top)
}

// Verdict returns the latest whole run on exactly these contents, in any worktree, or nil.
func (h *History) Verdict(repo, contents string) (*Record, error) {
	return h.latest(`repo = ? AND contents = ? AND whole`, repo, contents)
}

func (h *History) latest(where string, args ...any) (*Record, error) {
	var r *Record
	var result, failing []byte
	err := h.ledger.Do(func(tx *ledger.Tx) error {
		for row := range tx.Rows(`SELECT repo, top, contents, whole, result, failing FROM test_runs WHERE `+where+` ORDER BY id DESC LIMIT 1`, args...) {
			r = &Record{Repo: row.Text(0), Top: row.Text(1), Contents: row.Text(2), Whole: row.Bool(3)}
			result, failing = row.Blob(4), row.Blob(5)
		}
		return nil
	})
	if err != nil || r == nil {
		return nil, err
	}
	if err := frame.JSON.Unmarshal(result, &r.Result); err != nil {
		return nil, err
	}
	return r, frame.JSON.Unmarshal(failing, &r.Failing)
}

// Flaky lists the repository's tests that were labelled flaky lately, the latest first.
func (h *History) Flaky(repo string) ([]frame.TestResult, error) {
	return load[frame.TestResult](h, `SELECT test FROM test_flaky WHERE repo = ? AND seen >= ? ORDER BY seen DESC LIMIT ?`, repo, time.Now().Add(-keptTime).Unix(), MaxFlaky)
}

// Worktrees returns what the role's last run in the repository saved as Seen.Worktrees, or nil.
func (h *History) Worktrees(repo, role string) (map[string]string, error) {
	states, err := load[map[string]string](h, `SELECT states FROM test_siblings WHERE repo = ? AND role = ?`, repo, role)
	if len(states) == 0 {
		return nil, err
	}
	return states[0], err
}

// load decodes the JSON that a query selects, after the ledger's job.
func load[T any](h *History, query string, args ...any) ([]T, error) {
	var blobs [][]byte
	err := h.ledger.Do(func(tx *ledger.Tx) error {
		for row := range tx.Rows(query, args...) {
			blobs = append(blobs, row.Blob(0))
		}
		return nil
	})
	values := make([]T, len(blobs))
	for i, blob := range blobs {
		if err := frame.JSON.Unmarshal(blob, &values[i]); err != nil {
			return nil, err
		}
	}
	return values, err
}

func toJSON(value any) []byte {
	text, _ := frame.JSON.Marshal(value) // these types hold nothing that can fail
	return text
}
