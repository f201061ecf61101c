package ledger

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, path string) *Ledger {
	t.Helper()
	l, err := Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

func addProject(name string) func(*Tx) error {
	return func(tx *Tx) error { tx.Exec(`INSERT INTO projects VALUES (?)`, name); return nil }
}

func querying(sql string) func(*Tx) error {
	return func(tx *Tx) error { tx.Int(sql); return nil }
}

// execute runs SQL as another program would, and returns the first value of the last statement.
func execute(t *testing.T, path, sql, query string) string {
	t.Helper()
	conn, err := sqlite3.Open(path)
	must(t, err)
	defer conn.Close()
	must(t, conn.Exec(sql))
	statement, _, err := conn.Prepare(query)
	must(t, err)
	defer statement.Close()
	statement.Step()
	return statement.ColumnText(0)
}

func TestAJobIsCommittedWhenItIsDone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "é ?#.db")
	l := opened(t, path)
	var jobs sync.WaitGroup
	for _, name := range strings.Split("abcdefghijklmnopqrstuvwxyz", "") {
		jobs.Go(func() {
			if err := l.Do(addProject(name)); err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	if n := execute(t, path, "", `SELECT count(*) FROM projects`); n != "26" {
		t.Errorf("another connection sees %s rows", n)
	}
	must(t, l.Do(func(tx *Tx) error {
		if mode, sync := tx.Text(`PRAGMA journal_mode`), tx.Int(`PRAGMA synchronous`); mode != "wal" || sync != 2 {
			t.Errorf("journal %s, synchronous %d", mode, sync)
		}
		return nil
	}))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
}

type countingMirror struct {
	noState
	projects int64
}

func (m *countingMirror) Load(tx *Tx) { m.projects = tx.Int(`SELECT count(*) FROM projects`) }

func TestAFailedBatchLeavesNothingInTheLedgerOrTheMirror(t *testing.T) {
	l, state := opened(t, filepath.Join(t.TempDir(), "l.db")), &countingMirror{}
	must(t, errors.Join(l.Do(addProject("kept")), l.Attach(state)))
	for name, fail := range map[string]func(*Tx) error{
		"an SQL error":            addProject("kept"),
		"a failed read":           querying(`SELECT 1 FROM nowhere`),
		"a panic":                 func(*Tx) error { panic("a fault") },
		"a refusal after a write": func(*Tx) error { return errors.New("too late") },
	} {
		err := l.Do(func(tx *Tx) error {
			tx.Exec(`INSERT INTO projects VALUES ('lost')`)
			state.projects++
			tx.AfterCommit(func() { t.Errorf("%s: told of a commit", name) })
			return fail(tx)
		})
		if err == nil || !strings.Contains(err.Error(), "l.db") {
			t.Errorf("%s: got %v", name, err)
		}
		must(t, l.Do(func(tx *Tx) error {
			if stored := tx.Int(`SELECT count(*) FROM projects`); stored != 1 || state.projects != 1 {
				t.Errorf("%s: %d rows, %d mirrored", name, stored, state.projects)
			}
			return nil
		}))
	}
}

func TestCloseCommitsLazyWrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "l.db")
	l := opened(t, path)
	must(t, l.Do(func(tx *Tx) error { tx.ExecLazy(`INSERT INTO projects VALUES ('lazy')`); return nil }))
	must(t, l.Close())
	if got := execute(t, path, "", `SELECT path FROM projects`); got != "lazy" {
		t.Errorf("got %q", got)
	}
	if err := l.Do(addProject("late")); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestMigrationsApplyWhollyOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "l.db")
	l := opened(t, path)
	must(t, errors.Join(l.Do(addProject("/old")), l.Close()))

	const step = `ALTER TABLE projects ADD COLUMN name TEXT; UPDATE projects SET name = upper(path)`
	before, _ := os.ReadFile(path)
	if _, err := open(path, append(migrations(), step, "no such statement")); err == nil {
		t.Fatal("a broken migration passed")
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("a broken migration changed the file")
	}
	must(t, opened(t, path).Close())

	conn, err := open(path, append(migrations(), step))
	must(t, err)
	must(t, conn.Close())
	if got := execute(t, path, "", `SELECT name FROM projects`); got != "/OLD" {
		t.Errorf("after the migration: %q", got)
	}
}

func TestAFileThatCannotBeUsedIsRefusedUntouched(t *testing.T) {
	overwrite := func(change func(data []byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			data, err := os.ReadFile(path)
			must(t, errors.Join(err, os.WriteFile(path, change(data), 0o600)))
		}
	}
	for name, test := range map[string]struct {
		spoil func(t *testing.T, path string)
		says  string
	}{
		"newer":     {func(t *testing.T, path string) { execute(t, path, `PRAGMA user_version = 99`, `SELECT 1`) }, "upgrade bedsit"},
		"foreign":   {func(t *testing.T, path string) { execute(t, path, `PRAGMA application_id = 7`, `SELECT 1`) }, "other program"},
		"text":      {overwrite(func([]byte) []byte { return bytes.Repeat([]byte("not a database\n"), 100) }), "damaged"},
		"truncated": {overwrite(func(data []byte) []byte { return data[:len(data)/2] }), "damaged"},
		"a bad page": {overwrite(func(data []byte) []byte {
			return slices.Concat(data[:3*4096], bytes.Repeat([]byte{0xff}, 4096), data[4*4096:])
		}), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "l.db")
			must(t, opened(t, path).Close())
			test.spoil(t, path)
			before, _ := os.ReadFile(path)
			if _, err := Open(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), test.says) {
				t.Errorf("got %v", err)
			}
			after, _ := os.ReadFile(path)
			if beside, _ := filepath.Glob(path + "*"); !bytes.Equal(before, after) || len(beside) != 1 {
				t.Errorf("the file changed, or has company: %v", beside)
			}
		})
	}
}
