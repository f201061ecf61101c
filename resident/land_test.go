package resident_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// landSuite fails on a file named bad, and on left and right together. It notes
// each commit that it sees in runs, each that passes in passed, and first runs the script during, once.
const landSuite = `PATH='%[2]s'
git rev-parse HEAD >>%[1]s/runs
if [ -e %[1]s/during ]; then mv %[1]s/during %[1]s/running; sh %[1]s/running; fi
if [ -e bad ] || { [ -e left ] && [ -e right ]; }; then echo the suite is broken; exit 1; fi
git rev-parse HEAD >>%[1]s/passed
`

// landRig is a repository with a test suite.
type landRig struct {
	*worktreeRig
	notes string
}

func newLandRig(t *testing.T) *landRig {
	t.Parallel()
	return withSuite(newWorktreeRig(t))
}

func withSuite(w *worktreeRig) *landRig {
	l := &landRig{w, gittest.Dir(w.T)}
	gittest.Write(w.T, l.notes, "runs", "")
	gittest.Write(w.T, w.Dir, "suite.sh", fmt.Sprintf(landSuite, l.notes, os.Getenv("PATH")))
	w.git(w.Dir, "add", "suite.sh")
	start := gittest.Commit(w.T, w.Dir, ".bedsit.toml", "[test]\ncommand = ['/bin/sh', 'suite.sh']\n")
	gittest.Write(w.T, l.notes, "passed", start+"\n")
	return l
}

// branch adds a worktree with one commit, of a file that holds the branch's name.
func (l *landRig) branch(name, file string) string {
	path := l.add(name)
	gittest.Commit(l.T, path, file, name+"\n")
	return path
}

// land returns the outcomes, and the details.
func (l *landRig) land(args ...string) (outcomes, details string) {
	l.T.Helper()
	ran := l.Run(append([]string{"land", "--json"}, args...)...)
	var list []frame.Landing
	if err := json.Unmarshal([]byte(ran.Stdout), &list); err != nil {
		l.T.Fatalf("%v: %+v", err, ran)
	}
	code := 0
	for _, one := range list {
		outcomes, details = strings.TrimSpace(outcomes+" "+string(one.Outcome)), details+one.Detail+"\n"
		if !one.Outcome.OK() {
			code = 1
		}
	}
	l.same(ran.Code, code)
	return outcomes, details
}

func (l *landRig) lands(want string, args ...string) (details string) {
	l.T.Helper()
	outcomes, details := l.land(args...)
	if outcomes != want {
		l.T.Fatalf("got %q, want %q:\n%s", outcomes, want, details)
	}
	return details
}

func (l *landRig) has(text, want string) {
	l.T.Helper()
	if !strings.Contains(text, want) {
		l.T.Fatalf("%q is not in:\n%s", want, text)
	}
}

func (l *landRig) runs() int { return strings.Count(l.read(l.notes, "runs"), "\n") }

// mainHas checks the files of main beside those that it began with, and that its checkout matches it.
func (l *landRig) mainHas(files string) {
	l.T.Helper()
	names := strings.NewReplacer(".bedsit.toml", "", "a.txt", "", "suite.sh", "").Replace(l.git(l.Dir, "ls-tree", "--name-only", "main"))
	l.same(strings.Join(strings.Fields(names), " "), files)
	l.same(l.git(l.Dir, "status", "--porcelain"), "")
}

// onlyPassed checks that a landing has never moved main to a commit that had not passed.
func (l *landRig) onlyPassed() {
	l.T.Helper()
	for move := range strings.Lines(l.git(l.Dir, "log", "--walk-reflogs", "--format=%H %gs", "main", "--")) {
		if commit, how, _ := strings.Cut(move, " "); !strings.HasPrefix(how, "commit") {
			l.has(l.read(l.notes, "passed"), commit)
		}
	}
}

func (l *landRig) checkouts() int { return 1 + strings.Count(l.git(l.Dir, "worktree", "list"), "\n") }

