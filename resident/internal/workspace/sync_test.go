package workspace

import (
	"os"
	"strings"
	"testing"
	"time"
)

// newLock commits a lock file in the main checkout, and installs there if told to.
func (f *fixture) newLock(version string, install bool) {
	f.commit(f.repo, "package-lock.json", version)
	if install {
		f.write(f.repo, "node_modules/dep/index.js", "dep "+version)
		f.write(f.repo, "node_modules/.package-lock.json", version)
	}
}

func (f *fixture) syncNote(name string) string {
	f.Helper()
	synced, err := f.m.sync(f.Context(), f.caller, name, "", "")
	f.ok(err)
	f.equal(strings.HasSuffix(syncedText(synced), synced.Note), true)
	return synced.Note
}

func TestSyncRenewsDependenciesThatNobodyHasTouched(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	path := f.add("x")
	f.commit(f.repo, "other.txt", "")
	f.equal(f.syncNote("x"), "")

	f.newLock("2", false)
	f.equal(f.syncNote("x"), "package-lock.json changed, so the dependencies are out of date. Run this in "+path+": npm ci")
	f.holds(path, "node_modules/dep/index.js", "dep 1")

	for _, version := range []string{"3", "4"} {
		f.newLock(version, true)
		f.lacks([]string{f.syncNote("x")}, "copied afresh from "+f.repo)
		f.holds(path, "node_modules/dep/index.js", "dep "+version)
		f.holds(path, "packages/own/node_modules/inner/index.js", "inner")
	}
	f.equal(f.git(path, "status", "--porcelain"), "")
	f.equal(f.removed("x", false).TrashedCount, 0)
}

func TestSyncLeavesDependenciesThatWereTouched(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	edited, extended, conflicting := f.add("edited"), f.add("extended"), f.add("conflicting")
	f.commit(conflicting, "package-lock.json", "mine")
	f.newLock("2", true)
	f.write(edited, "node_modules/dep/index.js", "fix 1")
	longAgo := time.Now().Add(-time.Hour)
	f.ok(os.Chtimes(edited+"/node_modules/dep/index.js", longAgo, longAgo))
	f.write(extended, "packages/own/node_modules/inner/mine.js", "mine")

	for _, path := range []string{edited, extended, conflicting} {
		f.lacks([]string{f.syncNote(path)}, "Run this in "+path+": npm ci")
	}
	f.holds(edited, "node_modules/dep/index.js", "fix 1")
	f.holds(extended, "node_modules/dep/index.js", "dep 1")
	f.holds(extended, "packages/own/node_modules/inner/mine.js", "mine")
}

func TestSyncBringsTheDependenciesOfANewProject(t *testing.T) {
	f := setUp(t)
	path := f.add("x")
	f.nodeProject()
	f.commit(f.repo, "api/uv.lock", "1")
	f.commit(f.repo, "go.sum", "1") // Go fetches what it needs by itself
	f.write(f.repo, "node_modules/.package-lock.json", "1")
	note := f.syncNote("x")
	f.lacks([]string{note, note}, "copied afresh", ": (cd ./api && uv sync --frozen)")
	f.equal(strings.Contains(note, "go.sum"), false)
	f.holds(path, "node_modules/dep/index.js", "dep 1")
}

func TestSyncIsRefusedOnlyForAFileThatItWouldWrite(t *testing.T) {
	f := setUp(t)
	path := f.add("x")
	f.ignore("a.txt")
	f.git(path, "rm", "--quiet", "--cached", "a.txt")
	f.git(path, "commit", "--quiet", "--message", "Stop tracking it")
	f.write(path, "a.txt", "precious")
	f.commit(f.repo, "b.txt", "b")
	f.syncNote("x")
	f.holds(path, "b.txt", "b")

	f.write(f.repo, "a.txt", "changed")
	f.git(f.repo, "commit", "--quiet", "--all", "--message", "Change it")
	_, err := f.m.sync(t.Context(), f.caller, "x", "", "")
	f.refused(err, "would overwrite", "(a.txt)")
	f.holds(path, "a.txt", "precious")
}
