package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

func TestDiffShowsAllTheWorkAndNothingOfTheTarget(t *testing.T) {
	f := setUp(t)
	f.write(f.repo, ".worktreeinclude", ".env")
	f.write(f.repo, ".env", "secret")
	path := f.add("x")
	f.commit(path, "committed.txt", "committed\n")
	f.write(path, "a.txt", "edited\n")
	f.write(path, ":odd *.txt", strings.Repeat("untracked line\n", 3000))
	f.commit(f.repo, "later.txt", "later\n")
	f.git(f.repo, "config", "diff.external", "false")
	f.m.FolderOf = func(_ *ledger.Tx, role string) string { return map[string]string{"worker": path}[role] }
	f.caller.Role = "lead"
	was := f.git(path, "status", "--porcelain")

	first, err := f.m.diff(t.Context(), f.caller, "worker", "", 0)
	f.ok(err)
	f.equal(fmt.Sprint(first.Files), "[{:odd *.txt 3000 0 false} {a.txt 1 1 false} {committed.txt 1 0 false}]")
	patch := first.Patch
	for page := 2; page <= first.Pages; page++ {
		next, err := f.m.diff(t.Context(), f.caller, "x", "", page)
		f.ok(err)
		patch += next.Patch
	}
	f.equal(first.Pages > 1, true)
	f.equal(strings.Count(patch, "\n+untracked line"), 3000)
	f.equal(strings.HasSuffix(patch, "+committed\n"), true)
	f.equal(f.git(path, "status", "--porcelain"), was)
	_, err = f.m.diff(t.Context(), f.caller, "x", "", first.Pages+1)
	f.refused(err, "the last is")
}

func TestDiffLeavesOutAFileThatWasOnlyTouched(t *testing.T) {
	f := setUp(t)
	f.commit(f.repo, "HEAD", "binary\x00")
	path := f.add("x")
	longAgo := time.Now().Add(-time.Hour)
	f.ok(os.Chtimes(path+"/HEAD", longAgo, longAgo))
	for _, count := range []int{0, 1, namesInOneCall + 1} {
		for i := range count {
			f.write(path, fmt.Sprint("new/", i), "new\n")
		}
		changes, err := f.m.diff(t.Context(), f.caller, "x", "", 0)
		f.ok(err)
		f.equal(changes.FilesChanged, count)
		f.equal(strings.Count(changes.Patch, "diff --git"), count)
	}
}

func TestCommitTakesEverythingButCopies(t *testing.T) {
	f := setUp(t)
	f.write(f.repo, ".worktreeinclude", ".env")
	f.write(f.repo, ".env", "secret")
	path := f.add("x")
	f.write(path, ".env", "another secret")
	f.write(path, "d/new.txt", "new")
	f.git(path, "rm", "--quiet", "a.txt")
	_, err := f.m.commit(t.Context(), f.caller, "x", " ")
	f.refused(err, "needs a message")

	f.script(f.repo, ".git/hooks/commit-msg", `grep -q '^#1' "$1" || { echo name the ticket; exit 1; }`)
	_, err = f.m.commit(t.Context(), f.caller, "x", "Work")
	f.refused(err, "name the ticket")
	done, err := f.m.commit(t.Context(), f.caller, "x", "#1 --amend")
	f.ok(err)
	f.equal(f.git(path, "show", "--format=%H %an %s", "--name-status", "--no-renames"), done.Commit+" test #1 --amend\n\nD\ta.txt\nA\td/new.txt")
	done, err = f.m.commit(t.Context(), f.caller, "x", "#1 again")
	f.ok(err)
	f.equal(done.Commit, "")
}

func TestSyncLeavesMarkersThatCommitRefuses(t *testing.T) {
	f := setUp(t)
	f.git(f.repo, "config", "merge.ff", "only")
	path := f.add("x")
	f.commit(path, "a.txt", "mine\n")
	f.commit(f.repo, "a.txt", "theirs\n")
	f.commit(f.repo, "guide.md", "<<<<<<< starts a conflict\n")
	f.write(path, "a.txt", "mine, edited\n")
	_, err := f.m.sync(t.Context(), f.caller, "x", "", "")
	f.refused(err, "commit it, then sync again")
	f.git(path, "commit", "--quiet", "--all", "--message", "Edit")

	synced, err := f.m.sync(t.Context(), f.caller, "x", "", "")
	f.ok(err)
	f.equal(fmt.Sprint(synced.Conflicts), "[a.txt]")
	for range 2 {
		_, err = f.m.commit(t.Context(), f.caller, "x", "")
		f.refused(err, "markers remain in a.txt;")
		f.git(path, "add", "a.txt")
	}
	f.write(path, "a.txt", "both\n")
	changes, err := f.m.diff(t.Context(), f.caller, "x", "", 0)
	f.ok(err)
	f.equal(changes.FilesChanged, 1)
	_, err = f.m.commit(t.Context(), f.caller, "x", "")
	f.ok(err)
	f.equal(f.git(path, "log", "-1", "--format=%B"), "Merge branch 'main' into x\n")
	synced, err = f.m.sync(t.Context(), f.caller, "x", "", "")
	f.ok(err)
	f.equal(synced.UpToDate, true)
}

