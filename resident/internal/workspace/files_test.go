package workspace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// trashed checks what a removal lists, and returns the folder in the trash that has it.
func (f *fixture) trashed(removed frame.WorktreeRemoved, want string) string {
	f.Helper()
	f.equal(strings.Join(removed.Trashed, " "), want)
	f.equal(removed.TrashID == "", want == "")
	list, err := f.m.Trash.List()
	f.ok(err)
	for _, entry := range list.Entries {
		if entry.ID == removed.TrashID {
			return entry.Path
		}
	}
	return ""
}

// Each case leaves the text "work" in a file that git's status does not report.
func TestWhatExistsNowhereElseGoesToTheTrash(t *testing.T) {
	for name, c := range map[string]struct {
		prepare      func(f *fixture, path string)
		listed, file string
	}{
		"ignored":            {nil, "dist/", "dist/app.js"},
		"named like a cache": {nil, "node_modules/", "node_modules/dep/index.js"},
		"odd name":           {nil, "-\n*.log", "-\n*.log"},
		"tagged as a cache": {func(f *fixture, path string) {
			f.write(path, "dist/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
		}, "dist/", "dist/notes"},
		"repository in a tracked folder": {func(f *fixture, path string) {
			f.commit(path, "docs/page", "text")
			f.merged("x", "")
			f.git(path, "init", "docs")
		}, "docs/.git/", "docs/.git/notes"},
		"edited copy": {func(f *fixture, _ string) { f.write(f.repo, "a.log", "WORK") }, "a.log", "a.log"},
		"copy whose original is a link to it": {func(f *fixture, path string) {
			f.ok(os.Symlink(filepath.Join(path, "a.log"), filepath.Join(f.repo, "a.log")))
		}, "a.log", "a.log"},
		"copy whose original's folder is a link to its own": {func(f *fixture, path string) {
			f.ok(os.Symlink(filepath.Join(path, "logs"), filepath.Join(f.repo, "logs")))
		}, "logs/", "logs/a.log"},
		"declared disposable by the worktree alone": {func(f *fixture, path string) {
			f.write(path, settings.ProjectFile, "worktree.disposable = ['dist']")
			f.git(path, "add", settings.ProjectFile)
			f.git(path, "commit", "--message", "Give up dist")
			f.git(path, "switch", "--detach")
			f.git(f.repo, "update-ref", "refs/heads/main", "x")
		}, "dist/", "dist/notes"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.ignore("dist\nnode_modules\n*.log\n")
			path := f.add("x")
			if c.prepare != nil {
				c.prepare(f, path)
			}
			f.write(path, c.file, "work")
			preview, err := f.m.remove(t.Context(), f.caller, path, false, true)
			f.ok(err)
			f.equal(strings.Join(preview.Trashed, " "), c.listed)
			kept := f.trashed(f.removed(path, false), c.listed)
			f.holds(kept, c.file, "work")
			f.equal(exists(filepath.Join(kept, "a.txt")), false)
		})
	}
}

func TestCopyGoesOnlyWhileTheSourceStillHasIt(t *testing.T) {
	f := setUp(t)
	f.ignore(".env\n")
	f.commit(f.repo, includeFile, ".env\n")
	f.write(f.repo, ".env", "first")
	early := f.add("early")
	f.write(f.repo, ".env", "later")
	f.trashed(f.removed(f.add("late"), false), "")
	f.holds(f.trashed(f.removed(early, false), ".env"), ".env", "first")
}

func TestTrackedFileGoesOnlyIfGitHasItsBytes(t *testing.T) {
	f := setUp(t)
	f.write(f.repo, ".git/info/attributes", "*.bat text eol=crlf\n*.dat text\n*.bin filter=lfs")
	f.git(f.repo, "config", "filter.lfs.clean", "cksum")
	f.ok(os.Symlink("nowhere", filepath.Join(f.repo, "link")))
	f.git(f.repo, "add", "link")
	f.commit(f.repo, "deep/run.bat", "converted\r\n")
	path := f.add("x")
	f.commit(path, "mangled.dat", "a\r\nb\n")
	f.commit(path, "stored.bin", "stored")
	f.commit(path, "pruned.bin", "pruned")
	id := fmt.Sprintf("%x", sha256.Sum256([]byte("stored")))
	f.write(f.repo, filepath.Join(".git/lfs/objects", id[:2], id[2:4], id), "stored")
	f.git(f.repo, "merge", "x")
	f.ok(os.MkdirAll(filepath.Join(path, "empty/folders"), 0o755))
	f.ok(os.Chmod(filepath.Join(path, "deep"), 0o500))
	kept := f.trashed(f.removed(path, false), "mangled.dat pruned.bin")
	f.holds(kept, "mangled.dat", "a\r\nb\n")
}

