//go:build realhosts

package conformance

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// The files of the project, and what the workers make of them.
const (
	sumSource = "export const sum = (a, b) => a + b\n"
	sumBroken = "export const sum = (...all) => all.length\n"
	sumMended = "export const sum = (...all) => all.reduce((a, b) => a + b, 0)\n"
	sumTest   = "import { expect, test } from 'vitest'\nimport { sum } from './sum.js'\ntest('adds', () => expect(sum(2, 3)).toBe(5))\n"

	menuOfTea    = "export const menu = ['tea']\n"
	menuOfCoffee = "export const menu = ['coffee']\n"
	menuOfBoth   = "export const menu = ['tea', 'coffee']\n"
)

// On default settings, a lead gives three hosts a task each. The coffee conflicts
// with the tea, and the change to sum breaks a test. Each worker mends its own.
func TestATeamLandsItsWorkAfterOneQuestion(t *testing.T) {
	claude := only(t, "claude")
	codex, pi := claude.beside("codex"), claude.beside("pi")
	claude.addVitestProject()
	codex.firstRun()
	lead := claude.start()

	teaLanded := make(chan struct{})
	worktree := func(s *stage, action frame.WorktreeAction, message string) realhost.Step {
		return s.use(frame.ToolWorktree, frame.WorktreeArgs{Action: action, Message: message})
	}
	runTests := func(s *stage) realhost.Step { return s.use(frame.ToolRunTests, fields{}) }
	codexWrites := func(text string) realhost.Step {
		return call("apply_patch", "*** Begin Patch\n*** Add File: menu.js\n+"+text+"*** End Patch")
	}
	piWrites := func(text string) realhost.Step { return call("write", fields{"path": "sum.js", "content": text}) }
	launch := frame.LaunchArgs{Agents: []frame.LaunchAgent{
		claude.worker("tea", call("Write", fields{"file_path": "menu.js", "content": menuOfTea}),
			runTests(claude), worktree(claude, frame.WorktreeCommit, "Serve tea"), claude.complete("Tea is served.")),
		codex.worker("coffee", codexWrites(menuOfCoffee),
			runTests(codex), worktree(codex, frame.WorktreeCommit, "Serve coffee"), realhost.After(teaLanded, codex.complete("Coffee is served."))),
		pi.worker("sum", piWrites(sumBroken), worktree(pi, frame.WorktreeCommit, "Sum any count"), pi.complete("It sums.")),
	}}
	claude.model.On("could not land your branch coffee", worktree(codex, frame.WorktreeSync, ""), codexWrites(menuOfBoth),
		worktree(codex, frame.WorktreeCommit, "Serve both"), codex.complete("Both are served."))
	claude.model.On("could not land your branch sum", worktree(pi, frame.WorktreeSync, ""), piWrites(sumMended),
		runTests(pi), worktree(pi, frame.WorktreeCommit, "Mend the sum"), pi.complete("It sums rightly."))
	lead.begin(claude.use(frame.ToolLaunch, launch), claude.use(frame.ToolWait, frame.WaitArgs{All: true}))

	lead.awaitEvent(frame.EventApproval, "", "")
	var open []frame.Approval
	rig.Must(t, json.Unmarshal([]byte(claude.bedsit("approvals", "--json")), &open))
	want(t, "the kind of the question", open[0].Kind, frame.ApproveRun)
	claude.bedsit("approve", open[0].ID, "--always")

	lead.awaitEvent(frame.EventLanding, "tea", frame.Landed)
	close(teaLanded)
	lead.awaitEvent(frame.EventLandingReturned, "coffee", frame.LandConflict)
	lead.awaitEvent(frame.EventLandingReturned, "sum", frame.LandTestsFailed)
	lead.awaitEvent(frame.EventLanding, "coffee", frame.Landed)
	lead.awaitEvent(frame.EventLanding, "sum", frame.Landed)

	git := func(args ...string) string { return claude.home.Run(append([]string{"git"}, args...)...) }
	want(t, "the files on main", git("show", "main:menu.js", "main:sum.js"), menuOfBoth+sumMended)
	want(t, "the person's checkout", git("status", "--porcelain"), "")
	want(t, "the branches", git("branch", "--format=%(refname:short)"), "main\n")
	for _, commit := range strings.Fields(git("rev-list", "--first-parent", "main", "--", "sum.js")) {
		want(t, "whether main ever held the broken sum", git("show", commit+":sum.js") == sumBroken, false)
	}
	for _, worker := range launch.Agents {
		gone := claude.roleInfo(worker.Role)
		want(t, "the state of "+worker.Role, gone.State, frame.Offline)
		want(t, "whether the worktree of "+worker.Role+" is left", exists(gone.Cwd), false)
		claude.model.Wait("news for the lead of "+worker.Branch+"'s landing", func(r realhost.Request) bool {
			return strings.Contains(r.Text(realhost.User), promptPrefix) && strings.Contains(r.Text(realhost.User, realhost.Tool), "Landed "+worker.Branch)
		})
	}
	want(t, "the worktrees", strings.Count(claude.bedsit("worktree", "ls", "--json"), `"path"`), 1)
	wantCount(t, claude.bedsit("events", "--limit=10000", "--json"), `"kind":"approval"`, 1)
	// No worker's own run of the tests, and none of its commits, was refused.
	for _, summary := range []string{"Serve tea", "Serve coffee", "Serve both", "Sum any count", "Mend the sum"} {
		wantIn(t, git("log", "--format=%s", "main"), summary)
	}
	for _, worker := range launch.Agents {
		wantIn(t, claude.bedsit("events", "--limit=10000"), worker.Role+"'s tests: passed")
	}
}

