package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// Each case leaves the text "work" where git worktree remove or git branch -D would lose it.
func TestRemoveRefusesWorkAndForceSavesIt(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(f *fixture, path string)
		reason  string
		savedAt string
	}{
		"edit": {func(f *fixture, path string) { f.write(path, "a.txt", "work") }, "edits (a.txt)", ":a.txt"},
		"only staged": {func(f *fixture, path string) {
			f.write(path, "a.txt", "work")
			f.git(path, "add", ".")
			f.write(path, "a.txt", "one\n")
		}, "edits (a.txt)", "^2:a.txt"},
		"staged beside a conflict": {func(f *fixture, path string) {
			f.conflict(path)
			f.write(path, "a.txt", "work")
			f.git(path, "add", "a.txt")
			f.write(path, "a.txt", "one\n")
		}, "merge in progress", "^2:a.txt"},
		"hidden untracked": {func(f *fixture, path string) {
			f.git(path, "config", "status.showUntrackedFiles", "no")
			f.write(path, "d/n", "work")
		}, "untracked files (d/n)", ":d/n"},
		"assume-unchanged": {func(f *fixture, path string) {
			f.git(path, "update-index", "--assume-unchanged", "a.txt")
			f.write(path, "a.txt", "work")
		}, "edits (a.txt)", ":a.txt"},
		"skip-worktree": {func(f *fixture, path string) {
			f.git(path, "update-index", "--skip-worktree", "a.txt")
			f.write(path, "a.txt", "work")
		}, "edits (a.txt)", ":a.txt"},
		"sparse": {func(f *fixture, path string) {
			f.commit(path, "out/of/sight", "x")
			f.git(path, "sparse-checkout", "set", "in")
			f.write(path, "out/n", "work")
		}, "untracked files (out/n)", ":out/n"},
		"unmerged": {func(f *fixture, path string) { f.commit(path, "n", "work") }, "not merged into main", ":n"},
		"commits that cancel out": {func(f *fixture, path string) {
			f.commit(path, "n", "work")
			f.git(path, "revert", "--no-edit", "HEAD")
		}, "not merged into main", "^:n"},
		"work after a squash": {func(f *fixture, path string) {
			f.commit(path, "n", "first")
			f.squash("x")
			f.commit(path, "n", "work")
		}, "not merged into main", ":n"},
		"other branch": {func(f *fixture, path string) {
			f.git(path, "switch", "-c", "side")
			f.commit(path, "n", "work")
		}, "commits on side", ":n"},
		"detached": {func(f *fixture, path string) {
			f.git(path, "switch", "--detach")
			f.commit(path, "n", "work")
		}, "detached commit", ":n"},
		"detached and left behind": {func(f *fixture, path string) {
			f.git(path, "switch", "--detach")
			f.commit(path, "n", "work")
			f.git(path, "switch", "x")
			f.commit(path, "m", "more")
		}, "detached commit", "^2:n"},
		"under a ref of its own": {func(f *fixture, path string) {
			f.git(path, "update-ref", "refs/worktree/keep", f.commit(path, "n", "work"))
			f.git(path, "reset", "--hard", "HEAD^")
		}, "detached commit", ":n"},
		"stripped by a filter": {func(f *fixture, path string) {
			f.filter("true", "cat")
			f.commit(path, "n.nb", "work")
			f.merged("x", "")
		}, "keeps out of commits (n.nb)", ":n.nb"},
		"untracked behind a filter": {func(f *fixture, path string) {
			f.filter("true", "cat")
			f.write(path, "d/-n.nb", "work")
		}, "untracked files (d/-n.nb)", ":d/-n.nb"},
		"rebase with an autostash": {func(f *fixture, path string) {
			f.commit(path, "n", "theirs")
			f.commit(f.repo, "n", "ours")
			f.write(path, "a.txt", "work")
			_, err := git.New(gittest.Env(), path).Run(f.Context(), "rebase", "--autostash", "main")
			f.equal(git.Exited(err, 1), true)
		}, "rebase in progress", "^2^3:a.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			path := f.add("x")
			c.prepare(f, path)
			f.kept(path, false, c.reason)
			f.caller.Env = f.caller.Env.Without("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL")
			ref := f.removed(path, true).RecoveryRef
			f.git(f.repo, "prune", "--expire=now")
			f.equal(f.git(f.repo, "show", ref+c.savedAt), "work")
		})
	}
}

// conflict leaves a merge of main unresolved.
func (f *fixture) conflict(path string) {
	f.commit(path, "clash", "theirs")
	f.commit(f.repo, "clash", "ours")
	_, err := git.New(gittest.Env(), path).Run(f.Context(), "merge", "main")
	f.equal(git.Exited(err, 1), true)
}

// filter sends the files named *.nb through two commands.
func (f *fixture) filter(clean, smudge string) {
	f.write(f.repo, ".git/info/attributes", "*.nb filter=test")
	f.git(f.repo, "config", "filter.test.clean", clean)
	f.git(f.repo, "config", "filter.test.smudge", smudge)
}

