package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

func TestAddChoosesBaseAndTarget(t *testing.T) {
	f := setUp(t)
	first := f.git(f.repo, "rev-parse", "HEAD")
	f.git(f.repo, "branch", "develop")
	f.git(f.repo, "branch", "old")
	second := f.commit(f.repo, "sub/b.txt", "b")
	f.git(f.repo, "tag", "develop") // a tag never stands in for the branch of its name
	f.git(f.repo, "tag", "old")
	f.caller.Dir = filepath.Join(f.repo, "sub")
	for _, c := range []struct{ branch, base, commit, target string }{
		{"fix/it", "", second, "main"},
		{"fix-it", "develop", first, "develop"},
		{"ünï;$(x)", "HEAD~1", first, "main"},
		{"old", "", first, ""},
	} {
		added := f.added(AddRequest{Branch: c.branch, Base: c.base})
		f.equal([3]string{added.Branch, added.Base, added.MergeTarget}, [3]string{c.branch, c.commit, c.target})
		f.equal(f.git(added.Path, "rev-parse", "HEAD"), c.commit)
		f.equal(f.git(added.Path, "symbolic-ref", "HEAD"), "refs/heads/"+c.branch)
		f.equal(f.git(added.Path, "status", "--porcelain"), "")
	}
	f.equal(len(f.list()), 5)
}

func TestAddRefuses(t *testing.T) {
	f := setUp(t)
	path := f.add("taken")
	f.git(f.repo, "branch", "old")
	for _, name := range []string{"", "-f", "HEAD", "@{-1}", "a b", "../x", "refs/heads/x", "a\x00", strings.Repeat("x", 201)} {
		f.notAdded(AddRequest{Branch: name}, "no valid branch name")
	}
	f.notAdded(AddRequest{Branch: "main"}, "already checked out in "+f.repo)
	f.notAdded(AddRequest{Branch: "taken"}, path)
	f.notAdded(AddRequest{Branch: "taken/more"}, "'refs/heads/taken' exists")
	f.notAdded(AddRequest{Branch: "old", Base: "main"}, "already exists")
	f.notAdded(AddRequest{Branch: "x", Base: "--orphan"}, "names no commit")
	f.notAdded(AddRequest{Branch: "x", FromOrigin: true}, "no remote named origin")
	f.git(f.repo, "remote", "add", "origin", filepath.Join(f.repo, "gone"))
	f.notAdded(AddRequest{Branch: "x", FromOrigin: true}, "could not fetch main")
	f.ok(os.RemoveAll(path))
	f.notAdded(AddRequest{Branch: "taken"}, "folder is gone")

	f.before("reset --quiet --hard", "touch junk; echo no thanks; exit 1")
	f.notAdded(AddRequest{Branch: "x"}, "no thanks")
	f.notAdded(AddRequest{Branch: "old"}, "no thanks")

	f.caller.Check = func(*ledger.Tx) error { return frame.Errorf(frame.NotResident, "replaced") }
	f.notAdded(AddRequest{Branch: "x"}, "replaced")
	f.caller.Dir = gittest.Dir(t)
	f.notAdded(AddRequest{Branch: "x"}, "not inside a git checkout")
	f.git(f.caller.Dir, "init")
	f.notAdded(AddRequest{Branch: "x"}, "no commit yet")
}

func TestAddRefusesTheRemotesDefaultBranch(t *testing.T) {
	f := setUp(t)
	f.git(f.repo, "branch", "other")
	f.git(f.repo, "switch", "-c", "stable")
	f.clone()
	f.git(f.repo, "switch", "-c", "elsewhere")
	f.notAdded(AddRequest{Branch: "stable"}, "default branch of origin")
	// As after remote add and fetch.
	f.git(f.repo, "remote", "set-head", "origin", "--delete")
	f.notAdded(AddRequest{Branch: "stable"}, "default branch of origin")
	f.git(f.repo, "remote", "set-url", "origin", filepath.Join(f.repo, "gone"))
	f.notAdded(AddRequest{Branch: "main"}, "default branch of origin")
	f.add("other")
}