func TestFileWrittenAfterTheLastCheckGoesToTheTrash(t *testing.T) {
	f := setUp(t)
	path := f.add("x")
	f.before("branch --quiet -D", "echo late >"+record{path: path}.aside()+"/a.txt")
	f.holds(f.trashed(f.removed(path, false), "a.txt"), "a.txt", "late\n")
}

func TestForceKeepsWhatNoCommitCanHold(t *testing.T) {
	f := setUp(t)
	f.commit(f.repo, "src/b.txt", "b")
	path := f.add("x")
	f.git(path, "init", "inner")
	f.write(path, "inner/n", "work")
	f.write(path, "sealed/n", "work")
	f.write(path, "unreadable", "work")
	f.ok(syscall.Mkfifo(filepath.Join(path, "pipe"), 0o600))
	f.ok(os.RemoveAll(filepath.Join(path, "src")))
	f.ok(os.Symlink(filepath.Join(f.repo, "src"), filepath.Join(path, "src")))
	for _, name := range []string{"sealed", "unreadable"} {
		f.ok(os.Chmod(filepath.Join(path, name), 0))
	}
	f.kept(path, false, "the repository inner/")
	kept := f.trashed(f.removed(path, true), "inner/ pipe sealed/ src unreadable")
	f.holds(f.repo, "src/b.txt", "b")
	for _, name := range []string{"sealed", "unreadable"} {
		f.ok(os.Chmod(filepath.Join(kept, name), 0o700))
	}
	for _, name := range []string{"inner/n", "sealed/n", "unreadable"} {
		f.holds(kept, name, "work")
	}
}

func TestDisposableFolders(t *testing.T) {
	f := setUp(t)
	f.ignore("node_modules\nout\n*.log\n")
	f.write(f.repo, settings.ProjectFile, "worktree.disposable = ['node_modules', '.venv', 'out/cache', 'src', '*.log', 'out/link/sub']")
	f.commit(f.repo, "src/b.txt", "b")
	path, outside := f.add("x"), gittest.Dir(t)
	for _, name := range []string{"node_modules/p/i.js", "src/node_modules/q/i.js", "out/cache/c", "out/result", "src/a.log"} {
		f.write(path, name, "text")
	}
	f.write(path, ".venv/.gitignore", "*")
	f.write(path, ".venv/lib/m.py", "text")
	f.write(outside, "sub/n", "outside")
	f.git(path, "init", "node_modules/linked")
	f.ok(os.Symlink(outside, filepath.Join(path, "node_modules/p/link")))
	f.ok(os.Symlink(outside, filepath.Join(path, "out/link")))
	f.ok(os.Chmod(filepath.Join(path, "node_modules/p"), 0o500))
	f.trashed(f.removed(path, false), "node_modules/linked/ out/link out/result src/a.log")
	f.holds(outside, "sub/n", "outside")

	f.write(f.repo, settings.ProjectFile, "worktree.disposable = ['node_modules', '..']")
	path = f.add("y")
	f.write(path, "node_modules/i.js", "text")
	removed := f.removed(path, false)
	f.trashed(removed, "node_modules/")
	f.equal(strings.Contains(removed.Note, `".." names no folder`), true)
}

