package resident_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// worktreeRig is a sidecar whose callers work in a repository. The sidecar itself has no PATH.
type worktreeRig struct{ *rig.Rig }

func newWorktreeRig(t testing.TB) *worktreeRig {
	r := rig.New(t)
	r.Dir = gittest.Repo(t)
	serve := r.Command("serve")
	serve.Env = append(serve.Env, "PATH=", "GIT_DIR=/nowhere")
	r.ServeWith(serve)
	r.Env = append(r.Env, gittest.Env()...)
	return &worktreeRig{r}
}

func (w *worktreeRig) git(dir string, args ...string) string {
	w.T.Helper()
	return gittest.Run(w.T, dir, args...)
}

func (w *worktreeRig) read(dir, name string) string {
	w.T.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	rig.Must(w.T, err)
	return string(text)
}

func (w *worktreeRig) same(got, want any) {
	w.T.Helper()
	if got != want {
		w.T.Fatalf("got %#v, want %#v", got, want)
	}
}

func (w *worktreeRig) add(branch string) string {
	w.T.Helper()
	return strings.TrimSpace(w.OK("worktree", "add", branch))
}

func (w *worktreeRig) list() (list []frame.Worktree) {
	w.T.Helper()
	rig.Must(w.T, json.Unmarshal([]byte(w.OK("worktree", "ls", "--json")), &list))
	return list
}

func (w *worktreeRig) refused(ran fake.Ran, words string) {
	w.T.Helper()
	if ran.Code != 1 || !strings.Contains(ran.Stderr, words) {
		w.T.Fatalf("exited %d with %q, want a refusal with %q", ran.Code, ran.Stderr, words)
	}
}

func TestResidentAddsMergesAndRemovesAWorktree(t *testing.T) {
	t.Parallel()
	w := newWorktreeRig(t)
	lead := w.Resident("lead")
	path := rig.Call[frame.WorktreeAdded](lead, frame.ToolWorktree, frame.WorktreeArgs{Action: "add", Branch: "x"}).Data.Path
	gittest.Commit(t, path, "b.txt", "work")
	worker := w.Mounted(fake.Command{Role: "worker", Origin: frame.Origin{Cwd: path}})
	listed := rig.Call[[]frame.Worktree](worker, frame.ToolWorktree, frame.WorktreeArgs{Action: "ls"})
	w.same(listed.Text, w.Dir+": main; inside: lead\n"+path+": x; merges into main; owner lead; inside: worker; 1 commit, 1 file changed, nothing uncommitted, untested")

	merge := frame.WorktreeArgs{Action: "merge", Branch: "x"}
	_, err := rig.Try[any](worker, frame.ToolWorktree, merge)
	w.same(frame.CodeOf(err), frame.Forbidden)
	// The worktree stays with the process.
	lead.Replace(fake.DoSwitch, "next", frame.Reason("new"))
	rig.Call[frame.WorktreeMerged](lead, frame.ToolWorktree, merge)
	w.same(w.read(w.Dir, "b.txt"), "work")

	w.refused(w.Run("worktree", "rm", "--force", "x"), "live resident inside: worker")
	// Nor does an agent stop counting because it has yet to reconnect.
	w.Freeze(worker.PID())
	w.Crash()
	w.same(w.Role("worker").State, frame.Disconnected)
	w.refused(w.Run("worktree", "rm", "--force", "x"), "live resident inside: worker")

	worker.Kill()
	w.AwaitState("worker", frame.Offline)
	w.AwaitState("lead", frame.Idle)
	w.same(strings.Contains(w.OK("worktree", "prune"), "belongs to lead, which is alive"), true)
	removed := rig.Call[frame.WorktreeRemoved](lead, frame.ToolWorktree, frame.WorktreeArgs{Action: "rm", Path: path})
	w.same(removed.Text, "Removed "+path+" and the branch x")
}

func TestWorktreeOfALaunchThatIsStillStartingStays(t *testing.T) {
	s := newStage(t)
	w, lead := &worktreeRig{s.Rig}, s.lead(frame.Modes{})
	launched := s.begin(lead, asking(frame.LaunchAgent{Role: "slow", Workspace: frame.InNewWorktree, Branch: "x"}))
	s.noted("slow", "pid")
	w.same(w.Role("slow").State, frame.Starting)
	w.refused(w.Run("worktree", "rm", "--force", "x"), "inside")
	w.OK("stop", "slow")
	<-launched
	rig.Call[frame.WorktreeRemoved](lead, frame.ToolWorktree, frame.WorktreeArgs{Action: "rm", Branch: "x"})
}

