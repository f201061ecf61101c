package ledger

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const allProjects = `SELECT group_concat(path) FROM projects`

func TestFilesThatAreTakenAwayAreWrittenAgain(t *testing.T) {
	t.Parallel()
	for name, suffixes := range map[string][]string{
		"the ledger": {""}, "its log": {logSuffix}, "the log's index": {indexSuffix}, "all": {"", logSuffix, indexSuffix},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "é ?#%.db")
			l := opened(t, path)
			remove := func() (err error) {
				for _, suffix := range suffixes {
					err = errors.Join(err, os.Remove(path+suffix))
				}
				return err
			}
			must(t, errors.Join(l.Do(addProject("a")), remove(), l.Do(addProject("b"))))
			must(t, l.Do(func(tx *Tx) error { return errors.Join(addProject("c")(tx), remove()) }))
			if got := execute(t, path, "", allProjects); got != "a,b,c" {
				t.Errorf("the file holds %q", got)
			}
			must(t, errors.Join(remove(), l.Close()))
			if got := execute(t, path, "", allProjects); got != "a,b,c" {
				t.Errorf("after closing, the file holds %q", got)
			}
		})
	}
}

func TestAFileThatIsPutInTheLedgersPlaceIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, put := range map[string]func(from, to string) error{"moved": os.Rename, "copied": copyFile} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			path, other := filepath.Join(folder, "l.db"), filepath.Join(t.TempDir(), "other.db")
			theirs, l := opened(t, other), opened(t, path)
			must(t, errors.Join(theirs.Do(addProject("theirs")), theirs.Do(addMessages(100)), theirs.Close(), l.Do(addProject("ours")), put(other, path)))
			if err := l.Do(addProject("late")); err == nil || !strings.Contains(err.Error(), "changed under the sidecar") {
				t.Errorf("a later write: %v", err)
			}
			must(t, errors.Join(l.Close(), Check(path)))
			if got := execute(t, path, "", allProjects); got != "theirs" {
				t.Errorf("the file holds %q", got)
			}
			if name == "moved" {
				kept, _ := filepath.Glob(folder + "/replaced-*/l.db")
				if len(kept) != 1 || execute(t, kept[0], "", allProjects) != "ours" {
					t.Errorf("kept: %v", kept)
				}
			}
		})
	}
}

func TestNothingIsAcknowledgedIntoAnEmptiedFile(t *testing.T) {
	t.Parallel()
	for _, suffix := range []string{"", logSuffix} {
		path := filepath.Join(t.TempDir(), "l.db")
		l := opened(t, path)
		must(t, errors.Join(l.Do(addProject("a")), os.Truncate(path+suffix, 0)))
		if err := l.Do(addProject("b")); err == nil {
			if got := execute(t, path, "", allProjects); got != "a,b" {
				t.Errorf("l.db%s was emptied, a write succeeded, and it holds %q", suffix, got)
			}
		}
	}
}

func TestAnIdleLedgerIsWholeByItself(t *testing.T) {
	t.Parallel()
	path, copied := filepath.Join(t.TempDir(), "l.db"), filepath.Join(t.TempDir(), "copy.db")
	must(t, opened(t, path).Do(addProject("a")))
	for deadline := time.Now().Add(time.Minute); sizeOf(path+logSuffix) > 0 && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	must(t, copyFile(path, copied))
	if got := execute(t, copied, "", allProjects); got != "a" {
		t.Errorf("a copy holds %q", got)
	}
}

func TestCompactLeavesNeitherSpaceNorText(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "l.db")
	l := opened(t, path)
	empty := sizeOf(path)
	must(t, errors.Join(l.Do(addMessages(2000)), l.Do(func(tx *Tx) error {
		tx.Exec(`DELETE FROM messages`)
		tx.ExecLazy(`DELETE FROM owed`)
		return nil
	}), l.Compact()))
	data, err := os.ReadFile(path)
	must(t, err)
	if bytes.Contains(data, []byte("message-")) || int64(len(data))+sizeOf(path+logSuffix) > empty {
		t.Errorf("%d bytes are left, and %d in the log", len(data), sizeOf(path+logSuffix))
	}
	must(t, l.Do(addProject("later")))
}

// faulty panics once at each of the steps that it is given.
type faulty struct {
	noState
	at map[string]bool
}

func (f faulty) reach(step string) {
	if f.at[step] {
		delete(f.at, step)
		panic(step)
	}
}

func (f faulty) Load(*Tx)         { f.reach("Load") }
func (f faulty) AfterBatch(error) { f.reach("Flush") }
func (f faulty) Done(error)       { f.reach("Done") }
func (f faulty) Apply(tx *Tx) error {
	f.at["Load"], f.at["Done"], f.at["AfterCommit"], f.at["Flush"] = true, true, true, true
	tx.AfterCommit(func() { f.reach("AfterCommit") })
	return nil
}

func TestTheWriterSurvivesAPanicAtEveryStep(t *testing.T) {
	t.Parallel()
	warnings := make(chan error, 3)
	l, err := OpenAs(filepath.Join(t.TempDir(), "l.db"), Owner{Warn: func(err error) { warnings <- err }})
	must(t, err)
	defer l.Close()
	f := faulty{at: map[string]bool{}}
	must(t, l.Attach(f))
	l.Submit(f)
	for _, step := range []string{"Done", "AfterCommit", "Flush"} {
		if err := <-warnings; !strings.Contains(err.Error(), "panic: "+step) {
			t.Errorf("got %v, want the panic in %s", err, step)
		}
	}
	if err := l.Do(addProject("a")); err == nil || !strings.Contains(err.Error(), "panic: Load") {
		t.Errorf("while loading: %v", err)
	}
	must(t, l.Do(addProject("a")))
}