func TestSubmodulesGoToTheTrashWithTheirRepositories(t *testing.T) {
	f := setUp(t)
	submodule := func(dir string, args ...string) {
		f.git(dir, append([]string{"-c", "protocol.file.allow=always", "submodule"}, args...)...)
	}
	origin := gittest.Repo(t)
	submodule(origin, "add", gittest.Repo(t), "inner")
	f.git(origin, "commit", "--message", "Add inner")
	submodule(f.repo, "add", origin, "lib")
	submodule(f.repo, "update", "--init", "--recursive")
	f.git(f.repo, "commit", "--message", "Add lib")
	initialised := func(branch string) (path, lib string) {
		path = f.add(branch)
		submodule(path, "update", "--init", "--recursive")
		return path, filepath.Join(path, "lib")
	}

	path := f.add("unused")
	f.holds(path, "lib/inner/a.txt", "one\n")
	f.equal(f.git(filepath.Join(path, "lib"), "remote", "get-url", "origin"), origin)
	f.equal(f.git(f.repo, "config", "submodule.lib.url"), origin)
	f.equal(f.git(path, "status", "--porcelain"), "")
	f.trashed(f.removed(path, false), "")

	path = f.add("emptied")
	f.ok(os.RemoveAll(filepath.Join(path, "lib")))
	f.ok(os.RemoveAll(filepath.Join(f.repo, ".git/worktrees/emptied/modules")))
	f.write(path, "lib/stray", "work")
	f.kept(path, false, "uninitialised submodule lib")
	f.ok(os.Remove(filepath.Join(path, "lib/stray")))
	f.trashed(f.removed(path, false), "")

	path, lib := initialised("tagged")
	f.git(lib, "tag", "v1", f.commit(lib, "n", "work"))
	submodule(path, "update")
	kept := f.trashed(f.removed(path, false), "lib/")
	f.equal(f.git(filepath.Join(kept, "lib"), "show", "v1:n"), "work")
	f.equal(f.git(filepath.Join(kept, "lib"), "status", "--porcelain"), "")

	path, lib = initialised("stashed")
	f.git(path, "config", "submodule.lib.ignore", "all")
	f.write(lib, "inner/a.txt", "work")
	f.kept(path, false, "changes in the submodule inner (a.txt)")
	f.git(filepath.Join(lib, "inner"), "stash")
	f.kept(path, false, "unpushed commits in the submodule lib/modules/inner")
	kept = f.trashed(f.removed(path, true), "lib/")
	f.equal(f.git(filepath.Join(kept, "lib/inner"), "show", "stash:a.txt"), "work")

	path, lib = initialised("deleted")
	commit := f.commit(lib, "n", "work")
	f.ok(os.RemoveAll(path))
	kept = f.trashed(f.removed(path, true), spareModules+"/")
	f.equal(f.git(filepath.Join(kept, spareModules, "lib"), "show", commit+":n"), "work")
}

func TestFailedAddKeepsWhatWasWrittenThere(t *testing.T) {
	f := setUp(t)
	f.before("reset --quiet --hard", "echo work >made; exit 1")
	f.notAdded(AddRequest{Branch: "x"}, "is in the trash as")
	list, err := f.m.Trash.List()
	f.ok(err)
	f.equal(strings.Join(list.Entries[0].Files, " "), "made")
}

func TestRemovalWaitsForATrashThatCannotBeWritten(t *testing.T) {
	f := setUp(t)
	f.ignore("dist\n")
	path, home := f.add("x"), filepath.Dir(f.m.root)
	f.write(path, "dist/n", "work")
	f.write(home, "trash", "")
	_, err := f.m.remove(t.Context(), f.caller, path, false, false)
	f.refused(err, "Nothing is lost")
	f.holds(record{path: path}.aside(), "dist/n", "work")

	f.ok(os.Remove(filepath.Join(home, "trash")))
	f.m.Recover(t.Context())
	list, err := f.m.Trash.List()
	f.ok(err)
	f.holds(list.Entries[0].Path, "dist/n", "work")
	f.equal(len(f.list()), 1)
}

func TestProcessInsideStopsAnUnforcedRemoval(t *testing.T) {
	f := setUp(t)
	path, own := f.add("x"), f.add("own")
	start := func(dir string) int {
		sleeper := exec.Command("sleep", "600")
		sleeper.Dir = dir
		f.ok(sleeper.Start())
		t.Cleanup(func() { _, _ = sleeper.Process.Kill(), sleeper.Wait() })
		return sleeper.Process.Pid
	}
	f.caller.PIDs = []int{start(own)}
	f.kept(path, false, fmt.Sprintf("sleep (pid %d)", start(path)))
	f.removed(path, true)
	f.removed(own, false)
}
