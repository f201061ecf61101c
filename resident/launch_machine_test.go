package resident_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// twoClones is a laptop with the hub and a box on which agents can be launched, each with a clone of one repository.
type twoClones struct {
	laptop *rig.Hub
	box    *stage
}

func newTwoClones(t *testing.T) twoClones {
	box, laptop := newStage(t), rig.New(t)
	origin := filepath.Join(gittest.Dir(t), "app.git")
	gittest.Run(t, box.Dir, "clone", "--bare", ".", origin)
	gittest.Run(t, box.Dir, "remote", "add", "upstream", "file://"+origin)
	gittest.Write(t, program.Env(box.Env).Get("HOME"), ".profile", "echo Welcome.\nexport PATH="+box.files+" FROM_PROFILE=1\n")
	laptop.Dir, laptop.Env = gittest.Dir(t), gittest.Env().With(laptop.Env...).With("LAPTOPS_SECRET=1")
	gittest.Run(t, laptop.Dir, "clone", origin, ".")
	laptop.Serve()
	hub := laptop.ServeHub("laptop", "--listen", "127.0.0.1:0")
	box.OK("join", hub.Invite("box"))
	hub.AwaitMachine("box", frame.MachineOnline)
	return twoClones{hub, box}
}

func (m twoClones) refused(code frame.Code, text string, args ...string) {
	m.box.t.Helper()
	ran := m.laptop.Run(append(args, "--json")...)
	wantText(m.box.t, ran.Stdout+ran.Stderr, string(code), text)
	wantEqual(m.box.t, "the exit status", ran.Code != 0, true)
}

func TestALaunchOnAnotherMachine(t *testing.T) {
	m := newTwoClones(t)
	laptop, box := m.laptop, m.box
	launch := func(more ...string) []string {
		return append([]string{"launch", "pi", "--machine", "box", "Work."}, more...)
	}
	m.refused(frame.MachineDenied, "bedsit allow --machine laptop --launch", launch()...)
	box.OK("allow", "--machine", "laptop")
	m.refused(frame.MachineDenied, "--launch", launch()...)
	box.OK("allow", "--machine", "laptop", "--launch", "--mode", "auto-accept-edits")
	m.refused(frame.UnknownMachine, "box", launch("--machine", "bix")...)
	m.refused(frame.Invalid, "push its branch", launch("--land")...)
	m.refused(frame.Invalid, "always gets a new worktree", launch("--root")...)
	m.refused(frame.RuntimeEscalationDenied, "on box: laptop may launch in auto-accept-edits at most", launch("--mode", "full-access")...)
	inClone := laptop.Dir
	laptop.Dir = gittest.Dir(t)
	m.refused(frame.ProjectNotFound, "launch from a clone", launch()...)
	laptop.Dir = inClone
	m.refused(frame.InvalidRequest, "run it on box", "open", "worker@box")

	commit := gittest.Commit(t, laptop.Dir, "new.txt", "pushed")
	m.refused(frame.CommitNotFound, "push it first", launch("--request-id", "once")...)
	box.expectNothingLaunched()

	gittest.Run(t, laptop.Dir, "push")
	gittest.Write(t, laptop.Dir, "unsaved.txt", "stays")
	ended := make(chan fake.Ran, 1)
	go func() { ended <- laptop.Run(launch("--request-id", "once", "--role", "worker", "--wait")...) }()
	worker := box.child("worker")
	var task frame.Assign
	rig.Must(t, worker.Next(box.Context(), frame.OpAssign, &task))
	wantEqual(t, "the task", task.Envelope.From.Role.Role+": "+task.Envelope.Body.Text, "operator@laptop: Work.")
	there := box.shown("worker")
	wantEqual(t, "its mode", there.Runtime, frame.AutoAcceptEdits)
	wantEqual(t, "its base", gittest.Run(t, there.Worktree, "rev-parse", "HEAD"), commit)
	env := box.noted("worker", "env")
	if !slices.Contains(env, "FROM_PROFILE=1") || slices.Contains(env, "LAPTOPS_SECRET=1") {
		t.Errorf("its environment is not that of a login shell on the box: %q", env)
	}

	var again frame.Launches
	rig.Must(t, json.Unmarshal([]byte(laptop.OK(launch("--request-id", "once", "--role", "other", "--json")...)), &again))
	if got := again.Agents[0]; !again.Repeat || got.Role != "worker@box" || got.TaskID != task.TaskID || got.Base != commit {
		t.Errorf("the same request id gave %+v", again)
	}

	work := gittest.Commit(t, there.Worktree, "work.txt", "done")
	rig.Must(t, worker.Call(box.Context(), frame.ToolComplete, frame.CompleteArgs{Outcome: frame.OutcomeDone, Summary: "Added."}, nil))
	ran := <-ended
	wantEqual(t, "the exit status after "+ran.Stdout+ran.Stderr, ran.Code, 0)
	wantText(t, ran.Stdout, "Added.", there.Branch, work[:12])
	wantText(t, ran.Stderr, "worker@box", "from commit "+commit[:12], "uncommitted changes")

	gittest.Run(t, box.Dir, "remote", "rename", "upstream", "origin")
	ran = laptop.Run(launch("--role", "dies", "--from-origin", "--wait")...)
	wantText(t, ran.Stdout+ran.Stderr, "No API key found.", "`bedsit open dies` on box")
	wantEqual(t, "the exit status when it never mounts", ran.Code, 1)

	gittest.Write(t, "/", laptop.Place.Config(), "[launch]\nmax_depth = 0\n")
	m.refused(frame.Forbidden, "max_depth", launch()...)
	wantText(t, laptop.OK("stop", "--all"), "worker@box", "has ended")
	wantEqual(t, "its state on the box", box.shown("worker").State, frame.LaunchEnded)

	gittest.Write(t, "/", laptop.Place.Config(), "")
	laptop.OK(launch("--role", "second")...)
	laptop.OK("leave")
	told := awaitEvent(box.Rig, frame.EventNote, frame.Operator)
	wantText(t, told.Text, "launched from laptop still run here", "laptop has left", "`bedsit stop second`")
	wantEqual(t, "the box's person is called", told.NeedsYou, true)
}

