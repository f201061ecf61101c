package workspace

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// nodeProject gives the repository a workspace with installed packages.
func (f *fixture) nodeProject() {
	f.write(f.repo, "package.json", `{"dependencies": {"dep": "1"}}`)
	f.write(f.repo, "packages/own/package.json", `{}`)
	f.write(f.repo, ".gitignore", "node_modules\n")
	f.write(f.repo, "package-lock.json", "1")
	f.git(f.repo, "add", ".")
	f.git(f.repo, "commit", "--message", "Start")
	f.write(f.repo, "node_modules/dep/index.js", "dep 1")
	f.write(f.repo, "packages/own/node_modules/inner/index.js", "inner")
}

func (f *fixture) link(dir, name, target string) {
	f.ok(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	f.ok(os.Symlink(target, filepath.Join(dir, name)))
}

func (f *fixture) leadsTo(dir, name, want string) {
	f.Helper()
	got, err := filepath.EvalSymlinks(filepath.Join(dir, name))
	f.ok(err)
	f.equal(got, want)
}

// lacks checks that there is one sentence for each of the words, and no other.
func (f *fixture) lacks(missing []string, words ...string) {
	f.Helper()
	if len(missing) != len(words) {
		f.Fatalf("got %q, want a sentence for each of %q", missing, words)
	}
	for i, word := range words {
		if !strings.Contains(missing[i], word) {
			f.Fatalf("%q is not in: %s", word, missing[i])
		}
	}
}

func (f *fixture) shell(dir, command string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "sh", "-c", command)
	cmd.Dir, cmd.Env = dir, f.caller.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestCopiedDependenciesNeverLeadToTheSource(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	store, alias := gittest.Dir(t), filepath.Join(gittest.Dir(t), "alias")
	f.link("/", alias, f.repo)
	f.link(f.repo, "node_modules/relative", "../packages/own")
	f.link(f.repo, "node_modules/absolute", f.repo+"/packages/own")
	f.link(f.repo, "node_modules/aliased", alias+"/packages/own")
	f.link(f.repo, "node_modules/roundabout", "../../"+filepath.Base(f.repo)+"/packages/own")
	f.link(f.repo, "node_modules/stored", "../../"+filepath.Base(store))
	f.script(f.repo, "node_modules/.bin/tool", fmt.Sprintf("echo %[1]s/node_modules:%[1]s2/x:/y%[1]s", f.repo))
	f.write(f.repo, "node_modules/.cache/built", f.repo)

	added := f.added(AddRequest{Branch: "x"})
	path := added.Path
	f.lacks(added.Missing)
	f.equal(strings.Join(added.Dependencies, " "), "node_modules/ packages/own/node_modules/")
	for _, name := range []string{"relative", "absolute", "aliased", "roundabout"} {
		f.leadsTo(path, "node_modules/"+name, path+"/packages/own")
	}
	f.leadsTo(path, "node_modules/stored", store)
	f.equal(f.shell(path, "sh node_modules/.bin/tool"), fmt.Sprintf("%s/node_modules:%[2]s2/x:/y%[2]s", path, f.repo))
	f.equal(exists(path+"/node_modules/.cache"), false)
	f.write(path, "node_modules/dep/index.js", "patched")
	f.holds(f.repo, "node_modules/dep/index.js", "dep 1")
	f.equal(f.git(path, "status", "--porcelain"), "")
}

func TestLinkedDependenciesAreCopiedToo(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	byHand := filepath.Join(gittest.Dir(t), "hand")
	f.git(f.repo, "worktree", "add", byHand)
	f.link(f.repo, "node_modules/own", "../packages/own")
	f.link(byHand, "node_modules", f.repo+"/node_modules")
	f.caller.Dir = byHand
	path := f.add("x")
	f.leadsTo(path, "node_modules/dep", path+"/node_modules/dep")
	f.leadsTo(path, "node_modules/own", path+"/packages/own")
}

func TestRemovalDeletesOnlyUnchangedCopies(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	f.write(f.repo, "node_modules/other/index.js", "other")
	f.write(f.repo, "node_modules/dep/.env", "listed")
	path := f.add("unused")
	preview, err := f.m.remove(t.Context(), f.caller, path, false, true)
	f.ok(err)
	f.equal(preview.TrashedCount, 0)
	f.trashed(f.removed(path, false), "")

	f.commit(f.repo, includeFile, ".env\n") // which makes the folder before the dependencies come
	path = f.add("patched")
	file := filepath.Join(path, "node_modules/dep/index.js")
	was, err := os.Stat(file)
	f.ok(err)
	f.shell(path, "sleep 0.05; printf 'dep 2' >"+file) // the size stays, and so will the time
	f.ok(os.Chtimes(file, was.ModTime(), was.ModTime()))
	f.write(path, "node_modules/mine/notes", "work")
	kept := f.trashed(f.removed(path, false), "node_modules/dep/index.js node_modules/mine/")
	f.holds(kept, "node_modules/dep/index.js", "dep 2")
	f.holds(kept, "node_modules/mine/notes", "work")
}

func TestRemovalKeepsACopyWhoseOriginalIsGone(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	f.ignore("data\n")
	f.commit(f.repo, settings.ProjectFile, "[worktree]\ncopy = ['data']")
	f.write(f.repo, "data", "precious")
	f.script(f.repo, "node_modules/.bin/tool", "echo "+f.repo+"/node_modules")
	f.link(f.repo, "node_modules/own", f.repo+"/packages/own")
	time.Sleep(2100 * time.Millisecond) // only originals this old are trusted without being read
	path, untouched, reinstalled := f.add("x"), f.add("untouched"), f.add("reinstalled")
	f.caller.Dir = untouched
	stacked := f.add("stacked")
	f.caller.Dir = f.repo

	// The main checkout still has what the removed source had.
	f.trashed(f.removed(untouched, false), "")
	f.trashed(f.removed(stacked, false), "")
	f.shell(f.repo, "cp -RP node_modules again && rm -r node_modules && mv again node_modules")
	f.trashed(f.removed(reinstalled, false), "")

	f.write(f.repo, "node_modules/dep/index.js", "dep 2")
	f.ok(os.Remove(f.repo + "/data"))
	kept := f.trashed(f.removed(path, false), "data node_modules/")
	f.holds(kept, "data", "precious")
	f.holds(kept, "node_modules/dep/index.js", "dep 1")
	f.equal(exists(kept+"/node_modules/.bin"), false)
}

func TestDependenciesNeedTheSameLockFile(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	f.write(f.repo, "package-lock.json", "2")
	added := f.added(AddRequest{Branch: "x"})
	f.equal(len(added.Dependencies), 0)
	f.lacks(added.Missing, `setup = "npm ci"`, "uncommitted changes in "+f.repo+": package-lock.json")
	f.equal(strings.Contains(prepare.Briefing(added.Path+"/packages/own"), `setup = "npm ci"`), true)

	added = f.added(AddRequest{Branch: "carried", Carry: true})
	f.lacks(added.Missing)
	f.holds(added.Path, "node_modules/dep/index.js", "dep 1")

	later := time.Now().Add(time.Hour)
	f.ok(os.Chtimes(f.repo+"/package-lock.json", later, later))
	f.lacks(f.added(AddRequest{Branch: "merged"}).Missing, "may be out of date")
}

func TestAddGivesTheLineForWhatItCannotCopy(t *testing.T) {
	f := setUp(t)
	beside := gittest.Dir(t)
	f.commit(f.repo, "web app/package.json", `{"devDependencies": {"dep": "1"}}`)
	f.commit(f.repo, "web app/pnpm-lock.yaml", "1")
	f.commit(f.repo, "testdata/package.json", `{"dependencies": {"dep": "1"}}`)
	f.commit(f.repo, "api/uv.lock", "1")
	f.commit(f.repo, "go.mod", "replace lib => ../"+filepath.Base(beside)+"\n")
	f.ignore(".env\n*.log\n")
	f.write(f.repo, ".env", "secret")
	f.write(f.repo, "run.log", "noise")
	f.lacks(f.added(AddRequest{Branch: "x"}).Missing,
		`setup = "(cd ./api && uv sync --frozen) && (cd './web app' && pnpm install --frozen-lockfile)"`,
		"ln -sfn "+beside, `: .env. If the tests need one, list it under [worktree] in .bedsit.toml, as in: copy = [".env"]`)
}

func TestTrackedLinksToIgnoredFilesHold(t *testing.T) {
	f := setUp(t)
	f.link(f.repo, "app/config", "../local/config")
	f.git(f.repo, "add", ".")
	f.commit(f.repo, ".gitignore", "local\n")
	f.write(f.repo, "local/config", "mine")
	path := f.add("x")
	f.leadsTo(path, "app/config", path+"/local/config")
	f.trashed(f.removed(path, false), "")
}

func TestCopySetting(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	f.ignore(".env*\nbuild\n" + settings.ProjectFile)
	for _, name := range []string{".env", "packages/own/.env.local", "build/gen/a", "build/big/b", "notes/n", "loose.txt"} {
		f.write(f.repo, name, name)
	}
	for i, c := range []struct{ list, want string }{
		{`[".env*", "build/gen", "notes", "loose.txt"]`, ".env build/gen/ node_modules/ notes/ packages/own/.env.local packages/own/node_modules/"},
		{`["!packages/*/node_modules"]`, "node_modules/"},
		{`[]`, ""},
	} {
		f.write(f.repo, settings.ProjectFile, "[worktree]\ncopy = "+c.list)
		added := f.added(AddRequest{Branch: fmt.Sprint("x", i)})
		f.equal(strings.Join(added.Dependencies, " "), c.want)
		f.equal(f.git(added.Path, "status", "--porcelain"), "")
		f.trashed(f.removed(added.Path, false), "")
	}
	f.write(f.repo, settings.ProjectFile, "[worktree]\ncopy = ['../x']")
	f.equal(strings.Contains(f.added(AddRequest{Branch: "bad"}).Missing[0], `worktree.copy: "../x"`), true)
}

func TestSetupNeedsTheAllowance(t *testing.T) {
	f := setUp(t)
	f.commit(f.repo, settings.ProjectFile, "[worktree]\nsetup = 'echo $BEDSIT_PORT >port; echo so sorry; test ! -e fail'")
	for i, allow := range []func(context.Context, string, string) error{nil, func(context.Context, string, string) error { return errors.New("denied") }} {
		f.caller.AllowSetup = allow
		added := f.added(AddRequest{Branch: fmt.Sprint("refused", i)})
		f.lacks(added.Missing, "was not run")
		f.equal(exists(added.Path+"/port"), false)
	}
	f.caller.AllowSetup = func(ctx context.Context, project, _ string) error {
		f.equal(project, f.repo)
		_, err := f.m.prune(ctx, f.caller, false, true) // the repository is not locked while the person is asked
		return err
	}
	added := f.added(AddRequest{Branch: "allowed"})
	f.lacks(added.Missing)
	f.holds(added.Path, "port", fmt.Sprintln(added.Port))

	// An agent's own copy of the settings does not count.
	f.commit(added.Path, settings.ProjectFile, "[worktree]\nsetup = 'touch mine'")
	f.commit(added.Path, "fail", "")
	f.caller.Dir = added.Path
	added = f.added(AddRequest{Branch: "failing"})
	f.lacks(added.Missing, "exit status 1\nso sorry")
	f.equal(exists(added.Path+"/mine"), false)
}

func TestEachWorktreeHasFreePorts(t *testing.T) {
	f := setUp(t)
	first := f.added(AddRequest{Branch: "x"})
	f.equal(prepare.WithPort(f.caller.Env.With("BEDSIT_PORT=1"), first.Path+"/sub").Get("BEDSIT_PORT"), fmt.Sprint(first.Port))
	f.equal(prepare.WithPort(f.caller.Env, f.repo).Get("BEDSIT_PORT"), "")
	f.equal(f.added(AddRequest{Branch: "y"}).Port != first.Port, true)
	f.removed("x", false)
	// The same worktree would get the same block again. If the port is taken already, that will do as well.
	if server, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first.Port+3)); err == nil {
		defer server.Close()
	}
	f.equal(f.added(AddRequest{Branch: "x"}).Port != first.Port, true)
}

