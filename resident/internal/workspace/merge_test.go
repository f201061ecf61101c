package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

func (m *Manager) merge(ctx context.Context, c Caller, name, into string, dryRun bool) (frame.WorktreeMerged, error) {
	return m.mergeBranch(ctx, c, name, mergeRequest{into: into, dryRun: dryRun})
}

func TestMergeFollowsTheRepositorysRules(t *testing.T) {
	for name, c := range map[string]struct{ setting, value, message, log string }{
		"only fast-forwards": {"merge.ff", "only", "", "Write b.txt"},
		"fast-forwards":      {"merge.ff", "true", "", "Write b.txt"},
		"never":              {"merge.ff", "false", "fix: login", "fix: login"},
		"squash":             {"branch.main.mergeOptions", "--squash", "fix: login", "fix: login"},
		"sign-off":           {"branch.main.mergeOptions", "--no-ff --signoff", "fix: login", "fix: login\n\nSigned-off-by: test <test@example.com>"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.commit(f.add("x"), "b.txt", "b")
			f.git(f.repo, "config", c.setting, c.value)
			f.script(f.repo, ".git/hooks/commit-msg", `grep -q '^fix: ' "$1"`)
			f.script(f.repo, ".git/hooks/post-merge", `pwd >>`+f.repo+`/.git/merged`)
			merged, err := f.m.mergeBranch(t.Context(), f.caller, "x", mergeRequest{message: c.message})
			f.ok(err)
			f.equal(strings.TrimSpace(f.git(f.repo, "log", "-1", "--format=%H %B")), merged.Commit+" "+c.log)
			f.equal(f.git(f.repo, "rev-list", "--merges", "main") != "", name == "never" || name == "sign-off")
			f.holds(f.repo, ".git/merged", f.repo+"\n")
			f.equal(strings.Count(f.git(f.repo, "worktree", "list"), "\n"), 1)
			f.removed("x", false)
		})
	}
}

func TestMergeWithoutAStageMakesTheCommitThatGitWould(t *testing.T) {
	f := setUp(t)
	f.commit(f.repo, "a.txt", "1\n2\n3\n4\n5\n")
	path := f.add("x")
	f.git(path, "mv", "a.txt", "moved.txt")
	f.commit(path, "moved.txt", "first\n2\n3\n4\n5\n")
	old := f.commit(f.repo, "a.txt", "1\n2\n3\n4\nlast\n")
	notes := t.TempDir()
	f.before("worktree add", "echo staged >>"+notes+"/stages")
	f.caller.Env = f.caller.Env.With("GIT_AUTHOR_DATE=1700000000 +0100", "GIT_COMMITTER_DATE=1700000000 +0100")
	commit := func(message string) string {
		merged, err := f.m.mergeBranch(t.Context(), f.caller, "x", mergeRequest{message: message})
		f.ok(err)
		f.holds(f.repo, "moved.txt", "first\n2\n3\n4\nlast\n")
		f.git(f.repo, "reset", "--quiet", "--hard", old)
		return merged.Commit
	}
	plain := commit("#1 Merge")
	f.equal(exists(notes+"/stages"), false)
	f.equal(commit("#1 Merge \n\n"), plain)
	f.holds(notes, "stages", "staged\n")
}

func TestMergeKeepsUnrelatedEdits(t *testing.T) {
	f := setUp(t)
	f.commit(f.add("x"), "b.txt", "b")
	f.write(f.repo, "staged.txt", "staged")
	f.git(f.repo, "add", "staged.txt")
	f.write(f.repo, "a.txt", "edited")
	f.merged("x", "")
	f.equal(f.git(f.repo, "status", "--porcelain"), " M a.txt\nA  staged.txt")
	f.equal(f.git(f.repo, "ls-tree", "--name-only", "main"), "a.txt\nb.txt")
}

func TestMergeThatIsGivenUpStillWritesEveryFile(t *testing.T) {
	f := setUp(t)
	f.commit(f.add("x"), "b.txt", "b")
	gate := t.TempDir()
	f.before("--ff-only", "touch "+gate+"/began; until [ -e "+gate+"/go ]; do sleep 0.01; done")
	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		for !exists(gate+"/began") && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		giveUp()
		_ = os.WriteFile(gate+"/go", nil, 0o600)
	}()
	_, err := f.m.merge(ctx, f.caller, "x", "", false)
	f.ok(err)
	f.equal(f.git(f.repo, "status", "--porcelain")+f.git(f.repo, "show", "main:b.txt"), "b")
}