func TestOnlyHooksNeedPermissionToRun(t *testing.T) {
	f := setUp(t)
	f.caller.Role = "lead"
	path := f.add("x")
	f.living(Resident{Role: "lead", Dir: f.repo})
	denied := errors.New("denied")
	worker := Caller{Env: f.caller.Env, Dir: path, Role: "worker", MayRun: func(context.Context, string) error { return denied }}
	f.write(path, "b.txt", "b")
	_, err := f.m.commit(t.Context(), worker, "", "No hooks")
	f.ok(err)

	f.git(f.repo, "config", "core.hooksPath", "hooks")
	f.script(path, "hooks/post-commit", "touch ran")
	_, err = f.m.commit(t.Context(), worker, "", "A hook")
	f.equal(err, denied)
	f.equal(exists(path+"/ran"), false)

	_, err = f.m.commit(t.Context(), worker, f.repo, "Not its own")
	f.refused(err, "belongs to the operator")
	worker.Dir = f.repo
	_, err = f.m.sync(t.Context(), worker, "x", "", "")
	f.refused(err, "belongs to lead")
	f.living(Resident{Role: "other", Dir: path})
	_, err = f.m.sync(t.Context(), worker, "x", "", "")
	f.refused(err, "other works in")
}

func TestCommitDoesNotUndoTheUpdateOfASubmodule(t *testing.T) {
	f := setUp(t)
	library := gittest.Repo(t)
	f.git(f.repo, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "lib")
	f.git(f.repo, "commit", "--quiet", "--message", "Add a library")
	path := f.add("x")
	f.git(path, "-c", "protocol.file.allow=always", "submodule", "update", "--init")
	newer := f.commit(f.repo+"/lib", "new.txt", "not pushed, so that no update can fetch it")
	f.git(f.repo, "commit", "--quiet", "--all", "--message", "Update the library")
	_, err := f.m.sync(t.Context(), f.caller, "x", "", "")
	f.ok(err)
	f.write(path, "b.txt", "b")
	_, err = f.m.commit(t.Context(), f.caller, "x", "Work")
	f.ok(err)
	f.equal(f.git(path, "rev-parse", "HEAD:lib"), newer)

	own := f.commit(path+"/lib", "own.txt", "own")
	f.git(path+"/lib", "fetch", "--quiet", f.repo+"/lib")
	_, err = f.m.commit(t.Context(), f.caller, "x", "Change the library")
	f.ok(err)
	f.equal(f.git(path, "rev-parse", "HEAD:lib"), own)
}

func TestListShowsWorkAndOverlaps(t *testing.T) {
	f := setUp(t)
	x, y := f.add("x"), f.add("y")
	f.add("z")
	f.commit(x, "shared.txt", "x")
	f.commit(x, "own.txt", "x")
	f.write(y, "shared.txt", "y")
	f.m.Verdict = func(_ context.Context, _ program.Env, checkout string) (*frame.TestRun, error) {
		return map[string]*frame.TestRun{x: {Passed: true}, y: {}}[checkout], nil
	}
	result, err := f.m.Call(t.Context(), f.caller, frame.WorktreeArgs{Action: frame.WorktreeList})
	f.ok(err)
	var got []string
	for _, w := range result.Data.([]frame.Worktree) {
		if w.Work != nil {
			got = append(got, fmt.Sprint(w.Branch, ": ", w.Work, " ", w.Overlaps))
		}
	}
	f.equal(strings.Join(got, "\n"), `x: 2 commits, 2 files changed, nothing uncommitted, tests passed [{y [shared.txt]}]
y: 0 commits, 1 file changed, 1 uncommitted, tests failed [{x [shared.txt]}]
z: 0 commits, 0 files changed, nothing uncommitted, untested []`)
	f.equal(InLinkedWorktree(f.repo), false)
	f.equal(InLinkedWorktree(x), true)
}