func TestLandTestsABatchOnceAndTidiesUp(t *testing.T) {
	l := newLandRig(t)
	l.branch("one", "1")
	gittest.Write(t, l.add("two"), "2", "not committed")
	l.add("none")
	gittest.Write(t, l.Dir, "a.txt", "the person's own edit")
	l.has(l.lands("landed landed empty refused", "one", "two", "none", "one", "unknown"), "Its worktree is removed.")
	l.same(l.runs(), 1)
	l.same(l.git(l.Dir, "diff", "--name-only"), "a.txt")
	l.git(l.Dir, "restore", ".")
	l.mainHas("1 2")
	l.onlyPassed()
	l.same(l.git(l.Dir, "branch"), "* main")
	l.same(l.checkouts(), 1)
}

func TestLandBlamesTheFirstThatBreaksWhatCameBefore(t *testing.T) {
	l := newLandRig(t)
	names := []string{"1", "left", "2", "right", "3", "4"}
	for _, name := range names {
		l.branch(name, name)
	}
	l.has(l.lands("landed landed landed tests_failed landed landed", names...), "the suite is broken")
	l.mainHas("1 2 3 4 left")
	l.onlyPassed()
	l.same(l.runs(), 4)
	l.same(l.git(l.Dir, "show", "right:right"), "right")
	l.same(l.checkouts(), 2)
}

func TestLandDoesNotHoldAConflictWithAFailedBranchAgainstAnother(t *testing.T) {
	l := newLandRig(t)
	gittest.Commit(t, l.branch("x", "same"), "bad", "")
	l.branch("y", "same")
	l.branch("z", "same")
	l.has(l.lands("tests_failed landed conflict", "x", "y", "z"), "It conflicts in same.")
	l.same(l.read(l.Dir, "same"), "y\n")
}

func TestLandOnATargetThatFailsAlone(t *testing.T) {
	l := newLandRig(t)
	gittest.Commit(t, l.Dir, "bad", "")
	worker := l.Mounted(fake.Command{Role: "worker", Origin: frame.Origin{Cwd: l.branch("x", "x")}})
	l.has(l.lands("tests_failed", "worker"), "main fails its tests alone")
	worker.ExpectNo(frame.OpAssign)
	rig.Must(t, os.Remove(filepath.Join(l.add("mend"), "bad")))
	l.lands("landed", "mend")
	l.mainHas("")
}

func TestLandMergesAndTestsAgainWhenTheTargetMoves(t *testing.T) {
	for file, want := range map[string]string{"other": "landed", "right": "tests_failed"} {
		t.Run(file, func(t *testing.T) {
			l := newLandRig(t)
			l.branch("x", "left")
			gittest.Write(t, l.notes, "during", fmt.Sprintf("cd %s && touch %s && git add . && git commit -qm Meanwhile", l.Dir, file))
			l.lands(want, "x")
			l.mainHas(map[string]string{"other": "left other", "right": "right"}[file])
			l.onlyPassed()
		})
	}
}

func TestLandTestsNoCommitWithWhatAnotherHasBuilt(t *testing.T) {
	l := newLandRig(t)
	gittest.Write(t, l.Dir, ".git/info/exclude", "built")
	gittest.Commit(t, l.Dir, ".bedsit.toml", "[test]\ncommand = ['/bin/sh', '-c', '[ ! -e makes ] || : >built; [ ! -e bad ] && { [ ! -e needs ] || [ -e built ]; }']\n")
	l.branch("x", "needs")
	gittest.Commit(t, l.branch("y", "makes"), "bad", "")
	l.lands("tests_failed tests_failed", "x", "y")
}

func TestLandDoesNotSplitABatchForASuiteThatIsTooSlow(t *testing.T) {
	l := newLandRig(t)
	l.branch("x", "x")
	l.branch("y", "y")
	gittest.Commit(t, l.Dir, ".bedsit.toml", "[test]\ncommand = ['sleep', '600']\ntimeout = 0.1\n")
	l.has(l.lands("refused refused", "x", "y"), "raise timeout under [test]")
}

