package tree_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/tree"
)

func read(t *testing.T, root string) tree.State {
	t.Helper()
	state, err := tree.Read(t.Context(), git.New(gittest.Env(), root), root, func(path string) bool { return path == "report.xml" })
	must(t, err)
	return state
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryChangeOfContentShows(t *testing.T) {
	for name, change := range map[string]func(t *testing.T, root string){
		"edit":      func(t *testing.T, root string) { gittest.Write(t, root, "a.txt", "two\n") },
		"untracked": func(t *testing.T, root string) { gittest.Write(t, root, "new dir/b\n.txt", "") },
		"delete":    func(t *testing.T, root string) { must(t, os.Remove(root+"/a.txt")) },
		"rename":    func(t *testing.T, root string) { gittest.Run(t, root, "mv", "a.txt", "b.txt") },
		"mode":      func(t *testing.T, root string) { must(t, os.Chmod(root+"/a.txt", 0o755)) },
		"link":      func(t *testing.T, root string) { must(t, os.Symlink("nowhere", root+"/link")) },
		"file to folder": func(t *testing.T, root string) {
			must(t, os.Remove(root+"/a.txt"))
			gittest.Write(t, root, "a.txt/b", "one\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := gittest.Repo(t)
			clean := read(t, root)
			change(t, root)
			changed := read(t, root)
			if clean.Dirty || !changed.Dirty || changed.Fingerprint == clean.Fingerprint {
				t.Fatalf("before %v, after %v", clean, changed)
			}
			gittest.Run(t, root, "add", "--all")
			gittest.Run(t, root, "commit", "--quiet", "--message", name)
			if committed := read(t, root); committed.Dirty || committed.Fingerprint != changed.Fingerprint {
				t.Fatal("committing the same contents changed the fingerprint")
			}
		})
	}
}

func TestChangesThatGitHidesShow(t *testing.T) {
	root := gittest.Repo(t)
	gittest.Run(t, root, "config", "status.showUntrackedFiles", "no")
	gittest.Run(t, root, "update-index", "--assume-unchanged", "a.txt")
	seen := map[[32]byte]bool{read(t, root).Fingerprint: true}
	inner := filepath.Join(root, "inner")
	for i, change := range []func(){
		func() { gittest.Write(t, root, "a.txt", "two\n") },
		func() { gittest.Write(t, root, "b.txt", "") },
		func() { must(t, os.Rename(gittest.Repo(t), inner)) },
		func() { gittest.Write(t, inner, "a.txt", "two\n") },
	} {
		change()
		state := read(t, root)
		if !state.Dirty || seen[state.Fingerprint] {
			t.Fatalf("change %d went unseen", i)
		}
		seen[state.Fingerprint] = true
	}
}

func TestIgnoredAndSkippedFilesDoNotCount(t *testing.T) {
	root := gittest.Repo(t)
	gittest.Commit(t, root, ".gitignore", "build/\n")
	before := read(t, root)
	gittest.Write(t, root, "build/out", "x")
	gittest.Write(t, root, "report.xml", "x")
	if after := read(t, root); after.Dirty || after.Fingerprint != before.Fingerprint {
		t.Fatal("the state changed")
	}
}

func TestReadingLeavesTheRepositoryAlone(t *testing.T) {
	root := gittest.Repo(t)
	gittest.Write(t, root, "b.txt", "new\n")
	// A changed time tempts git to refresh the index.
	must(t, os.Chtimes(root+"/a.txt", time.Unix(1, 0), time.Unix(1, 0)))
	list := func() string {
		var b strings.Builder
		must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				fmt.Fprintln(&b, path, info.Size(), info.ModTime())
			}
			return err
		}))
		return b.String()
	}
	before := list()
	read(t, root)
	if list() != before {
		t.Fatalf("before:\n%s\nafter:\n%s", before, list())
	}
}
