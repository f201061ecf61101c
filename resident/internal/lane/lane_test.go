package lane_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// gated runs until $OUT/go exists, and notes when it starts and ends.
const gated = `echo "+$BEDSIT_ROLE" >>"$OUT/turns"; until test -e "$OUT/go"; do sleep 0.02; done; echo "-$BEDSIT_ROLE" >>"$OUT/turns"`

func (r rig) open() { gittest.Write(r, r.outside, "go", "") }

func TestTenCallersInTwoWorktreesTakeTurns(t *testing.T) {
	r := newRig(t, script(gated)...)
	trees := []string{r.repo, r.worktree(filepath.Join(r.outside, "side"))}
	var calls []*call
	var roles []string
	var want string
	for i := range 10 {
		role := fmt.Sprint("agent", i)
		calls, roles = append(calls, r.in(trees[i%2]).start(role)), append(roles, role)
		want += "+" + role + "\n-" + role + "\n"
		if i == 0 {
			r.told(calls[0], "running sh")
		} else {
			r.told(calls[i], fmt.Sprintf("place %d in line, held by agent0 in %s", i, r.repo))
		}
	}
	if s := r.lanes.Status(); len(s) != 1 || s[0].Holder != "agent0" || s[0].Root != r.repo || !slices.Equal(s[0].Waiting, roles[1:]) {
		t.Fatalf("status %+v", s)
	}
	r.open()
	for i, c := range calls {
		r.passes(c)
		if c.run.Root != trees[i%2] || (c.run.WaitedSeconds > 0) != (i > 0) {
			t.Errorf("call %d: %+v", i, c.run)
		}
	}
	if r.out("turns") != want || len(r.lanes.Status()) != 0 || r.changes.Load() != 20 {
		t.Fatalf("status %+v after %d changes and the turns\n%s", r.lanes.Status(), r.changes.Load(), r.out("turns"))
	}
}

func TestScopeAndWidth(t *testing.T) {
	for _, c := range []struct {
		name, user, project string
		otherRepo           bool
		want                string
	}{
		{name: "repositories do not share", otherRepo: true, want: "running"},
		{name: "machine", user: "scope = 'machine'", otherRepo: true, want: "place 1"},
		{name: "wide", project: "width = 2", want: "running"},
		{name: "a project cannot widen the machine", user: "scope = 'machine'", project: "width = 2", want: "place 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, script(gated, c.project)...)
			gittest.Write(t, r.home, "config.toml", "[test]\n"+c.user)
			second := r.repo
			if c.otherRepo {
				second = filepath.Join(r.outside, "clone")
				gittest.Run(t, r.repo, "clone", "--quiet", ".", second)
			}
			r.told(r.start("first"), "running")
			r.told(r.in(second).start("second"), c.want)
		})
	}
}

func TestCancellingFreesTheLaneOnlyOnceTheRunIsDead(t *testing.T) {
	r := newRig(t, script(`trap 'sleep 0.2; echo torn-down >>"$OUT/turns"; exit 1' INT; `+gated)...)
	holder := r.start("holder")
	r.eventually("the holder", func() bool { return r.out("turns") != "" })
	quitter := r.start("quitter")
	r.told(quitter, "place 1")
	next := r.start("next")
	r.told(next, "place 2")
	quitter.cancel()
	r.told(next, "place 1")
	holder.cancel()
	r.told(next, "running")
	r.open()
	r.passes(next)
	<-holder.done
	if !errors.Is(holder.err, context.Canceled) || r.out("turns") != "+holder\ntorn-down\n+next\n-next\n" {
		t.Fatalf("%v after the turns\n%s", holder.err, r.out("turns"))
	}
}

func TestATimeoutEndsTheRun(t *testing.T) {
	r := newRig(t, script(gated, "timeout = 0.1")...)
	r.run(args{}, "TIMEOUT", "ended after 0.1 seconds")
	r.run(args{Timeout: 0.05}, "TIMEOUT", "ended after 0.05 seconds")
	r.refused(args{Timeout: -1}, "timeout is -1")
}

func TestTheRunHasTheCallersEnvironment(t *testing.T) {
	r := newRig(t, script(`touch "$TMPDIR/litter"; echo "$MINE $BEDSIT_ROLE $BEDSIT_SESSION [$GIT_DIR$BEDSIT_TICKET] ${TMPDIR%/*} $PWD"`)...)
	run := r.with("MINE=yes", "GIT_DIR=/elsewhere", "BEDSIT_TICKET=spent").run(args{}, "PASSED", "clean")
	log, err := os.ReadFile(run.Log)
	if want := fmt.Sprintf("yes builder S1 [] %s %s\n", r.temp, r.repo); err != nil || string(log) != want {
		t.Fatalf("got %q (%v), want %q", log, err, want)
	}
	r.caller.Env = nil
	r.refused(args{}, "no environment")
}

func TestALogGoesOnlyIfItIsOldAndHasManyAfterIt(t *testing.T) {
	r := newRig(t, script("")...)
	for i := range 130 {
		name := fmt.Sprintf("test-logs/20200101-%06d-1_old.log", i)
		gittest.Write(t, r.home, name, "")
		if i < 10 {
			r.must(os.Chtimes(filepath.Join(r.home, name), time.Time{}, time.Now().AddDate(0, 0, -8)))
		}
	}
	run := r.run(args{}, "PASSED")
	logs, err := r.lanes.Logs()
	if err != nil || len(logs) != 121 || logs[120].Path != run.Log || logs[120].Role != "builder" {
		t.Fatalf("%d logs are left: %v", len(logs), err)
	}
	r.must(os.Remove(run.Log))
	if last := r.run(args{History: frame.HistoryLast}, "PASSED"); last.Log != "" {
		t.Fatalf("the result names %s, which is gone", last.Log)
	}
}