func TestMergeMakesOneMergeCommit(t *testing.T) {
	f := setUp(t)
	path := f.add("x")
	old, tip := f.git(f.repo, "rev-parse", "HEAD"), f.commit(path, "b.txt", "b")
	f.git(f.repo, "tag", "x")
	f.write(f.repo, "scribble.txt", "in nobody's way")

	preview, err := f.m.merge(t.Context(), f.caller, "x", "", true)
	f.ok(err)
	f.equal(preview.Files, 1)
	f.equal(f.git(f.repo, "rev-parse", "HEAD"), old)

	f.caller.Dir = path
	merged := f.merged("", "")
	f.equal(f.git(f.repo, "log", "-1", "--format=%H %P %an %s"), merged.Commit+" "+old+" "+tip+" test Merge branch 'x' into main")
	f.holds(f.repo, "b.txt", "b")
	f.equal(f.merged(".", "").AlreadyMerged, true)
	f.equal(f.removed(".", false).BranchDeleted, true)
}

func TestMergeRefusesAndTouchesNothing(t *testing.T) {
	for want, prepare := range map[string]func(f *fixture, path string){
		"conflict in a.txt, b.txt": func(f *fixture, path string) {
			f.commit(path, "a.txt", "theirs")
			f.commit(f.repo, "a.txt", "ours")
			f.commit(f.repo, "b.txt", "ours")
		},
		"leave out (forgotten)": func(f *fixture, path string) { f.write(path, "forgotten", "") },
		"not on a branch":       func(f *fixture, path string) { f.git(path, "switch", "--detach") },
		"edits (a.txt)": func(f *fixture, path string) {
			f.commit(path, "a.txt", "theirs")
			f.write(f.repo, "a.txt", "edited")
		},
		"only fast-forwards": func(f *fixture, _ string) {
			f.git(f.repo, "config", "merge.ff", "only")
			f.commit(f.repo, "c.txt", "c")
		},
		"reformatted": func(f *fixture, _ string) {
			f.script(f.repo, ".git/hooks/pre-merge-commit", "echo more >>b.txt; echo reformatted; exit 1")
		},
		"ref is guarded": func(f *fixture, path string) { // git has written every file by then
			f.commit(path, "a.txt", "theirs")
			f.commit(path, "d/e/f", "f")
			f.script(f.repo, ".git/hooks/reference-transaction", `! grep -q refs/heads/main || { echo ref is guarded; exit 1; }`)
		},
		"smudge filter": func(f *fixture, path string) { // git stops between two files
			f.commit(path, "a.txt", "theirs")
			f.commit(path, "c.bin", "c")
			f.write(f.repo, ".git/info/attributes", "*.bin filter=far")
			f.git(f.repo, "config", "filter.far.clean", "cat")
			f.git(f.repo, "config", "filter.far.smudge", "false")
			f.git(f.repo, "config", "filter.far.required", "true")
		},
		"middle of a bisect": func(f *fixture, _ string) { f.git(f.repo, "bisect", "start") },
		"not checked out":    func(f *fixture, _ string) { f.git(f.repo, "switch", "-c", "other") },
		"(b.txt); move":      func(f *fixture, _ string) { f.ignore("b.txt"); f.write(f.repo, "b.txt", "precious") },
		"(b.txt":             func(f *fixture, _ string) { f.ignore("b.txt"); f.write(f.repo, "b.txt/c", "precious") },
		"(d/e); move": func(f *fixture, path string) {
			f.commit(path, "d/e", "e")
			f.ignore("/d")
			f.write(f.repo, "d", "precious")
		},
		"hook says no": func(f *fixture, _ string) {
			f.script(f.repo, ".git/hooks/pre-merge-commit", "echo hook says no; exit 1")
		},
		"failed to sign": func(f *fixture, _ string) {
			f.git(f.repo, "config", "commit.gpgSign", "true")
			f.git(f.repo, "config", "gpg.program", "false")
		},
		"does not have a GPG signature": func(f *fixture, _ string) { f.git(f.repo, "config", "merge.verifySignatures", "true") },
		"no email was given": func(f *fixture, _ string) {
			f.git(f.repo, "config", "user.useConfigOnly", "true")
			f.caller.Env = f.caller.Env.Without("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL")
		},
		"other is in the middle of a turn": func(f *fixture, _ string) { f.living(Resident{"other", f.repo, true}) },
	} {
		t.Run(want, func(t *testing.T) {
			f := setUp(t)
			path := f.add("x")
			f.commit(path, "b.txt", "b")
			prepare(f, path)
			f.notMerged(path, "", want)
		})
	}
}

