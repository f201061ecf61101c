package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// addByHand makes a worktree with plain git, under a name that no ref could have.
func (f *fixture) addByHand(args ...string) string {
	path := filepath.Join(gittest.Dir(f), "by hand.lock")
	f.git(f.repo, append([]string{"worktree", "add", path}, args...)...)
	return path
}

func TestWorktreeMadeByHandIsMergedAndRemovedButKeepsItsBranch(t *testing.T) {
	f := setUp(t)
	path, release := f.addByHand("-b", "x"), f.addByHand("-b", "release")
	f.commit(path, "b.txt", "b")
	f.kept(path, false, "not merged into main")
	f.merged("x", "release")
	f.holds(release, "b.txt", "b")

	pruned, err := f.m.prune(t.Context(), f.caller, false, false)
	f.ok(err)
	f.equal(len(pruned.Removed)+len(pruned.Kept), 0)
	f.caller.Role = "agent"
	f.kept(path, false, "belongs to the operator")
	f.caller.Role, f.caller.Dir = "", path
	f.equal(f.removed(".", false).BranchDeleted, false)
}

func TestWorktreeMadeByHandHasTheSameGuards(t *testing.T) {
	f := setUp(t)
	f.kept(f.repo, true, "main checkout")
	path := f.addByHand("--detach")
	f.commit(path, "b.txt", "committed")
	f.write(path, "a.txt", "edited")
	f.kept(path, false, "edits (a.txt)", "detached commit")
	f.living(Resident{Role: "worker", Dir: path})
	f.kept(path, true, "live resident")
	f.living()

	trash := record{path: path}.aside()
	f.write(trash, "n", "somebody's")
	f.kept(path, true, "in the way")
	f.ok(os.RemoveAll(trash))

	// A removal that is taken back does not make it bedsit's.
	f.before("update-ref", "echo late >'"+path+"/late.txt'")
	f.kept(path, true, "changed while")
	f.equal(f.list()[1].Managed, false)

	removed, err := f.m.remove(t.Context(), f.caller, path, true, false)
	f.ok(err)
	f.equal(f.git(f.repo, "show", removed.RecoveryRef+":a.txt", removed.RecoveryRef+"^:b.txt"), "editedcommitted")
	f.equal(exists(path), false)
	f.equal(len(f.list()), 1)
}

func TestWorktreeMadeByHandGoesIfItAddedNothing(t *testing.T) {
	f := setUp(t)
	f.git(f.repo, "switch", "-c", "theirs")
	f.commit(f.repo, "b.txt", "b")
	f.git(f.repo, "switch", "main")
	f.removed(f.addByHand("theirs"), false)

	lost := f.addByHand("theirs")
	f.ok(os.RemoveAll(lost))
	f.equal(f.removed(lost, false).Branch, "theirs")
}

func TestAgentInAWorktreeBelowTheTargetDoesNotHoldUpAMerge(t *testing.T) {
	f := setUp(t)
	f.git(f.repo, "worktree", "add", ".worktrees/busy")
	f.living(Resident{Role: "worker", Dir: filepath.Join(f.repo, ".worktrees/busy"), Busy: true})
	f.commit(f.add("x"), "b.txt", "b")
	f.merged("x", "")
	f.holds(f.repo, "b.txt", "b")
}