// One that encrypts is such a filter, and its plain text must stay out of the repository.
func TestFilterThatLosesNothingStillApplies(t *testing.T) {
	f := setUp(t)
	f.filter("tr a-z A-Z", "tr A-Z a-z")
	f.commit(f.repo, "n.nb", "secret")
	f.equal(f.removed(f.add("x"), false).RecoveryRef, "")
	f.write(f.add("y"), "n.nb", "edited")
	f.equal(f.git(f.repo, "show", f.removed("y", true).RecoveryRef+":n.nb"), "EDITED")
}

func (f *fixture) squash(branch string) {
	f.git(f.repo, "merge", "--squash", branch)
	f.git(f.repo, "commit", "--message", "Squash")
}

func TestSquashMergedCountsAsMerged(t *testing.T) {
	f := setUp(t)
	path := f.add("x")
	f.commit(path, "a.txt", "two")
	tip := f.commit(path, "b.txt", "b")
	f.commit(f.repo, "c.txt", "before")
	f.squash("x")
	f.commit(f.repo, "a.txt", "changed again since")
	f.equal(f.merged("x", "").AlreadyMerged, true)
	removed := f.removed("x", false)
	f.equal(removed.BranchDeleted, true)
	f.equal(f.git(f.repo, "rev-parse", removed.RecoveryRef), tip)
}

func TestMergedUpstreamCountsAsMerged(t *testing.T) {
	f := setUp(t)
	origin := f.clone()
	path := f.add("x")
	f.commit(path, "b.txt", "b")
	f.git(path, "push", "origin", "x")
	f.kept(path, false, "not merged")
	f.commit(origin, "b.txt", "b")
	f.git(f.repo, "fetch")
	f.removed("x", false)
}

func TestBranchStaysIfItAloneKeepsItsBase(t *testing.T) {
	f := setUp(t)
	f.git(f.repo, "switch", "--detach")
	f.commit(f.repo, "b.txt", "b")
	f.add("x")
	f.git(f.repo, "switch", "main")
	f.equal(f.removed("x", false).BranchDeleted, false)
}

func TestForceNeverOverrides(t *testing.T) {
	f := setUp(t)
	path, other := f.add("x"), f.add("y")
	link := filepath.Join(gittest.Dir(t), "link")
	f.ok(os.Symlink(path, link))
	f.living(Resident{Role: "worker", Dir: filepath.Join(link, "deleted/since")})
	f.kept(path, true, "live resident inside: worker")
	f.equal(strings.Join(f.list()[1].Residents, ""), "worker")
	f.living()

	release, err := f.m.Hold(path)
	f.ok(err)
	f.kept(path, true, "being launched")
	release()

	f.git(f.repo, "worktree", "lock", path)
	f.kept(path, true, "git worktree unlock")
	f.git(f.repo, "worktree", "unlock", path)

	f.ignore("inner\n")
	f.git(path, "worktree", "add", "inner")
	f.kept(path, true, "holds other worktrees", "/inner")

	f.git(other, "clone", "--quiet", f.repo, "inner")
	f.caller.Dir = filepath.Join(other, "inner")
	dependent := f.add("z")
	f.kept(other, true, "the repository of other worktrees", dependent)

	f.write(other, ".git", "gitdir: "+filepath.Join(f.repo, ".git"))
	f.kept(other, true, "no longer the worktree")
}

func TestRemovalGivesWayToWhatArrivesMeanwhile(t *testing.T) {
	f := setUp(t)
	path := f.add("x")
	f.before("--verify", "echo late >>"+path+"/late.txt") // the target is looked up after the status is read
	f.kept(path, false, "changed while")
	f.before("update-ref", "echo late >>"+path+"/late.txt")
	f.kept(path, true, "changed while")
	f.holds(path, "late.txt", "late\nlate\n")

	f.git(path, "sparse-checkout", "set", "--no-cone", "late.txt")
	f.kept(path, true, "changed while")

	f.caller.Env = gittest.Env()
	var holdErr error
	f.alive = func() []Resident {
		if exists(path) {
			return nil
		}
		_, holdErr = f.m.Hold(path)
		return []Resident{{Role: "newcomer", Dir: path}}
	}
	f.kept(path, true, "newcomer")
	f.refused(holdErr, "being removed")
	f.equal(f.list()[1].State, "ready")
}

func TestWhatAnAgentMayDo(t *testing.T) {
	f := setUp(t)
	operators := f.add("operators")
	f.caller.Role = "owner"
	path, own := f.add("x"), f.add("own")
	f.commit(path, "b.txt", "b")
	f.write(own, "b.txt", "b")
	f.living(Resident{"owner", f.repo, true})
	f.removed(own, true)

	f.caller.Role = "other"
	f.notMerged("x", "", "belongs to owner")
	f.kept(path, false, "belongs to owner")
	f.kept(operators, false, "belongs to the operator")
	f.living(Resident{"other", f.repo, true}, Resident{"idle", f.repo, false})
	f.kept(path, true, "only its own")
	f.merged("x", "")
	f.removed("x", false)
}