func TestTheRoot(t *testing.T) {
	r := newRig(t, append(script("cat sub/verdict; grep -q green sub/verdict"), "sub/verdict", "green")...)
	head := gittest.Run(t, r.repo, "rev-parse", "HEAD")
	side, stranger := r.worktree(filepath.Join(r.outside, "side")), gittest.Repo(t)
	gittest.Write(t, side, "sub/verdict", "red")

	if run := r.in(side+"/sub").run(args{}, "FAILED", "red"); run.Root != side || run.Commit != head || !run.Dirty {
		t.Fatalf("in the worktree: %+v", run)
	}
	r.in(side).run(args{Root: r.repo}, "PASSED", "root: "+r.repo+" (commit "+head[:12]+", clean)")
	r.run(args{Root: side}, "FAILED", "root: "+side)
	for _, unknown := range []string{"", "relative", r.outside + "/gone", r.outside} {
		r.in(unknown).run(args{Root: r.repo}, "PASSED")
	}
	r.in(r.outside+"/gone").refused(args{}, "give root")
	r.refused(args{Root: stranger}, stranger, r.repo)
	r.refused(args{Root: "missing"}, r.repo+"/missing", "not an existing folder")
	r.refused(args{Root: "test.sh"}, "not an existing folder")

	r.must(os.Symlink(r.repo, side+"/link"))
	nested := r.worktree(r.repo + "/.claude/worktrees/x")
	r.in(side).refused(args{Root: "link"}, "worktree "+r.repo, "run is for "+side, "give root")
	r.in(side).refused(args{Files: []string{r.repo + "/test.sh"}}, "worktree "+r.repo, "run is for "+side)
	r.refused(args{Files: []string{nested + "/test.sh"}}, "worktree "+nested)
	r.refused(args{Files: []string{"../elsewhere"}}, "outside the root")
	r.in(nested).run(args{}, "PASSED", "root: "+nested)
	r.run(args{Root: ".claude/worktrees/x"}, "PASSED", "root: "+nested)
}

func TestProjectsWithoutGitOrRunner(t *testing.T) {
	r := newRig(t, "api/go.mod", "module api\n", "api/sub/a.txt", "")
	r.run(args{Root: "api/sub"}, "ERROR", "The project is at "+r.repo+"/api.")
	r.in(r.outside).run(args{}, "ERROR", "Name the project's command")
	gittest.Write(t, r.outside, ".bedsit.toml", "test.command = ['true']")
	r.in(r.outside).run(args{}, "PASSED", "no commit")
	gittest.Write(t, r.outside, "sub/a.t", "")
	r.in(r.outside+"/sub").run(args{Files: []string{"a.t"}}, "PASSED", "root: "+r.outside+" ", "files `sub/a.t`")
	r.must(os.Chmod(r.outside, 0o777)) // anyone could have left the settings there
	r.in(r.outside+"/sub").run(args{}, "ERROR", "names no test command")
}

func TestLabelsFollowTheTreesContents(t *testing.T) {
	r := newRig(t, append(script(`grep -q fixed code && test -z "$BAD_LUCK" && echo "$EDIT" >>"${EDIT:-/dev/null}"`), "code", "fixed")...)
	step := func(r rig, code string, want frame.TestLabel) {
		t.Helper()
		r.write("code", code)
		got := frame.LabelStable
		if run := r.run(args{}); len(run.Tests) > 0 {
			got = run.Tests[0].Label
		}
		if got != want {
			t.Fatalf("%s: got %s, want %s", code, got, want)
		}
	}
	step(r, "fixed", frame.LabelStable)
	step(r, "broken", frame.LabelNewFailure)
	step(r, "still broken", frame.LabelPersistent)
	step(r, "fixed", frame.LabelRecovered)
	step(r, "broken", frame.LabelNewFailure)
	step(r.with("EDIT=code"), "fixed, but edited during the run", frame.LabelRecovered)
	step(r.with("BAD_LUCK=1"), "fixed, but edited during the run", frame.LabelNewFailure)
	step(r.with("BAD_LUCK=1"), "fixed", frame.LabelFlaky)
	step(r, "fixed", frame.LabelFlaky)
	r.in(r.worktree(r.outside+"/side")).run(args{}, "PASSED", "passed [flaky]")
	step(r, "fixed for good", frame.LabelStable)
}

func TestRemovalAndRunsKeepApart(t *testing.T) {
	r := newRig(t, script(gated)...)
	side := r.worktree(r.outside + "/side")
	holder := r.start("holder")
	r.told(holder, "running")
	waiter := r.in(side).start("waiter")
	r.told(waiter, "place 1")
	roles, release := r.lanes.KeepOut(side)
	if !slices.Equal(roles, []string{"waiter"}) || !slices.Equal(r.lanes.TestingIn(r.repo), []string{"holder"}) {
		t.Fatalf("testing in the worktree: %v", roles)
	}
	r.in(side).refused(args{}, side+" is being removed")
	release()
	r.open()
	r.passes(waiter)
	r.in(side).run(args{}, "PASSED")
	if roles := r.lanes.TestingIn(side); len(roles) > 0 {
		t.Fatalf("still testing: %v", roles)
	}
}