func TestLandStopsTheLaunchedAgentAndRemovesItsWorktree(t *testing.T) {
	s := newStage(t)
	l := withSuite(&worktreeRig{s.Rig})
	s.OK("launch", "pi", "--role", "worker", "--new-worktree", "Work.")
	gittest.Write(t, s.shown("worker").Dir, "x", "x")
	l.has(l.lands("landed", "worker"), "Stopped worker. Its worktree is removed.")
	l.same(s.shown("worker").State, frame.LaunchEnded)
	l.mainHas("x")
	l.same(l.checkouts(), 1)
}

func TestLandUsesTheTargetsSettings(t *testing.T) {
	l := newLandRig(t)
	gittest.Commit(t, l.branch("x", "bad"), ".bedsit.toml", "[test]\ncommand = ['true']\n[land]\ntest = false\n")
	l.lands("tests_failed", "x")
	l.git(l.Dir, "switch", "--quiet", "--create", "elsewhere")
	l.lands("tests_failed", "x")
	l.branch("y", "y")
	l.lands("landed", "y", "--into", "main")
	l.mainHas("y")
	l.onlyPassed()
}

func TestLandWithoutTests(t *testing.T) {
	t.Parallel()
	l := &landRig{worktreeRig: newWorktreeRig(t)}
	l.branch("x", "x")
	l.has(l.lands("refused", "x"), "--no-test")
	l.lands("landed", "x", "--no-test", "--keep")
	l.same(l.checkouts(), 2)
	l.branch("y", "y")
	gittest.Commit(t, l.Dir, ".bedsit.toml", "[land]\ntest = false\n")
	l.lands("empty landed", "x", "y")
	l.mainHas("x y")
}

func TestLandStyles(t *testing.T) {
	for name, c := range map[string]struct {
		ff   string
		args []string
		log  string
	}{
		"merge":              {"true", []string{"-m", "fix: x"}, "fix: x\nWrite later"},
		"squash":             {"false", []string{"--squash", "-m", "fix: x"}, "fix: x\nWrite later"},
		"rebase":             {"true", []string{"--rebase"}, "Write 2\nWrite 1"},
		"only fast-forwards": {"only", nil, "Write 2\nWrite 1"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLandRig(t)
			gittest.Commit(t, l.branch("x", "1"), "2", "")
			gittest.Commit(t, l.Dir, "later", "")
			l.git(l.Dir, "config", "merge.ff", c.ff)
			l.lands("landed", append(c.args, "x")...)
			l.same(l.git(l.Dir, "log", "-2", "--first-parent", "--format=%s"), c.log)
			l.same(l.git(l.Dir, "rev-list", "--merges", "main") != "", name == "merge")
			l.mainHas("1 2 later")
			l.same(l.checkouts(), 1)
		})
	}
}

func TestLandSparesAnEditToAFileThatItWouldChange(t *testing.T) {
	l := newLandRig(t)
	l.branch("x", "a.txt")
	gittest.Write(t, l.notes, "during", "echo mine >"+l.Dir+"/a.txt")
	l.has(l.lands("refused", "x"), "uncommitted edits (a.txt)")
	l.same(l.read(l.Dir, "a.txt"), "mine\n")
	l.same(l.git(l.Dir, "log", "-1", "--format=%s"), "Write .bedsit.toml")
}

func TestLandWaitsOnlyForAnAgentAtWorkInTheTargetsCheckout(t *testing.T) {
	l := newLandRig(t)
	l.branch("x", "x")
	other := l.Resident("other")
	other.Declare(frame.Activity{State: frame.Busy})
	queue := frame.WorktreeArgs{Action: frame.WorktreeLand, Path: "x", NoWait: true}
	_, err := host.Call[any](l.Context(), l.Operator(), host.ToolCall{Tool: frame.ToolWorktree, Args: queue, Env: l.Env, Cwd: l.Dir})
	rig.Must(t, err)
	l.Eventually("it has passed", func() bool { return strings.Count(l.read(l.notes, "passed"), "\n") == 2 })
	l.refused(l.Run("worktree", "merge", "x"), "other is in the middle of a turn")
	l.mainHas("")
	go func() { _, _ = rig.Try[any](other, frame.ToolWait, frame.WaitArgs{}) }() // it ends with the test
	l.Eventually("it has landed", func() bool { return len(l.list()) == 1 })
	l.mainHas("x")
}

