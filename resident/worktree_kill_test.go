package resident_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// killingGit stands first on the caller's PATH. It lists each call and, at the
// chosen one, kills the sidecar and then runs $THEN before the real git.
// Recovery finds it too, but without the caller's variables it only passes through.
const killingGit = `#!/bin/sh
if [ -n "$CALLS" ]; then
	echo "$*" >>"$CALLS"
	if [ $(wc -l <"$CALLS") -eq "$KILL_AT" ]; then kill -9 "$SIDECAR"; eval "$THEN"; fi
fi
exec '%s' "$@"
`

// killedAt runs a worktree command whose sidecar dies at a git call, counted
// from 1, and starts another. It returns the calls. At 0 nothing is killed.
func (w *worktreeRig) killedAt(call int, then string, args ...string) []string {
	w.T.Helper()
	program, err := exec.LookPath("git")
	bin := w.T.TempDir()
	rig.Must(w.T, err)
	// Through a shell, so that no process that another test forks holds the script open for writing.
	rig.Must(w.T, exec.Command("sh", "-c", `printf %s "$1" >"$2" && chmod +x "$2"`, "sh", fmt.Sprintf(killingGit, program), filepath.Join(bin, "git")).Run())
	env := w.Env
	w.Env = append(slices.Clip(env), "PATH="+bin+":"+os.Getenv("PATH"), "CALLS="+filepath.Join(bin, "calls"),
		fmt.Sprint("KILL_AT=", call), fmt.Sprint("SIDECAR=", w.SidecarPID()), "THEN="+then)
	ran := w.Run(append([]string{"worktree"}, args...)...)
	if w.Env = env; ran.Code != min(call, 1) {
		w.T.Fatalf("exited %d: %s", ran.Code, ran.Stderr)
	}
	calls := strings.Split(strings.TrimSpace(w.read(bin, "calls")), "\n")
	if call > 0 {
		w.Crash()
	}
	return calls
}

// recovered waits for the recovery that the sidecar starts by itself, and returns the linked worktrees.
func (w *worktreeRig) recovered() []frame.Worktree {
	w.T.Helper()
	var list []frame.Worktree
	w.Eventually("every change is recovered", func() bool {
		list = w.list()
		return !slices.ContainsFunc(list, func(w frame.Worktree) bool { return w.State != "ready" })
	})
	folders, _ := filepath.Glob(filepath.Join(w.Place.Home, "worktrees", "*", "*", "a.txt"))
	entries, _ := filepath.Glob(filepath.Join(w.Dir, ".git", "worktrees", "*"))
	if len(folders) != len(list)-1 || len(entries) != len(folders) {
		w.T.Fatalf("listed %v, but the disk has %v and git %v", list, folders, entries)
	}
	return list[1:]
}

// killAtEachStep kills the sidecar at each git call from the command's first
// change on, with that git outliving it, and also just before each change.
// The function check says whether the command was finished or rolled back; both must be seen.
func killAtEachStep(t *testing.T, prepare func(*worktreeRig), check func(*worktreeRig) (finished bool), args ...string) {
	t.Parallel()
	w := newWorktreeRig(t)
	prepare(w)
	calls := w.killedAt(0, "", args...)
	if !check(w) {
		t.Fatal("it did not finish undisturbed")
	}
	changes := func(call string) bool {
		return slices.ContainsFunc([]string{"branch --no-track", "branch --quiet", "worktree add", "reset --quiet", "update-ref", "read-tree -", "merge --"},
			func(words string) bool { return strings.Contains(call, words) })
	}
	outcomes := map[bool]int{}
	for i := slices.IndexFunc(calls, changes); i < len(calls); i++ {
		for how, then := range map[string]string{"during": ":", "before": "exit 1"} {
			if how == "before" && !changes(calls[i]) {
				continue
			}
			t.Run(fmt.Sprint(how, " call ", i+1), func(t *testing.T) {
				t.Log(calls[i])
				w := newWorktreeRig(t)
				prepare(w)
				w.killedAt(i+1, then, args...)
				outcomes[check(w)]++
			})
		}
	}
	t.Logf("%d finished, %d rolled back", outcomes[true], outcomes[false])
	if len(outcomes) != 2 {
		t.Error("one of the two outcomes was never reached")
	}
}

