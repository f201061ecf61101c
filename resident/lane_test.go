package resident_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// heldTests is a test command that fails if another is alive, and lasts until the file "go" exists.
const heldTests = `if test -s pid && kill -s 0 "$(cat pid)" && ! grep -q ') Z ' "/proc/$(cat pid)/stat"; then exit 1; fi
echo $$ >pid; echo "$TMPDIR" >temp; echo "$BEDSIT_ROLE" >>ran
until test -e go; do sleep 0.02; done`

// laneRig is a sidecar and a project whose test command is a shell script.
type laneRig struct{ *rig.Rig }

func newLaneRig(t *testing.T, script string) laneRig {
	r := laneRig{serving(t)}
	r.write(".bedsit.toml", "test.command = 'sh test.sh'")
	r.write("test.sh", script)
	return r
}

func (r laneRig) write(name, text string) {
	rig.Must(r.T, os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o600))
}

func (r laneRig) commit() {
	gittest.Run(r.T, r.Dir, "init", "--quiet")
	gittest.Run(r.T, r.Dir, "add", ".")
	gittest.Run(r.T, r.Dir, "commit", "--quiet", "--message", "Add the project")
}

func (r laneRig) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.Dir, name))
	return strings.Join(strings.Fields(string(data)), " ")
}

func (r laneRig) awaitRan(roles string) {
	r.T.Helper()
	r.Eventually("the runs are "+roles, func() bool { return r.read("ran") == roles })
}

func (r laneRig) awaitLane(want string) {
	r.T.Helper()
	r.Eventually("the lane has "+want, func() bool {
		var overview frame.Overview
		rig.Must(r.T, r.Ask(frame.OpOverview, frame.OverviewQuery{}, &overview))
		return len(overview.Lanes) == 1 && strings.Join(append([]string{overview.Lanes[0].Holder}, overview.Lanes[0].Waiting...), " ") == want
	})
}

func (r laneRig) awaitGone(path string) {
	r.T.Helper()
	r.Eventually(path+" is gone", func() bool {
		_, err := os.Stat(path)
		return os.IsNotExist(err)
	})
}

// startTests calls the tool in the background, and gives the result's text or the refusal's.
func startTests(a *rig.Agent) <-chan string {
	text := make(chan string, 1)
	go func() {
		result, err := rig.Try[frame.TestRun](a, frame.ToolRunTests, frame.RunTestsArgs{})
		if err != nil {
			result.Text = err.Error()
		}
		text <- result.Text
	}()
	return text
}

func wantTestResult(t *testing.T, result <-chan string, prefix string) {
	t.Helper()
	if text := <-result; !strings.HasPrefix(text, prefix) {
		t.Fatalf("want %s, got %s", prefix, text)
	}
}

func TestACallerThatDiesFreesTheLane(t *testing.T) {
	r := newLaneRig(t, heldTests)
	first := r.Resident("first")
	startTests(first)
	r.awaitRan("first")
	temp := r.read("temp")

	var stderr strings.Builder
	second := r.Command("test")
	second.Stderr = &stderr
	rig.Must(t, second.Start())
	r.awaitLane("first operator")
	third := startTests(r.Resident("third"))
	r.awaitLane("first operator third")

	first.Kill()
	r.awaitRan("first operator")
	r.awaitGone(temp)
	rig.Must(t, second.Process.Signal(os.Interrupt))
	if err := second.Wait(); err == nil || !strings.Contains(stderr.String(), "place 1 in line, held by first in "+r.Dir) {
		t.Fatalf("%v: %s", err, &stderr)
	}
	r.awaitRan("first operator third")
	r.write("go", "")
	wantTestResult(t, third, "PASSED")
}

func TestASidecarThatEndsTakesItsTestRunWithIt(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			r := newLaneRig(t, heldTests)
			var stderr strings.Builder
			lost := r.Command("test")
			lost.Stderr = &stderr
			rig.Must(t, lost.Start())
			r.awaitRan("operator")
			temp := r.read("temp")
			r.Signal(signal)
			r.Serve()
			next := startTests(r.Resident("next"))
			r.awaitRan("operator next")
			r.awaitGone(temp)
			r.write("go", "")
			wantTestResult(t, next, "PASSED")
			if err := lost.Wait(); err == nil || !strings.Contains(stderr.String(), "run the tests again") {
				t.Fatalf("%v: %s", err, &stderr)
			}
		})
	}
}