func TestMakeReadyFollowsTheLockFile(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	f.ignore(".env\n")
	f.commit(f.repo, includeFile, ".env\n")
	f.write(f.repo, ".env", "old")
	worker := f.add("worker")
	changed := f.commit(worker, "package-lock.json", "2")
	f.write(worker, "node_modules/dep/index.js", "dep 2")

	r, err := f.m.open(t.Context(), f.caller, f.repo+"/.git")
	f.ok(err)
	path := filepath.Join(r.folder, ".trial")
	f.ok(r.checkOut(t.Context(), f.repo, path, "--detach", "main"))
	r.leave()
	f.lacks(r.makeReady(t.Context(), path, f.repo, worker))
	f.holds(path, "node_modules/dep/index.js", "dep 1")

	f.write(path, "node_modules/cached", "kept")
	f.write(f.repo, ".env", "new")
	f.lacks(r.makeReady(t.Context(), path, f.repo, worker))
	f.holds(path, "node_modules/cached", "kept")
	f.holds(path, ".env", "new")

	f.git(path, "reset", "--hard", changed)
	f.lacks(r.makeReady(t.Context(), path, f.repo, worker))
	f.holds(path, "node_modules/dep/index.js", "dep 2")
	f.equal(exists(path+"/node_modules/cached"), false)

	f.lacks(r.makeReady(t.Context(), path, f.repo), "package-lock.json differs")
	f.equal(exists(path+"/node_modules"), false)
}