// scribble leaves a staged, an unstaged and an untracked change.
func (w *worktreeRig) scribble(dir string) {
	gittest.Write(w.T, dir, "a.txt", "staged")
	w.git(dir, "add", "a.txt")
	gittest.Write(w.T, dir, "a.txt", "edited")
	gittest.Write(w.T, dir, "new.txt", "new")
}

func (w *worktreeRig) hasScribbles(dir string) {
	w.T.Helper()
	w.same(w.git(dir, "status", "--porcelain"), "MM a.txt\n?? new.txt")
	w.same(w.git(dir, "show", ":a.txt")+w.read(dir, "a.txt")+w.read(dir, "new.txt"), "stagededitednew")
}

func TestKillAtEachStepOfAdd(t *testing.T) {
	killAtEachStep(t, func(w *worktreeRig) {
		gittest.Write(w.T, w.Dir, ".git/info/exclude", ".env\n.worktreeinclude")
		gittest.Write(w.T, w.Dir, ".worktreeinclude", ".env")
		gittest.Write(w.T, w.Dir, ".env", "secret")
		w.scribble(w.Dir)
	}, func(w *worktreeRig) bool {
		list := w.recovered()
		w.same(w.git(w.Dir, "for-each-ref", "refs/bedsit"), "")
		if len(list) == 0 {
			w.hasScribbles(w.Dir)
			w.same(w.git(w.Dir, "branch"), "* main")
			return false
		}
		w.hasScribbles(list[0].Path)
		w.same(w.read(list[0].Path, ".env"), "secret")
		w.same(w.git(w.Dir, "status", "--porcelain"), "")
		return true
	}, "add", "x", "--carry")
}

func branchWithWork(w *worktreeRig) {
	w.git(w.Dir, "branch", "x")
	gittest.Commit(w.T, w.add("x"), "b.txt", "work")
}

func TestKillAtEachStepOfMerge(t *testing.T) {
	onAStage := func(w *worktreeRig) {
		branchWithWork(w)
		w.git(w.Dir, "config", "merge.log", "true")
	}
	killAtEachStep(t, onAStage, func(w *worktreeRig) bool {
		target := w.recovered()[0].MergeTarget
		w.same(w.git(w.Dir, "status", "--porcelain"), "")
		if target == "" {
			w.same(w.git(w.Dir, "rev-list", "--count", "main"), "1")
			return false
		}
		w.same(w.git(w.Dir, "rev-list", "--count", "main")+w.read(w.Dir, "b.txt")+target, "3workmain")
		return true
	}, "merge", "x")
}

func TestKillAtEachStepOfRemove(t *testing.T) {
	killAtEachStep(t, func(w *worktreeRig) {
		path := w.add("x")
		gittest.Commit(w.T, path, "b.txt", "work")
		w.scribble(path)
		gittest.Write(w.T, w.Dir, ".git/info/exclude", ".env")
		gittest.Write(w.T, path, ".env", "secret")
	}, func(w *worktreeRig) bool {
		if list := w.recovered(); len(list) == 1 {
			w.same(w.read(list[0].Path, ".env"), "secret")
			w.hasScribbles(list[0].Path)
			w.same(w.git(w.Dir, "show", "x:b.txt"), "work")
			return false
		}
		w.same(w.git(w.Dir, "branch"), "* main")
		trashed, _ := filepath.Glob(filepath.Join(w.Place.Home, "trash", "*", "files"))
		w.same(len(trashed), 1)
		w.same(w.read(trashed[0], ".env"), "secret")
		ref := w.git(w.Dir, "for-each-ref", "--format=%(refname)", "refs/bedsit")
		w.same(w.git(w.Dir, "cat-file", "blob", ref+":a.txt")+w.git(w.Dir, "cat-file", "blob", ref+"^2:a.txt")+
			w.git(w.Dir, "cat-file", "blob", ref+":new.txt")+w.git(w.Dir, "cat-file", "blob", ref+"^:b.txt"), "editedstagednewwork")
		return true
	}, "rm", "x", "--force")
}