func TestPrune(t *testing.T) {
	f := setUp(t)
	f.add("clean")
	f.write(f.add("dirty"), "n", "work")
	lost := f.add("lost")
	f.commit(lost, "n", "work")
	f.ok(os.RemoveAll(lost))
	byHand := filepath.Join(gittest.Dir(t), "hand")
	f.git(f.repo, "worktree", "add", byHand)
	f.ok(os.RemoveAll(byHand))
	f.caller.Role = "returns"
	f.add("returning")
	f.caller.Role = ""

	preview, err := f.m.prune(t.Context(), f.caller, false, true)
	f.ok(err)
	f.equal(len(preview.Removed), 3)
	f.equal(len(f.list()), 6)

	// Its owner comes back once pruning is under way.
	f.alive = func() []Resident {
		if exists(preview.Removed[0].Path) {
			return nil
		}
		return []Resident{{Role: "returns", Dir: f.repo}}
	}
	pruned, err := f.m.prune(t.Context(), f.caller, false, false)
	f.ok(err)
	f.equal(len(pruned.Removed), 2)
	f.equal(strings.Contains(pruned.Kept[0].Reason, "untracked files (n)"), true)
	f.equal(strings.Contains(pruned.Kept[1].Reason, "returns, which is alive"), true)
	f.equal(f.git(f.repo, "show", "lost:n"), "work")
	f.equal(strings.Contains(f.git(f.repo, "worktree", "list"), byHand), true)
}

func TestPruneNeverDeletesBranchesThatOnlyVouchForEachOther(t *testing.T) {
	f := setUp(t)
	f.git(f.repo, "switch", "--detach")
	base := f.commit(f.repo, "b.txt", "b")
	f.add("a")
	f.add("b")
	f.added(AddRequest{Branch: "c", Base: "a"})
	f.git(f.repo, "switch", "main")
	pruned, err := f.m.prune(t.Context(), f.caller, false, false)
	f.ok(err)
	f.equal(len(pruned.Removed), 3)
	f.equal(f.git(f.repo, "branch", "--contains", base), "  c")
}

func TestPruneNeverDeletesFilesThatOnlyVouchForEachOther(t *testing.T) {
	f := setUp(t)
	f.ignore(".env")
	f.caller.Dir = f.add("a")
	b := f.added(AddRequest{Branch: "b", Base: "main"}).Path
	f.caller.Dir = b
	f.removed("a", false)
	a := f.added(AddRequest{Branch: "a", Base: "main"}).Path // now each is the source of the other
	f.write(a, ".env", "secret")
	f.write(b, ".env", "secret")
	f.caller.Dir = f.repo
	// The first stays in place until the second has been planned.
	f.commit(a, "b.txt", "b")
	f.squash("a")
	f.before("update-ref", "for i in $(seq 500); do [ -e "+b+" ] || break; sleep 0.01; done")
	pruned, err := f.m.prune(t.Context(), f.caller, false, false)
	f.ok(err)
	f.equal(len(pruned.Removed), 2)
	f.equal(pruned.Removed[0].TrashedCount+pruned.Removed[1].TrashedCount > 0, true)
}

func TestBranchInUseElsewhereStays(t *testing.T) {
	f := setUp(t)
	f.git(f.add("x"), "switch", "--detach")
	f.git(f.repo, "switch", "x")
	f.equal(f.removed(f.list()[1].Path, false).BranchDeleted, false)
}

func TestRenamedBranchIsReportedAndStays(t *testing.T) {
	f := setUp(t)
	f.git(f.add("x"), "branch", "--move", "y")
	f.equal(f.removed("y", false).Branch, "y")
}

func TestWhatWasStagedInADeletedFolderIsSaved(t *testing.T) {
	f := setUp(t)
	path := f.add("x")
	f.conflict(path)
	f.write(path, "n", "work")
	f.git(path, "add", "n")
	f.ok(os.RemoveAll(path))
	f.equal(f.git(f.repo, "show", f.removed("x", false).RecoveryRef+":n"), "work")
	f.ok(os.RemoveAll(f.add("clean")))
	f.equal(f.removed("clean", false).RecoveryRef, "")
}

func TestRepositoryThatIsGone(t *testing.T) {
	f := setUp(t)
	path := f.add("x")
	f.ok(os.RemoveAll(filepath.Join(f.repo, ".git")))
	f.equal(f.list()[0].State, "missing")
	f.kept(path, true, "is gone")
	f.ok(os.RemoveAll(path))
	_, err := f.m.prune(t.Context(), f.caller, true, false)
	f.ok(err)
	f.equal(len(f.list()), 0)
}
