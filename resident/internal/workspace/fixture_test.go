package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// fixture is a manager on a real ledger, and a repository with one commit.
type fixture struct {
	*testing.T
	m      *Manager
	repo   string
	caller Caller
	alive  func() []Resident
}

func setUp(t *testing.T) *fixture {
	t.Parallel()
	home := gittest.Dir(t)
	l, err := ledger.Open(filepath.Join(home, "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	f := &fixture{T: t, repo: gittest.Repo(t)}
	f.living()
	f.m = New(socket.Place{Home: home}, l, Services{
		Trash: trash.At(home), Settings: new(settings.Cache),
		Residents:    func(*ledger.Tx) []Resident { return f.alive() },
		KeepTestsOut: func(string) ([]string, func()) { return nil, func() {} },
	}, zerolog.Nop())
	f.caller = Caller{Env: gittest.Env(), Dir: f.repo}
	return f
}

func (f *fixture) living(residents ...Resident) { f.alive = func() []Resident { return residents } }

func (f *fixture) git(dir string, args ...string) string {
	f.Helper()
	return gittest.Run(f, dir, args...)
}

func (f *fixture) write(dir, name, text string) { f.Helper(); gittest.Write(f, dir, name, text) }

func (f *fixture) commit(dir, name, text string) string {
	f.Helper()
	return gittest.Commit(f, dir, name, text)
}

func (f *fixture) ignore(patterns string) { f.write(f.repo, ".git/info/exclude", patterns) }

func (f *fixture) script(dir, name, body string) {
	f.write(dir, name, "#!/bin/sh\n"+body+"\n")
	f.ok(os.Chmod(filepath.Join(dir, name), 0o755))
}

// before runs a shell command whenever bedsit is about to run a git whose arguments contain words.
func (f *fixture) before(words, command string) {
	bin := f.TempDir()
	f.script(bin, "git", `PATH=${PATH#*:}; case "$*" in *"`+words+`"*) `+command+`;; esac; exec git "$@"`)
	f.caller.Env = gittest.Env().With("PATH=" + bin + ":" + os.Getenv("PATH"))
}

// clone makes the fixture's repository a clone, and returns its origin.
func (f *fixture) clone() string {
	origin := f.repo
	f.repo = gittest.Dir(f)
	f.git(f.repo, "clone", "--quiet", origin, ".")
	f.caller.Dir = f.repo
	return origin
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(got, want any) {
	f.Helper()
	if got != want {
		f.Fatalf("got %#v, want %#v", got, want)
	}
}

func (f *fixture) holds(dir, name, want string) {
	f.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	f.ok(err)
	f.equal(string(text), want)
}

func (f *fixture) refused(err error, words ...string) {
	f.Helper()
	if frame.CodeOf(err) == "" {
		f.Fatalf("got %v, want a refusal with %q", err, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			f.Fatalf("%q is not in: %v", word, err)
		}
	}
}

func (f *fixture) added(req AddRequest) frame.WorktreeAdded {
	f.Helper()
	added, err := f.m.Add(f.Context(), f.caller, req)
	f.ok(err)
	return added
}

func (f *fixture) add(branch string) string {
	f.Helper()
	return f.added(AddRequest{Branch: branch}).Path
}

// notAdded also checks that the refusal left nothing behind.
func (f *fixture) notAdded(req AddRequest, words ...string) {
	f.Helper()
	state := func() string {
		folders, _ := filepath.Glob(filepath.Join(f.m.root, "*", "*", ".git"))
		records, err := f.m.records(`1`)
		f.ok(err)
		return f.git(f.repo, "for-each-ref", "refs/heads", "refs/bedsit") + f.git(f.repo, "worktree", "list") +
			f.git(f.repo, "status", "--porcelain") + strings.Join(folders, " ") + strings.Repeat("+", len(records))
	}
	was := state()
	_, err := f.m.Add(f.Context(), f.caller, req)
	f.refused(err, words...)
	f.equal(state(), was)
}

func (f *fixture) removed(name string, force bool) frame.WorktreeRemoved {
	f.Helper()
	removed, err := f.m.remove(f.Context(), f.caller, name, force, false)
	f.ok(err)
	f.equal(exists(removed.Path) || exists(record{path: removed.Path}.aside()), false)
	f.equal(strings.Contains(f.git(f.repo, "worktree", "list", "--porcelain"), removed.Path+"\n"), false)
	f.equal(f.hasBranch(removed.Branch), !removed.BranchDeleted)
	return removed
}

func (f *fixture) kept(path string, force bool, words ...string) {
	f.Helper()
	_, err := f.m.remove(f.Context(), f.caller, path, force, false)
	f.refused(err, words...)
	f.equal(exists(filepath.Join(path, ".git")), true)
}

func (f *fixture) hasBranch(name string) bool {
	return f.git(f.repo, "for-each-ref", "refs/heads/"+name) != ""
}

func (f *fixture) merged(name, into string) frame.WorktreeMerged {
	f.Helper()
	merged, err := f.m.merge(f.Context(), f.caller, name, into, false)
	f.ok(err)
	return merged
}

// notMerged also checks that the refusal touched nothing.
func (f *fixture) notMerged(name, into string, words ...string) {
	f.Helper()
	state := func() string {
		return f.git(f.repo, "status", "--porcelain=2", "--branch", "--ignored") + operation(filepath.Join(f.repo, ".git"))
	}
	was := state()
	_, err := f.m.merge(f.Context(), f.caller, name, into, false)
	f.refused(err, words...)
	f.equal(state(), was)
}

func (f *fixture) list() []frame.Worktree {
	f.Helper()
	list, err := f.m.list(f.Context(), f.caller, false)
	f.ok(err)
	return list
}