func TestLandNeedsTheRunAllowanceOfAnAgentThatOnlyEdits(t *testing.T) {
	l := newLandRig(t)
	edits := frame.Permissions{Modes: frame.Modes{Runtime: frame.AutoAcceptEdits, Interaction: frame.InteractionDefault}}
	lead := l.Mounted(fake.Command{Role: "lead", Origin: frame.Origin{Permissions: edits}})
	l.addAs(lead, "x")
	for _, answer := range []string{"deny", "approve"} {
		landed := make(chan error, 1)
		go func() {
			_, err := rig.Try[any](lead, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeLand, Branch: "x"})
			landed <- err
		}()
		l.Eventually("the person is asked", func() bool { return strings.Contains(l.OK("approvals"), "landing") })
		l.same(l.runs(), 0)
		l.OK(answer, "lead")
		l.same(<-landed == nil, answer == "approve")
	}
	l.mainHas("x")
}

func finishTask(worker *rig.Agent, task frame.Assign) {
	rig.Call[frame.Completed](worker, frame.ToolComplete, frame.CompleteArgs{Outcome: frame.OutcomeDone, Summary: "Mended.", TaskID: task.TaskID})
}

func TestConflictGoesBackToTheWorkerAndLandsWhenMended(t *testing.T) {
	l := newLandRig(t)
	l.git(l.Dir, "config", "merge.ff", "only")
	path := l.branch("x", "same")
	gittest.Commit(t, l.Dir, "same", "main\n")
	worker := l.Mounted(fake.Command{Role: "worker", Origin: frame.Origin{Cwd: path}})
	l.lands("conflict", "worker")
	task := worker.Mail()
	l.has(task.Text, "It conflicts in same.")
	l.same(l.list()[1].Landing, "handed back")
	l.Crash()

	l.Eventually("it has reconnected", func() bool { return l.Role("worker").State != frame.Disconnected })
	sync := frame.WorktreeArgs{Action: frame.WorktreeSync, Path: "worker"}
	l.has(rig.Call[frame.WorktreeSynced](worker, frame.ToolWorktree, sync).Text, "conflicts with main in same")
	l.has(l.read(path, "same"), "<<<<<<<")
	gittest.Write(t, path, "same", "both\n")
	finishTask(worker, task)
	l.Eventually("the operator is told", func() bool { return strings.Contains(l.OK("log"), "Landed x on main") })
	l.same(l.read(l.Dir, "same"), "both\n")
	l.same(l.git(l.Dir, "rev-list", "--merges", "main"), "")
	l.onlyPassed()
}

func TestFailureGoesBackTwiceAndThenTheAskerIsTold(t *testing.T) {
	l := newLandRig(t)
	lead := l.Resident("lead")
	l.OK("allow", "--run")
	worker := l.Mounted(fake.Command{Role: "worker", Origin: frame.Origin{Cwd: l.addAs(lead, "bad")}})
	first := rig.Call[[]frame.Landing](lead, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeLand, Path: "worker"}).Data[0]
	l.same(string(first.Outcome)+" "+first.HandedTo, "tests_failed worker")
	for range 2 {
		task := worker.Mail()
		l.has(task.Text, "the suite is broken")
		finishTask(worker, task)
		l.has(lead.Mail().Text, "[bedsit saw] Branch x against main: 1 commit, 1 file changed, nothing uncommitted, tests failed. Files: bad.")
	}
	l.has(lead.Mail().Text, "has tried twice")
	worker.ExpectNo(frame.OpAssign)
	l.mainHas("")
}

// addAs has an agent add a worktree on the branch x, and commits a file there.
func (l *landRig) addAs(owner *rig.Agent, file string) string {
	path := rig.Call[frame.WorktreeAdded](owner, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeAdd, Branch: "x"}).Data.Path
	gittest.Commit(l.T, path, file, "")
	return path
}