func TestALeadLaunchesOnAnotherMachineWithinItsOwnModes(t *testing.T) {
	m := newTwoClones(t)
	laptop, box := m.laptop, m.box
	box.OK("allow", "--machine", "laptop", "--launch")
	mount := func(role string, modes frame.Modes) *rig.Agent {
		return laptop.Mounted(fake.Command{Role: role, Origin: frame.Origin{Host: "pi", Permissions: frame.Permissions{Modes: modes}}})
	}
	lead, planner := mount("lead", frame.Modes{Runtime: frame.AutoAcceptEdits}), mount("planner", frame.Modes{Interaction: frame.Plan})
	box.refused(planner, asking(frame.LaunchAgent{Machine: "box"}), frame.Forbidden, "plan")
	box.refused(lead, asking(frame.LaunchAgent{Machine: "box", Runtime: frame.RuntimeAuto}), frame.RuntimeEscalationDenied, "more than its launcher")
	box.refused(lead, asking(frame.LaunchAgent{Machine: "box"}, frame.LaunchAgent{}), frame.Invalid, "one machine")
	taken := box.Resident("taken")
	box.refused(lead, asking(frame.LaunchAgent{Role: "first@box"}, frame.LaunchAgent{Role: "taken@box"}), frame.RoleTaken, "agent 2")
	taken.ExpectNo(frame.OpAssign)
	box.expectNothingLaunched()

	// The launcher's sidecar is away from before the launch is accepted, and the box's is killed in the middle of it.
	whileHeld := box.holdUpGit()
	once := asking(frame.LaunchAgent{Role: "worker@box"})
	once.RequestID = "once"
	outcome := box.begin(lead, once)
	whileHeld(func() {
		laptop.Signal(syscall.SIGKILL)
		box.Signal(syscall.SIGKILL)
	})
	box.Serve()
	worker := box.child("worker")
	var task frame.Assign
	rig.Must(t, worker.Next(box.Context(), frame.OpAssign, &task))
	wantEqual(t, "its mode", box.shown("worker").Runtime, frame.AutoAcceptEdits)
	wantEqual(t, "the box's worktrees", strings.Count(gittest.Run(t, box.Dir, "worktree", "list"), "\n"), 1)
	laptop.Serve()
	wantRefusal(t, (<-outcome).err, frame.CodeInternal)
	wantText(t, lead.Mail().Envelope.Body.Text, "was accepted", "worker@box", task.TaskID)
	wantEqual(t, "the task of a retry", rig.Call[frame.Launches](lead, frame.ToolLaunch, once).Data.Agents[0].TaskID, task.TaskID)

	rig.Must(t, worker.Call(box.Context(), frame.ToolSend, map[string]string{"to": "lead@laptop", "text": "Which one?"}, nil))
	laptop.Eventually("the lead has the question", func() bool { return lead.Mail().Envelope.Body.Text == "Which one?" })
	wantText(t, rig.Call[frame.Launches](lead, frame.ToolLaunch, frame.LaunchArgs{Output: "worker@box"}).Text, "> worker is up")
	box.refused(planner, frame.LaunchArgs{Stop: "worker@box"}, frame.Forbidden, "on box")
	box.refused(lead, frame.LaunchArgs{Stop: "taken@box"}, frame.Forbidden, "on box")
	wantText(t, rig.Call[frame.Launches](lead, frame.ToolLaunch, frame.LaunchArgs{Stop: "worker@box"}).Text, "has ended")
	wantText(t, lead.Mail().Envelope.Body.Text, "stopped by lead@laptop")

	laptop.StopHub(syscall.SIGKILL)
	laptop.AwaitMachine("box", frame.MachineUnreachable)
	box.refused(lead, asking(frame.LaunchAgent{Machine: "box"}), frame.CodeMachineUnreachable, "box")
}
