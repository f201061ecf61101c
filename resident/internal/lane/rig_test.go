package lane_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/lane"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

type args = frame.RunTestsArgs

// A rig is the lanes of one sidecar, a repository, and a caller in it.
type rig struct {
	*testing.T
	lanes   *lane.Lanes
	caller  lane.Caller
	changes *atomic.Int64
	home    string
	repo    string
	temp    string // the caller's TMPDIR
	outside string // $OUT, for what a run leaves outside the tree
}

// newRig commits the files, given as pairs of name and text.
func newRig(t *testing.T, files ...string) rig {
	t.Parallel()
	r := rig{T: t, changes: new(atomic.Int64), home: gittest.Dir(t), repo: gittest.Repo(t), temp: gittest.Dir(t), outside: gittest.Dir(t)}
	l, err := ledger.Open(filepath.Join(r.home, "ledger.db"))
	r.must(err)
	r.lanes = lane.New(socket.Place{Home: r.home}, l, new(settings.Cache), func() { r.changes.Add(1) })
	t.Cleanup(func() {
		r.lanes.Close()
		l.Close()
		if left, _ := os.ReadDir(r.temp); len(left) > 0 {
			t.Errorf("a run left %s in TMPDIR", left[0].Name())
		}
	})
	r.caller = lane.Caller{
		Role: "builder", Session: "S1", Cwd: r.repo, Permit: func() error { return nil }, Progress: func(string) {},
		Env: program.Env(os.Environ()).Without("VIRTUAL_ENV").With(gittest.Env()...).With("TMPDIR="+r.temp, "OUT="+r.outside, "GOFLAGS=-vet=off"),
	}
	r.write(files...)
	gittest.Run(t, r.repo, "add", "--all")
	gittest.Run(t, r.repo, "commit", "--quiet", "--allow-empty", "--message", "Add the project")
	return r
}

// script returns the files of a project whose test command is a shell script.
func script(text string, more ...string) []string {
	return []string{".bedsit.toml", "[test]\ncommand = 'sh test.sh'\n" + strings.Join(more, "\n"), "test.sh", text}
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		gittest.Write(r, r.repo, files[i], files[i+1])
	}
}

func (r rig) in(dir string) rig {
	r.caller.Cwd = dir
	return r
}

func (r rig) with(env ...string) rig {
	r.caller.Env = r.caller.Env.With(env...)
	return r
}

func (r rig) worktree(path string) string {
	gittest.Run(r, r.repo, "worktree", "add", "--quiet", "--detach", path)
	return path
}

// run checks that the result's text starts with the first string and holds the others.
func (r rig) run(a args, want ...string) frame.TestRun {
	r.Helper()
	run, err := r.lanes.Run(r.Context(), r.caller, a)
	r.must(err)
	text := lane.Text(run)
	for i, part := range want {
		if !strings.Contains(text, part) || i == 0 && !strings.HasPrefix(text, part) {
			r.Fatalf("%+v: want %q in:\n%s", a, part, text)
		}
	}
	return run
}

// wroteNothing checks that runs have left no file in the tree, ignored or not.
func (r rig) wroteNothing() {
	r.Helper()
	for line := range strings.Lines(gittest.Run(r, r.caller.Cwd, "status", "--porcelain", "--ignored")) {
		if strings.TrimSpace(line) != "!! node_modules/" {
			r.Fatalf("a run left %s", line)
		}
	}
}

func (r rig) refused(a args, want ...string) {
	r.Helper()
	run, err := r.lanes.Run(r.Context(), r.caller, a)
	for _, part := range want {
		if frame.CodeOf(err) == "" || !strings.Contains(err.Error(), part) {
			r.Fatalf("%.200v: want a refusal with %q, got %v\n%s", a, part, err, lane.Text(run))
		}
	}
}

// A call is a run in the background.
type call struct {
	cancel   func()
	progress atomic.Value
	done     chan struct{}
	run      frame.TestRun
	err      error
}

func (r rig) start(role string) *call {
	ctx, cancel := context.WithCancel(r.Context())
	c := &call{cancel: cancel, done: make(chan struct{})}
	c.progress.Store("")
	r.caller.Role, r.caller.Progress = role, func(text string) { c.progress.Store(text) }
	go func() {
		defer close(c.done)
		c.run, c.err = r.lanes.Run(ctx, r.caller, args{})
	}()
	r.Cleanup(func() { <-c.done })
	return c
}

func (r rig) told(c *call, want string) {
	r.Helper()
	r.eventually(want, func() bool { return strings.Contains(c.progress.Load().(string), want) })
}

func (r rig) passes(c *call) {
	r.Helper()
	if <-c.done; c.err != nil || !c.run.Passed {
		r.Fatalf("%v\n%s", c.err, lane.Text(c.run))
	}
}

func (r rig) eventually(what string, ok func() bool) {
	r.Helper()
	for limit := time.Now().Add(time.Minute); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(limit) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r rig) out(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.outside, name))
	return string(data)
}
