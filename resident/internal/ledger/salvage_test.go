package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func addMessage(tx *Tx, text string) {
	tx.Exec(`INSERT INTO messages (ts, purpose, sender, recipient, depth, size, text) VALUES (1, 'note', 'a', 'b', 0, ?, ?)`, len(text), text)
	tx.Exec(`INSERT INTO owed VALUES (?)`, tx.LastID())
}

func addMessages(n int) func(*Tx) error {
	return func(tx *Tx) error {
		for i := range n {
			addMessage(tx, fmt.Sprintf("message-%04d %s", i, strings.Repeat("x", 200)))
		}
		return nil
	}
}

// spoil overwrites each page that holds one of the marks, and returns how many rows were on those pages.
func spoil(t *testing.T, path string, marks ...string) (rows int) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	for page := range slices.Chunk(data, pageSize) {
		if slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(page, []byte(mark)) }) {
			if isLeaf := page[0] == 0x0a || page[0] == 0x0d; isLeaf {
				rows += int(binary.BigEndian.Uint16(page[3:]))
			}
			copy(page, bytes.Repeat([]byte{0xff}, pageSize))
		}
	}
	must(t, os.WriteFile(path, data, 0o600))
	return rows
}

// salvaged checks that the ledger is refused, salvages it, and checks that the original is kept and the new one sound.
func salvaged(t *testing.T, path string) Salvaged {
	t.Helper()
	before, _ := os.ReadFile(path)
	logBefore, _ := os.ReadFile(path + logSuffix)
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "bedsit salvage") {
		t.Fatalf("opening it: %v", err)
	}
	replacement, saved, err := Salvage(path)
	must(t, err)
	kept, err := replacement.Install()
	must(t, errors.Join(err, Check(path)))
	original, _ := os.ReadFile(kept)
	log, _ := os.ReadFile(kept + logSuffix)
	if !bytes.Equal(before, original) || !bytes.Equal(logBefore, log) {
		t.Error("the original was not kept as it was")
	}
	return saved
}

func TestSalvageSavesEveryRowOnASoundPage(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "l.db")
	l := opened(t, path)
	must(t, errors.Join(l.Do(addMessages(1000)), l.Do(func(tx *Tx) error {
		addMessage(tx, strings.Repeat("x", 10000)+"the long one"+strings.Repeat("x", 10000))
		for i := range 1000 {
			tx.Exec(`INSERT INTO projects VALUES (?)`, fmt.Sprintf("/project-%04d/%s", i, strings.Repeat("x", 100)))
		}
		return nil
	}), l.Compact(), l.Close()))
	messages := 1001 - spoil(t, path, "message-0000", "message-0300", "message-0350", "the long one")
	projects := 1000 - spoil(t, path, "project-0201", "project-0700")

	saved := salvaged(t, path)
	if saved.Rows["messages"] != messages || saved.Rows["owed"] != messages || messages < 900 {
		t.Errorf("saved %v, want %d messages", saved.Rows, messages)
	}
	// A key between two pages is stored in their parent, and a scan reaches it only through one of them.
	if got := saved.Rows["projects"]; got < projects-2 || projects < 900 {
		t.Errorf("saved %d projects of %d", got, projects)
	}
	if !slices.Equal(saved.Damaged, []string{"messages", "projects"}) {
		t.Errorf("damaged: %v", saved.Damaged)
	}
	if text := execute(t, path, "", `SELECT text FROM messages WHERE seq = 1001`); text != lostText {
		t.Errorf("the long message reads %.80q", text)
	}
}