func TestAgentCountsWhereItMountedAndWhereItIsNow(t *testing.T) {
	t.Parallel()
	w := newWorktreeRig(t)
	agent := w.Mounted(fake.Command{Role: "rover", Origin: frame.Origin{Cwd: w.add("first")}})
	agent.Declare(frame.Activity{Cwd: w.add("second")})
	for _, branch := range []string{"first", "second"} {
		w.refused(w.Run("worktree", "rm", branch), "live resident inside: rover")
	}
	agent.Declare(frame.Activity{Cwd: w.Dir, State: frame.Busy})
	gittest.Commit(t, w.list()[2].Path, "b.txt", "work")
	w.refused(w.Run("worktree", "merge", "second"), "rover is in the middle of a turn")
	agent.Declare(frame.Activity{State: frame.Idle})
	w.OK("worktree", "merge", "second")
	w.OK("worktree", "rm", "second")
}

func TestWhoMayOnlyListWorktrees(t *testing.T) {
	t.Parallel()
	w := newWorktreeRig(t)
	w.add("x")
	changes := []frame.WorktreeArgs{{Action: "add", Branch: "y"}, {Action: "merge", Branch: "x"}, {Action: "rm", Branch: "x"}, {Action: "prune"}}
	for _, modes := range []frame.Modes{{Interaction: frame.Plan}, {Runtime: frame.ApprovalRequired}} {
		origin := frame.Origin{Host: "codex"}
		origin.Modes = modes
		agent := w.Mounted(fake.Command{Origin: origin})
		w.same(len(rig.Call[[]frame.Worktree](agent, frame.ToolWorktree, frame.WorktreeArgs{Action: "ls"}).Data), 2)
		for _, args := range changes {
			_, err := rig.Try[any](agent, frame.ToolWorktree, args)
			w.same(err != nil && strings.Contains(err.Error(), "may not add, merge or remove"), true)
		}
	}
	agent := w.Resident("free")
	w.same(agent.Shell("worktree", "ls").Code, 0)
	for _, args := range changes {
		w.refused(agent.Shell(strings.Fields("worktree "+string(args.Action)+" "+args.Branch)...), "may only read and run tests")
	}
	w.same(len(w.list()), 2)
}

func TestWorktreeToolRefusesWhatItWouldIgnore(t *testing.T) {
	t.Parallel()
	w := newWorktreeRig(t)
	agent := w.Resident("lead")
	for want, args := range map[string]frame.WorktreeArgs{
		"add takes no dry_run": {Action: "add", Branch: "x", DryRun: true},
		"prune takes no force": {Action: "prune", Force: true},
		"is no action":         {Action: "delete"},
		"name the worktree to": {Action: "rm"},
		"not both":             {Action: "rm", Path: "a", Branch: "b"},
		"NUL":                  {Action: "add", Branch: "x", Base: "a\x00"},
	} {
		if _, err := rig.Try[any](agent, frame.ToolWorktree, args); frame.CodeOf(err) != frame.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	w.Env = append(w.Env, "PATH=/nowhere")
	w.refused(w.Run("worktree", "add", "x"), "install it")
}

func TestWorktreeWithATestRunInsideStays(t *testing.T) {
	t.Parallel()
	w, gate := newWorktreeRig(t), gittest.Dir(t)
	gittest.Commit(t, w.Dir, ".bedsit.toml", "[test]\ncommand = ['/bin/sh', '-c', 'cd "+gate+"; touch began; until [ -e open ]; do sleep 0.05; done']\n")
	run := w.Command("test")
	run.Dir = w.add("x")
	rig.Must(t, run.Start())
	w.Eventually("the run has begun", func() bool {
		_, err := os.Stat(filepath.Join(gate, "began"))
		return err == nil
	})
	w.refused(w.Run("worktree", "rm", "--force", "x"), "a test run of operator inside")
	gittest.Write(t, gate, "open", "")
	_ = run.Wait() // its verdict does not matter
	w.OK("worktree", "rm", "x")
}