func TestLandingEndsWhenItsWorkerDies(t *testing.T) {
	l := newLandRig(t)
	worker := l.Mounted(fake.Command{Role: "worker", Origin: frame.Origin{Cwd: l.branch("x", "bad")}})
	l.lands("tests_failed", "x")
	worker.Kill()
	l.Eventually("it has ended", func() bool { return l.list()[1].Landing == "" })
	l.has(l.OK("log"), "x did not land")
}

// holdTests makes the next test run wait until the returned function is called.
func (l *landRig) holdTests() (release func()) {
	gittest.Write(l.T, l.notes, "during", fmt.Sprintf("until [ -e %s/go ]; do sleep 0.02; done", l.notes))
	return func() { gittest.Write(l.T, l.notes, "go", "") }
}

func TestEndOfOneLandingIsNotLostWhileItsCallWaitsForAnother(t *testing.T) {
	for _, interrupted := range []bool{false, true} {
		t.Run(fmt.Sprint("interrupted ", interrupted), func(t *testing.T) {
			l := newLandRig(t)
			worker := l.Mounted(fake.Command{Role: "worker", Origin: frame.Origin{Cwd: l.branch("x", "same")}})
			l.branch("y", "y")
			gittest.Commit(t, l.Dir, "same", "main\n")
			release := l.holdTests()
			defer release()
			var answer strings.Builder
			land := l.Command("land", "x", "y")
			land.Stdout, land.Stderr = &answer, &answer
			rig.Must(t, land.Start())
			task := worker.Mail()
			l.Eventually("the tests run", func() bool { return l.runs() == 1 })
			rig.Call[frame.Completed](worker, frame.ToolComplete, frame.CompleteArgs{Outcome: frame.Failed, Summary: "Too hard.", TaskID: task.TaskID})
			if interrupted {
				rig.Must(t, land.Process.Kill())
				l.Eventually("the operator is told", func() bool { return strings.Contains(l.OK("log"), "x did not land") })
			}
			release()
			_ = land.Wait() // it fails either way
			if !interrupted {
				l.has(answer.String(), "The task of mending it ended as failed")
			}
		})
	}
}

func TestAskerIsToldThoughSomebodyElseWaitsForTheSameLanding(t *testing.T) {
	l := newLandRig(t)
	lead := l.Resident("lead")
	l.OK("allow", "--run")
	l.addAs(lead, "x")
	release := l.holdTests()
	rig.Call[[]frame.Landing](lead, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeLand, Path: "x", NoWait: true})
	l.branch("y", "y")
	land := l.Command("land", "x", "y")
	rig.Must(t, land.Start())
	l.Eventually("the operator waits too", func() bool { return strings.Count(l.OK("worktree", "ls", "--json"), `"landing"`) == 2 })
	release()
	rig.Must(t, land.Wait())
	l.has(lead.Mail().Text, "Landed x on main")
}

func TestAskerIsToldWhenSomebodyTakesItsLandingOver(t *testing.T) {
	l := newLandRig(t)
	lead := l.Resident("lead")
	l.OK("allow", "--run")
	path := l.addAs(lead, "bad")
	l.Mounted(fake.Command{Role: "worker", Origin: frame.Origin{Cwd: path}})
	rig.Call[[]frame.Landing](lead, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeLand, Path: "x"})
	l.git(path, "mv", "bad", "good")
	l.lands("landed", "x")
	l.has(lead.Mail().Text, "operator has taken over the landing of x")
}

func TestLandTestsNoCommitWithWhatAHookHasBuilt(t *testing.T) {
	l := newLandRig(t)
	gittest.Write(t, l.Dir, ".git/info/exclude", "built")
	gittest.Commit(t, l.Dir, ".bedsit.toml", "[test]\ncommand = ['/bin/sh', '-c', '[ -e built ]']\n")
	l.git(l.add("x"), "rm", "--quiet", "a.txt")
	for name, script := range map[string]string{"pre-commit": "", "post-checkout": "[ ! -e a.txt ] || : >built"} {
		gittest.Write(t, l.Dir, ".git/hooks/"+name, "#!/bin/sh\n"+script+"\n")
		rig.Must(t, os.Chmod(filepath.Join(l.Dir, ".git/hooks", name), 0o755))
	}
	l.has(l.lands("tests_failed", "x"), "fail once it is merged")
}