func TestSalvageReadsWhatIsLeftOfACutLedger(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		inLog   bool
		harm    func(path string) error
		atLeast int
	}{
		"emptied": {true, func(path string) error { return os.Truncate(path, 0) }, 300},
		"deleted": {true, os.Remove, 300},
		"cut":     {false, func(path string) error { return os.Truncate(path, sizeOf(path)-3*pageSize-7) }, 200},
		"no first page": {false, func(path string) error {
			spoil(t, path, "SQLite format")
			return nil
		}, 300},
	} {
		t.Run(name, func(t *testing.T) {
			live, path := filepath.Join(t.TempDir(), "l.db"), filepath.Join(t.TempDir(), "l.db")
			l := opened(t, live)
			must(t, l.Do(addMessages(300)))
			must(t, l.between(func() error {
				if !test.inLog {
					l.emptyLog()
				}
				return draft(path).copyFiles(live) // as a crash would leave them
			}))
			must(t, test.harm(path))
			if saved := salvaged(t, path); saved.Rows["messages"] < test.atLeast {
				t.Errorf("saved %v", saved)
			}
		})
	}
}

func TestSalvageFindsRowsWhoseTableIsLost(t *testing.T) {
	t.Parallel()
	for name, query := range map[string]string{
		"the list of tables": `SELECT 1`, "the top of a table": `SELECT rootpage FROM sqlite_schema WHERE name = 'messages'`,
	} {
		for _, compacted := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", compacted ", compacted), func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "l.db")
				l, page := opened(t, path), int64(0)
				must(t, l.Do(addMessages(300)))
				if compacted {
					must(t, l.Compact())
				}
				must(t, errors.Join(l.Do(func(tx *Tx) error {
					tx.Exec(`INSERT INTO roles VALUES ('b', '{"name":"b"}')`)
					page = tx.Int(query)
					return nil
				}), l.Close()))
				data, err := os.ReadFile(path)
				must(t, err)
				clear(data[(page-1)*pageSize:][:pageSize])
				must(t, os.WriteFile(path, data, 0o600))
				if rows := salvaged(t, path).Rows; rows["messages"] != 300 || rows["owed"] != 300 || rows["roles"] != 1 {
					t.Errorf("saved %v", rows)
				}
			})
		}
	}
}

func TestSalvageOwesMailAgainWhenTheUnreadListIsLost(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "l.db")
	l, page := opened(t, path), int64(0)
	must(t, errors.Join(l.Do(func(tx *Tx) error {
		const hour = 3600_000
		for _, m := range []struct {
			ts                      int
			purpose, from, to, text string
		}{
			{1, "note", "a", "b", "read long ago"},
			{2, "result", "a", "operator", "result"},
			{3, "note", "a", "silent", "queued"},
			{5 * hour, "task", "operator", "b", "a task that has ended"},
			{5 * hour, "note", "a", "b", "during its turn"},
			{5*hour + 1, "note", "b", "a", "answer"},
		} {
			tx.Exec(`INSERT INTO messages (ts, purpose, sender, recipient, depth, size, text) VALUES (?, ?, ?, ?, 0, 1, ?)`, m.ts, m.purpose, m.from, m.to, m.text)
		}
		page = tx.Int(`SELECT rootpage FROM sqlite_schema WHERE name = 'owed'`)
		return nil
	}), l.Close()))
	data, err := os.ReadFile(path)
	must(t, err)
	clear(data[(page-1)*pageSize:][:pageSize])
	must(t, os.WriteFile(path, data, 0o600))
	salvaged(t, path)
	if got := execute(t, path, "", `SELECT group_concat(text, ', ' ORDER BY seq) FROM messages WHERE seq IN owed`); got != "result, queued, during its turn, answer" {
		t.Errorf("unread: %s", got)
	}
}

func TestDamageInALargeLedgerNamesTheCure(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "l.db")
	l := opened(t, path)
	must(t, errors.Join(l.Do(addMessages(100)), l.Do(func(tx *Tx) error {
		addMessage(tx, strings.Repeat("x", checkedAtStart))
		return nil
	}), l.Close()))
	spoil(t, path, "message-0050")
	for _, err := range []error{opened(t, path).Do(querying(`SELECT sum(size) FROM messages`)), Check(path), Backup(path, path+".backup")} {
		if err == nil || !strings.Contains(err.Error(), "bedsit salvage") {
			t.Errorf("got %v", err)
		}
	}
}