func TestAddFromOrigin(t *testing.T) {
	f := setUp(t)
	f.git(f.repo, "switch", "-c", "theirs")
	theirs := f.commit(f.repo, "t.txt", "t")
	f.git(f.repo, "switch", "main")
	newest := f.commit(f.clone(), "b.txt", "b")
	added := f.added(AddRequest{Branch: "fresh", FromOrigin: true})
	f.equal(added.Base+added.MergeTarget, newest+"main")
	f.equal(f.removed("fresh", false).BranchDeleted, true)

	added = f.added(AddRequest{Branch: "theirs"})
	f.equal(added.Base+added.MergeTarget, theirs)
	f.equal(f.git(added.Path, "rev-parse", "--abbrev-ref", "@{upstream}"), "origin/theirs")
	f.equal(f.removed("theirs", false).BranchDeleted, false)
}

func TestKeyedAddAndUndo(t *testing.T) {
	f := setUp(t)
	paths := make([]string, 8)
	var all sync.WaitGroup
	for i := range paths {
		all.Go(func() {
			added, err := f.m.Add(t.Context(), f.caller, AddRequest{Key: fmt.Sprint("k", i%4), Branch: fmt.Sprint("b", i)})
			paths[i] = added.Path
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	f.equal([4]string(paths[:4]), [4]string(paths[4:]))
	f.equal(len(f.list()), 5)

	f.write(paths[1], "work.txt", "mine")
	f.ok(f.m.Undo(t.Context(), f.caller.Env, "k0"))
	f.ok(f.m.Undo(t.Context(), f.caller.Env, "k0"))
	f.refused(f.m.Undo(t.Context(), f.caller.Env, "k1"), "work.txt")
	f.equal(exists(paths[0]) || f.hasBranch("b0") || f.hasBranch("b4"), false)
	f.equal(len(f.list()), 4)
}

func TestAddCopiesWhatIsListed(t *testing.T) {
	f := setUp(t)
	f.ignore(".env*\nconf/\n")
	f.commit(f.repo, includeFile, "\ufeff.env\r\n# note\r\nconf/\r\nlocal.txt\r\na.txt\r\n")
	for _, name := range []string{".env", ".env.other", "conf/deep/key", "local.txt", "a.txt"} {
		f.write(f.repo, name, "secret")
	}
	f.ok(os.Chmod(filepath.Join(f.repo, ".env"), 0o600))
	f.ok(os.Symlink("deep", filepath.Join(f.repo, "conf/link")))
	added := f.added(AddRequest{Branch: "x"})
	f.equal(added.Copied, 4)
	f.holds(added.Path, "conf/link/key", "secret")
	f.holds(added.Path, "a.txt", "one\n")
	f.equal(exists(filepath.Join(added.Path, ".env.other")), false)
	info, err := os.Stat(filepath.Join(added.Path, ".env"))
	f.ok(err)
	f.equal(info.Mode().Perm(), os.FileMode(0o600))

	f.equal(f.merged("x", "").AlreadyMerged, true)
	removed := f.removed("x", false)
	f.equal(removed.RecoveryRef+removed.TrashID, "")
	f.holds(f.repo, "conf/deep/key", "secret")

	f.write(f.repo, includeFile, "\xff\xfe.\x00e\x00n\x00v\x00")
	f.notAdded(AddRequest{Branch: "y"}, "UTF-16")
}

func TestCopiesNeverLeaveTheWorktree(t *testing.T) {
	f := setUp(t)
	outside := gittest.Dir(t)
	f.git(f.repo, "switch", "-c", "linked")
	f.ok(os.Symlink(outside, filepath.Join(f.repo, "conf")))
	f.git(f.repo, "add", "conf")
	f.commit(f.repo, "b.txt", "b")
	f.git(f.repo, "switch", "main")
	f.write(f.repo, includeFile, "conf/key\n")
	f.write(f.repo, "conf/key", "secret")
	f.notAdded(AddRequest{Branch: "linked"}, "conf/key")
	f.equal(exists(filepath.Join(outside, "key")), false)
}

func TestCarryMovesEveryKindOfChange(t *testing.T) {
	f := setUp(t)
	f.ignore(".env\n")
	f.commit(f.repo, "gone.txt", "gone")
	f.commit(f.repo, includeFile, "notes/\n")
	f.write(f.repo, "a.txt", "staged")
	f.write(f.repo, "new.txt", "new")
	f.git(f.repo, "add", ".")
	f.write(f.repo, "a.txt", "edited")
	f.write(f.repo, "notes/odd\nname", "untracked")
	f.write(f.repo, ".env", "stays")
	f.ok(os.Remove(filepath.Join(f.repo, "gone.txt")))
	was := f.git(f.repo, "status", "--porcelain=2")

	added := f.added(AddRequest{Branch: "x", Carry: true})
	f.equal(added.Note, "")
	f.equal(added.Carried, 4)
	f.equal(f.git(added.Path, "status", "--porcelain=2"), was)
	f.holds(added.Path, "a.txt", "edited")
	f.equal(f.git(f.repo, "status", "--porcelain", "--ignored"), "!! .env")
	f.equal(f.git(f.repo, "for-each-ref", "refs/bedsit"), "")
	f.kept(added.Path, false, "notes/odd") // listed, but the only copy
	f.equal(f.added(AddRequest{Branch: "y", Carry: true}).Carried, 0)
}

func TestCarryNeverClearsWhatItDidNotSave(t *testing.T) {
	t.Run("written meanwhile", func(t *testing.T) {
		f := setUp(t)
		f.write(f.repo, "a.txt", "saved")
		f.before("read-tree -m -u", "echo later >a.txt")
		added := f.added(AddRequest{Branch: "x", Carry: true})
		f.equal(strings.Contains(added.Note, "not cleared"), true)
		f.equal(strings.Contains(f.git(f.repo, "diff"), "later"), true)
		f.holds(added.Path, "a.txt", "saved")
	})
	t.Run("untracked and now ignored", func(t *testing.T) {
		f := setUp(t)
		f.git(f.repo, "rm", "--cached", "a.txt")
		f.ignore("a.txt\n")
		f.write(f.repo, "a.txt", "private")
		f.equal(strings.Contains(f.added(AddRequest{Branch: "x", Carry: true}).Note, "overwrite a.txt"), true)
		f.holds(f.repo, "a.txt", "private")
	})
}

func TestCarryRefuses(t *testing.T) {
	for want, prepare := range map[string]func(*fixture){
		"intent-to-add":           func(f *fixture) { f.write(f.repo, "n", "n"); f.git(f.repo, "add", "-N", "n") },
		"assume-unchanged":        func(f *fixture) { f.git(f.repo, "update-index", "--assume-unchanged", "a.txt") },
		"the repository":          func(f *fixture) { f.git(f.repo, "init", "inner") },
		"filter applies to a.txt": func(f *fixture) { f.commit(f.repo, ".gitattributes", "*.txt filter=strip") },
		"bisect":                  func(f *fixture) { f.git(f.repo, "bisect", "start") },
		"another commit":          func(f *fixture) { f.git(f.repo, "branch", "x"); f.commit(f.repo, "b", "b") },
		"belong to other":         func(f *fixture) { f.caller.Role = "me"; f.living(Resident{Role: "other", Dir: f.repo}) },
		"256 MiB": func(f *fixture) {
			f.write(f.repo, "big", "")
			f.ok(os.Truncate(filepath.Join(f.repo, "big"), maxCarriedBytes+1))
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := setUp(t)
			prepare(f)
			f.write(f.repo, "a.txt", "edited")
			f.notAdded(AddRequest{Branch: "x", Carry: true}, want)
			f.holds(f.repo, "a.txt", "edited")
		})
	}
}