func TestExistingBranchGetsItsTargetFromItsFirstMerge(t *testing.T) {
	f := setUp(t)
	f.git(f.repo, "branch", "old")
	path := f.add("old")
	f.commit(path, "b.txt", "b")
	f.equal(f.list()[1].MergeTarget, "")
	f.kept(path, false, "commits on old")
	f.caller.Dir = path
	f.notMerged(".", "", "no merge target")
	f.notMerged(".", "old", "itself")
	f.caller.Dir = f.repo
	f.equal(f.merged("old", "").Into, "main")
	f.equal(f.list()[1].MergeTarget, "main")
	f.equal(f.removed("old", false).BranchDeleted, false)
}

func TestStackedWorktreeInheritsTheTargetOfTheOneBelow(t *testing.T) {
	f := setUp(t)
	f.commit(f.add("lower"), "b.txt", "b")
	f.commit(f.added(AddRequest{Branch: "upper", Base: "lower"}).Path, "c.txt", "c")
	f.merged("lower", "")
	f.removed("lower", false)
	f.equal(f.merged("upper", "").Into, "main")
}

func TestMergeWithoutAnIdentity(t *testing.T) {
	f := setUp(t)
	f.caller.Env = f.caller.Env.With("GIT_AUTHOR_NAME=", "GIT_COMMITTER_NAME=") // or git might find one in the system
	f.commit(f.add("x"), "b.txt", "b")
	f.equal(f.git(f.repo, "log", "-1", "--format=%an %cn", f.merged("x", "").Commit), "bedsit bedsit")
}

func TestRepositoryWithItsGitDirectoryElsewhere(t *testing.T) {
	f := setUp(t)
	f.git(f.repo, "init", "--separate-git-dir", filepath.Join(gittest.Dir(t), "store"))
	path := f.add("x")
	f.equal(f.list()[0].Path, f.repo)
	f.commit(path, "b.txt", "b")
	f.caller.Dir = path
	f.merged("", "")
	f.holds(f.repo, "b.txt", "b")
	f.removed(path, false)
}

func TestBareRepositoryWithWorktrees(t *testing.T) {
	f := setUp(t)
	top := gittest.Dir(t)
	f.git(top, "clone", "--bare", f.repo, ".bare")
	f.git(top, "--git-dir=.bare", "worktree", "add", "main", "main")
	f.git(top, "--git-dir=.bare", "worktree", "add", "-b", "release", "release")
	f.repo, f.caller.Dir = filepath.Join(top, "main"), filepath.Join(top, "main")
	path := f.add("x")
	f.commit(path, "b.txt", "b")
	f.kept(path, false, "not merged into main")
	f.merged("x", "release")
	f.holds(top, "release/b.txt", "b")
	f.equal(f.removed("x", false).BranchDeleted, true)
	f.equal(len(f.list()), 2)
}

func TestHookEnvironmentDoesNotRedirectAChange(t *testing.T) {
	f := setUp(t)
	other := gittest.Repo(t)
	f.caller.Env = f.caller.Env.With("GIT_DIR="+other+"/.git", "GIT_INDEX_FILE="+other+"/.git/index")
	f.commit(f.add("x"), "b.txt", "b")
	f.merged("x", "")
	f.holds(f.repo, "b.txt", "b")
	f.equal(f.git(other, "status", "--porcelain")+f.git(other, "branch"), "* main")
}