func TestKillWhileRemovingAWorktreeMadeByHand(t *testing.T) {
	t.Parallel()
	var path string
	prepare := func(w *worktreeRig) {
		path = filepath.Join(gittest.Dir(t), "x")
		w.git(w.Dir, "worktree", "add", path)
		w.scribble(path)
	}
	call := callWith(t, "update-ref", prepare, "rm", "x", "--force") + 1 // the folder has been moved aside
	w := newWorktreeRig(t)
	prepare(w)
	w.killedAt(call, ":", "rm", "x", "--force")
	w.Eventually("it is back", func() bool { return w.list()[1].State == "ready" })
	w.hasScribbles(path)
	w.same(w.list()[1].Managed, false)
}

// callWith returns the number of the first git call of a command that contains words.
func callWith(t *testing.T, words string, prepare func(*worktreeRig), args ...string) int {
	w := newWorktreeRig(t)
	prepare(w)
	return 1 + slices.IndexFunc(w.killedAt(0, "", args...), func(call string) bool { return strings.Contains(call, words) })
}

func TestRecoveryWaitsForAGitThatOutlivesTheKill(t *testing.T) {
	t.Parallel()
	call := callWith(t, "worktree add", func(*worktreeRig) {}, "add", "x")
	w := newWorktreeRig(t)
	gate := gittest.Dir(t)
	gittest.Write(t, gate, "closed", "")
	w.killedAt(call, "while [ -e "+gate+"/closed ]; do sleep 0.05; done", "add", "x")
	w.same(w.list()[1].State, "adding")
	w.same(w.git(w.Dir, "branch", "--list", "x"), "  x")
	rig.Must(t, os.Remove(filepath.Join(gate, "closed")))
	w.same(len(w.recovered()), 0)
	w.add("x")
}

func TestRecoveryKeepsAHalfAddedWorktreeThatSomebodyUsed(t *testing.T) {
	t.Parallel()
	call := callWith(t, "reset --quiet --hard", func(*worktreeRig) {}, "add", "x")
	w := newWorktreeRig(t)
	w.killedAt(call, `CALLS= git "$@"; echo work >found.txt; exit`, "add", "x")
	w.same(w.read(w.recovered()[0].Path, "found.txt"), "work\n")
}

func TestRecoveryOfAMergeThatStoppedHalfway(t *testing.T) {
	t.Parallel()
	call := callWith(t, "--ff-only", branchWithWork, "merge", "x")
	const halfway = `CALLS= git read-tree -m -u HEAD x; `
	for name, c := range map[string]struct{ then, left string }{
		"is rolled back":            {halfway + "exit", ""},
		"as bedsit 0.1.0 left it":   {`CALLS= git merge --no-ff --no-commit x; for tip; do :; done; echo $tip >.git/MERGE_HEAD; exit`, ""},
		"spares a person's edit":    {halfway + "echo mine >a.txt; exit", " M a.txt"},
		"spares a person's staging": {halfway + "echo mine >b.txt; CALLS= git add b.txt; exit", "A  b.txt"},
		"waits for the user's filters": {
			halfway + "mkdir -p .git/info; echo '*.txt filter=lfs' >.git/info/attributes; exit", "A  b.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorktreeRig(t)
			branchWithWork(w)
			w.killedAt(call, c.then, "merge", "x")
			w.Eventually("the sidecar has looked at it", func() bool { return strings.Contains(w.Log(), "recovering an interrupted change") })
			w.same(w.git(w.Dir, "status", "--porcelain"), c.left)
			if c.left == "" || strings.Contains(name, "filters") {
				w.OK("worktree", "merge", "x")
				w.same(w.git(w.Dir, "show", "main:b.txt"), "work")
			}
		})
	}
}