func TestWhoMayRunTests(t *testing.T) {
	r := newLaneRig(t, `echo "$BEDSIT_ROLE" >>ran`)
	r.OK("allow", "--run")
	for _, c := range []struct {
		role, host string
		modes      frame.Modes
		may        bool
	}{
		{"planner", "claude", frame.Modes{Interaction: frame.Plan}, false},
		{"reader", "codex", frame.Modes{Runtime: frame.ApprovalRequired}, false},
		{"asker", "claude", frame.Modes{Runtime: frame.ApprovalRequired}, true},
		{"editor", "codex", frame.Modes{Runtime: frame.AutoAcceptEdits}, true},
	} {
		a := r.Mounted(fake.Command{Role: c.role, Origin: frame.Origin{Host: c.host, Permissions: frame.Permissions{Modes: c.modes}}})
		tool, shell := <-startTests(a), a.Shell("test")
		if c.may != (shell.Code == 0) || c.may == strings.Contains(shell.Stderr, "plan or read-only") || c.may == strings.HasPrefix(tool, "forbidden") {
			t.Errorf("%s: the tool says %s, the shell %+v", c.role, tool, shell)
		}
	}
	if got := r.read("ran"); got != "asker asker editor editor" {
		t.Fatalf("the runs were %s", got)
	}
}

func TestAWaiterThatEntersPlanModeLosesItsTurn(t *testing.T) {
	r := newLaneRig(t, heldTests)
	holder := startTests(r.Resident("holder"))
	r.awaitRan("holder")
	planner := r.Resident("planner")
	waiter := startTests(planner)
	r.awaitLane("holder planner")
	planner.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Modes{Interaction: frame.Plan}}})
	r.write("go", "")
	wantTestResult(t, holder, "PASSED")
	wantTestResult(t, waiter, "forbidden")
}

func TestNoResultFromTheTreeThatAnAgentLeft(t *testing.T) {
	r := newLaneRig(t, "grep -q green verdict")
	r.write("verdict", "green")
	r.commit()
	a := r.Resident("builder")
	added, err := rig.Try[frame.WorktreeAdded](a, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeAdd, Branch: "fix"})
	rig.Must(t, err)
	side := added.Data.Path
	wantTestResult(t, startTests(a), "PASSED")

	// It edits the worktree from outside, as it must in a host that never changes its folder.
	gittest.Write(t, side, "verdict", "red")
	wantText(t, <-startTests(a), "the run would be in "+r.Dir, "added the worktree "+side, "Give root "+side)
	gittest.Run(t, side, "commit", "--quiet", "--all", "--message", "Break it")
	wantText(t, a.Shell("test").Stderr, "added the worktree "+side)
	wantText(t, a.Shell("test", "--root", side).Stdout, "FAILED")
	wantText(t, a.Shell("test", "--root", ".").Stdout, "PASSED")

	// Another one moves in, and the process that runs its commands stays behind.
	b := r.Resident("fixer")
	b.Declare(frame.Activity{Cwd: side})
	wantTestResult(t, startTests(b), "FAILED")
	wantText(t, b.Shell("test").Stderr, "the run would be in "+r.Dir, "fixer works in the worktree "+side)
	wantTestResult(t, startTests(a), "PASSED")
}

func TestTheLargestResultFitsAFrame(t *testing.T) {
	r := newLaneRig(t, "")
	r.write(".bedsit.toml", "test.command = 'cp results.xml {junit}'")
	r.write("results.xml", "<testsuite>"+strings.Repeat(`<testcase name="a"><failure>a.c:1</failure></testcase>`, 30_000)+"</testsuite>")
	wantText(t, r.Run("test").Stdout, "FAILED: 0 passed, 30000 failed")
}

func TestRunTestsRefusesUnknownParameters(t *testing.T) {
	r := newLaneRig(t, "echo ran >ran")
	_, err := rig.Try[frame.TestRun](r.Resident("a"), frame.ToolRunTests, map[string]string{"flags": "-v"})
	wantRefusal(t, err, frame.Invalid, "flags")
	wantEqual(t, "the runs", r.read("ran"), "")
}

func TestATestRunCannotQueueBehindItself(t *testing.T) {
	r := newLaneRig(t, `"$BEDSIT" test`)
	r.Env = append(r.Env, "BEDSIT="+r.Binary)
	wantText(t, r.Run("test").Stdout, "FAILED", "could wait for itself")
}

// BenchmarkTestRun times a command that only copies a JUnit report, so all of it is the lane's own cost.
func BenchmarkTestRun(b *testing.B) {
	for _, size := range []int{10, 50_000, 500_000} {
		r := laneRig{rig.Serving(b)}
		var report strings.Builder
		for i := range size {
			fmt.Fprintf(&report, `<testcase classname="pkg.module%d" name="test_something_%d" time="0.001"/>`, i/100, i)
		}
		r.write("results.xml", "<testsuite>"+report.String()+"</testsuite>")
		r.write(".bedsit.toml", "test.command = 'cp results.xml {junit}'")
		r.commit()
		agent := r.Resident("builder")
		b.Run(fmt.Sprint("command/", size), func(b *testing.B) {
			for b.Loop() {
				r.OK("test")
			}
		})
		b.Run(fmt.Sprint("tool/", size), func(b *testing.B) {
			for b.Loop() {
				if text := <-startTests(agent); !strings.HasPrefix(text, "PASSED") {
					b.Fatal(text)
				}
			}
		})
	}
}
