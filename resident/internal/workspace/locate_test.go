package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

func TestBareRoot(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	root := gittest.Dir(t)
	f.git(root, "clone", "--bare", f.repo, ".bare")
	f.write(root, ".git", "gitdir: ./.bare\n")
	f.repo, f.caller.Dir = root, root
	f.lacks(f.added(AddRequest{Branch: "first", Carry: true}).Missing, "npm ci")
	f.git(root, "worktree", "add", "main", "main")
	f.write(root, "main/node_modules/dep/index.js", "dep 1")
	for i, dir := range []string{root, root + "/.bare"} {
		f.caller.Dir = dir
		added := f.added(AddRequest{Branch: "x"})
		f.equal(added.MergeTarget, "main")
		f.holds(added.Path, "node_modules/dep/index.js", "dep 1")
		f.equal(len(f.list()), 3)
		f.commit(added.Path, "b.txt", fmt.Sprint(i))
		f.merged("x", "")
		f.holds(root, "main/b.txt", fmt.Sprint(i))
		f.trashed(f.removed("x", false), "")
	}
}

func TestMovedProject(t *testing.T) {
	for _, repaired := range []bool{false, true} {
		t.Run(fmt.Sprint("repaired by hand: ", repaired), func(t *testing.T) {
			f := setUp(t)
			f.git(f.repo, "-c", "protocol.file.allow=always", "submodule", "add", gittest.Repo(t), "lib")
			f.nodeProject()
			path := f.add("x")
			f.commit(path, "b.txt", "work")

			// A copy takes nothing over.
			twin := filepath.Join(gittest.Dir(t), "twin")
			f.shell("/", "cp -R "+f.repo+" "+twin)
			_, err := f.m.list(t.Context(), Caller{Env: f.caller.Env, Dir: twin}, false)
			f.ok(err)
			f.equal(f.git(path, "rev-parse", "--git-common-dir"), f.repo+"/.git")

			moved := filepath.Join(gittest.Dir(t), "deeper", "shop")
			f.ok(os.Mkdir(filepath.Dir(moved), 0o755))
			f.ok(os.Rename(f.repo, moved))
			f.repo, f.caller.Dir = moved, moved
			_, err = f.m.Call(t.Context(), Caller{Env: f.caller.Env, Dir: path}, frame.WorktreeArgs{Action: frame.WorktreeList})
			f.refused(err, "in its new folder")
			if repaired {
				f.git(moved, "worktree", "repair", path)
			}
			f.equal(f.merged(path, "").Into, "main")
			f.equal(f.git(path+"/lib", "status", "--porcelain"), "")
			f.equal(f.removed("x", false).BranchDeleted, true)
		})
	}
}