// addVitestProject commits a project with one test, and installs its dependencies.
func (s *stage) addVitestProject() {
	installed := string(realhost.Install(s.t, "vitest@5.1.2", "vite@7.3.1"))
	s.home.AddPath(realhost.Install(s.t, "node@22.24.0").Bin())
	s.home.Run("cp", "-RP", filepath.Join(installed, "node_modules"), filepath.Join(installed, "package-lock.json"), ".")
	for name, text := range map[string]string{
		"package.json": `{"type": "module", "scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "5.1.2", "vite": "7.3.1"}}`,
		".gitignore":   "node_modules\n",
		"sum.js":       sumSource,
		"sum.test.js":  sumTest,
	} {
		s.home.WriteFile(filepath.Join(s.home.Project, name), text)
	}
	s.home.Run("sh", "-c", "git add . && git commit --quiet --message='Add sum'")
}

// worker scripts an agent of the stage's host, and returns the request to launch it on a branch of its name.
func (s *stage) worker(name string, steps ...realhost.Step) frame.LaunchAgent {
	// The lead is shown the start of the task again, and must not take the cue for its own.
	cue := s.unique("task-")
	s.model.On(cue, steps...)
	task := "See to the " + name + "." + strings.Repeat("\nWork carefully.", 30) + "\n" + cue
	return frame.LaunchAgent{Host: s.host, Role: name, Branch: name, Workspace: frame.InNewWorktree, Land: true, Task: task}
}

// awaitEvent waits for an event of a kind: with that id and outcome, if they are given.
func (s *stage) awaitEvent(kind frame.EventKind, id string, outcome frame.LandOutcome) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the events:\n%s", s.rig.Run("events").Stdout)
		}
	}()
	var query frame.EventsQuery
	s.await(strings.Join([]string{"the event", string(kind), id, string(outcome)}, " "), func() bool {
		var page frame.Events
		rig.Must(s.t, s.rig.Ask(frame.OpEvents, query, &page))
		query.After = page.Next
		for _, e := range page.Events {
			if e.Kind == kind && (id == "" || e.ID == id && e.Outcome == string(outcome)) {
				return true
			}
		}
		return false
	})
}
