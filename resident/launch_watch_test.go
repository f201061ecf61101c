package resident_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// process returns the stand-in that was launched for a role.
func (s *stage) process(role string) peer.Process {
	pid, _ := strconv.Atoi(s.noted(role, "pid")[0])
	process, err := peer.Find(pid)
	rig.Must(s.t, err)
	return process
}

func (s *stage) shown(role string) (launched frame.Launched) {
	rig.Must(s.t, json.Unmarshal([]byte(s.OK("open", role, "--json")), &launched))
	return launched
}

func (s *stage) awaitReconnect(a *rig.Agent) {
	s.Eventually(a.Welcome.Role+" is back", func() bool { return a.Call(s.Context(), frame.ToolWho, frame.WhoArgs{}, nil) == nil })
}

func TestLaunchRetryReturnsTheFirstLaunch(t *testing.T) {
	s := newStage(t)
	own, other, tree := s.Dir, gittest.Repo(t), filepath.Join(gittest.Dir(t), "tree")
	s.Dir = other
	s.OK("ls")
	s.Dir = own
	gittest.Run(t, own, "worktree", "add", "-b", "feature", tree)
	lead := s.lead(frame.Modes{})
	args := asking(frame.LaunchAgent{Branch: "main", Runtime: frame.FullAccess}, frame.LaunchAgent{Path: tree}, frame.LaunchAgent{Workspace: frame.InNewWorktree})
	args.RequestID = "fan-out"

	a, b := s.begin(lead, args), s.begin(lead, args)
	first, second := <-a, <-b
	if first.err != nil || second.err != nil || first.Repeat == second.Repeat {
		t.Fatalf("two calls at once: %+v and %+v", first, second)
	}

	gittest.Run(t, own, "switch", "--create", "other")
	rig.Must(t, os.RemoveAll(tree))
	lead.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Narrowest()}})
	s.Crash()
	s.awaitReconnect(lead)
	third := <-s.begin(lead, args)
	if third.err != nil || !third.Repeat {
		t.Fatalf("got %+v", third)
	}
	for i, want := range first.Agents {
		for _, got := range []frame.Launched{second.Agents[i], third.Agents[i]} {
			if got.Role != want.Role || got.TaskID != want.TaskID || got.Dir != want.Dir || got.Modes != want.Modes {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
	}
	if ran, _ := filepath.Glob(filepath.Join(s.files, "*.args")); len(ran) != 3 {
		t.Errorf("these ran: %q", ran)
	}
	args.Agents[1].Project = other
	s.refused(lead, args, frame.InvalidRequest, "not in "+other)
}

func TestLaunchCutShortByACrashStartsOnlyOnItsRetry(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	args := asking(frame.LaunchAgent{Role: "first"}, frame.LaunchAgent{Role: "second", Workspace: frame.InNewWorktree})
	args.RequestID = "once"
	whileHeld := s.holdUpGit()
	cut := s.begin(lead, args)
	whileHeld(func() { s.Signal(syscall.SIGKILL) })
	if (<-cut).err == nil {
		t.Fatal("a killed sidecar answered")
	}
	s.Serve()
	s.awaitReconnect(lead)
	if ran, _ := filepath.Glob(filepath.Join(s.files, "*.args")); len(ran) > 0 {
		t.Errorf("these ran without being accepted: %q", ran)
	}
	if got := <-s.begin(lead, args); got.err != nil || got.Repeat {
		t.Fatalf("the retry got %+v", got)
	}
	wantEqual(t, "worktrees", strings.Count(gittest.Run(t, s.Dir, "worktree", "list"), "bedsit/second-"), 1)
}

func TestLaunchThatDiesBeforeItMountsFailsItsTask(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	const output = "No API key found.\n[pi: exit status 3]"
	got := s.launch(lead, frame.LaunchAgent{Role: "dies"})
	if got.State != frame.LaunchFailed || got.Output != output {
		t.Errorf("got %+v", got)
	}
	if text := lead.Mail().Envelope.Body.Text; !strings.Contains(text, "ended before it mounted") || !strings.HasSuffix(text, output) {
		t.Errorf("the launcher is told %q", text)
	}
	if ran := s.Run("wait", got.TaskID); !strings.Contains(ran.Stderr, "failed") {
		t.Errorf("the task: %+v", ran)
	}
	s.Resident("dies").ExpectNo(frame.OpAssign) // the role is free, and owes nothing
}

func TestLaunchOutlivesTheSidecar(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	s.launch(lead, frame.LaunchAgent{Role: "running"})
	cut := s.begin(lead, asking(frame.LaunchAgent{Role: "slow", Runtime: frame.ApprovalRequired}, frame.LaunchAgent{Role: "slow-dies-unseen"}, frame.LaunchAgent{Role: "slow-dies-later"}))
	running, unseen, later, child := s.process("running"), s.process("slow-dies-unseen"), s.process("slow-dies-later"), s.child("slow")
	lead.Kill() // nobody waits for them
	<-cut
	s.Signal(syscall.SIGKILL)
	rig.Must(t, syscall.Kill(unseen.PID, syscall.SIGKILL))
	rig.Must(t, unseen.Wait(s.Context()))
	s.Serve()

	if err := s.Host().Start(fake.Command{Role: "slow", Session: "stranger"}); frame.CodeOf(err) != frame.RoleTaken {
		t.Errorf("a stranger asking for a reserved role got %v", err)
	}
	rig.Must(t, child.Do(s.Context(), fake.Command{Do: fake.DoStart, Session: s.noted("slow", "args")[1]}, nil))
	rig.Must(t, child.Next(s.Context(), frame.OpAssign, nil))
	if role := s.Role("slow"); role.Runtime != frame.ApprovalRequired || s.shown("slow").State != frame.LaunchRunning {
		t.Errorf("got %+v", role)
	}

	rig.Must(t, syscall.Kill(later.PID, syscall.SIGKILL))
	for _, role := range []string{"slow-dies-unseen", "slow-dies-later"} {
		if ran := s.Run("wait", s.shown(role).TaskID); ran.Code != 1 || !strings.Contains(ran.Stdout, role+" is up\n[pi: signal: killed]") {
			t.Errorf("the task of %s: %+v", role, ran)
		}
	}

	s.AwaitState("running", frame.Idle)
	if s.OK("stop", "running"); running.Alive() || s.Role("running").State != frame.Offline {
		t.Errorf("after a stop: %+v", s.Role("running"))
	}
	if ran := s.Run("wait", s.shown("running").TaskID); !strings.Contains(ran.Stdout, "stopped by operator") {
		t.Errorf("its task: %+v", ran)
	}
}

func TestLaunchThatEndsWithItsTaskOpenShowsItsOutput(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	s.launch(lead, frame.LaunchAgent{Role: "worker"})
	s.AwaitState("worker", frame.Idle)
	rig.Must(t, syscall.Kill(s.process("worker").PID, syscall.SIGKILL))
	if text := lead.Mail().Envelope.Body.Text; !strings.Contains(text, "stays open") {
		t.Errorf("first the launcher is told %q", text)
	}
	if text := lead.Mail().Envelope.Body.Text; !strings.Contains(text, "worker is up") {
		t.Errorf("then it is told %q", text)
	}
	if log := s.OK("open", "worker"); !strings.HasSuffix(log, "[pi: signal: killed]\n") {
		t.Errorf("its log is %q", log)
	}
}

func TestLaunchSurvivesSignalsToItsSupervisor(t *testing.T) {
	s := newStage(t)
	s.launch(s.lead(frame.Modes{}), frame.LaunchAgent{Role: "worker"})
	line, err := peer.Lineage(s.process("worker").PID)
	rig.Must(t, err)
	agent, supervisor := line[0], line[1]
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGTERM, syscall.SIGKILL} {
		if !supervisor.Alive() {
			t.Fatal("the supervisor has ended")
		}
		rig.Must(t, syscall.Kill(supervisor.PID, signal))
		if state := s.shown("worker").State; state != frame.LaunchRunning || !agent.Alive() {
			t.Fatalf("after %v the launch is %s", signal, state)
		}
	}
	if s.OK("stop", "worker"); agent.Alive() {
		t.Error("an agent without a supervisor cannot be stopped")
	}
}

// orphan launches an agent under the narrowest mode, and kills its supervisor before it mounts.
func (s *stage) orphan(role string) peer.Process {
	s.begin(s.lead(frame.Modes{}), asking(frame.LaunchAgent{Role: role, Runtime: frame.ApprovalRequired}))
	line, err := peer.Lineage(s.process(role).PID)
	rig.Must(s.t, err)
	s.Eventually("the supervisor has noted its agent", func() bool { return launch.Record{Launched: s.shown(role)}.Agent() == line[0] })
	rig.Must(s.t, syscall.Kill(line[1].PID, syscall.SIGKILL))
	rig.Must(s.t, line[1].Wait(s.Context()))
	return line[0]
}

func TestAgentWhoseSupervisorIsKilledMountsUnderItsCeiling(t *testing.T) {
	s := newStage(t)
	s.orphan("slow")
	s.Crash() // which has the sidecar look at the launch afresh
	rig.Must(t, s.child("slow").Do(s.Context(), fake.Command{Do: fake.DoStart, Session: s.noted("slow", "args")[1]}, nil))
	if role := s.Role("slow"); role.Runtime != frame.ApprovalRequired || s.shown("slow").State != frame.LaunchRunning {
		t.Errorf("got %+v", role)
	}
}

func TestAgentWhoseSupervisorIsKilledCanBeStoppedBeforeItMounts(t *testing.T) {
	s := newStage(t)
	agent := s.orphan("slow")
	if s.OK("stop", "slow"); agent.Alive() {
		t.Error("it is still running")
	}
}

func TestTicketOfALaunchThatWasGivenUpIsRefused(t *testing.T) {
	s := newStage(t)
	s.launch(s.lead(frame.Modes{}), frame.LaunchAgent{Role: "dies", Runtime: frame.ApprovalRequired})
	ticket := program.Env(s.noted("dies", "env")).Get(socket.EnvTicket)
	wantRefusal(t, s.Host().Start(fake.Command{Role: "dies", Session: "late", Origin: frame.Origin{Ticket: ticket}}), frame.NotResident, "given up")
}

func TestShellOfAnAgentThatHasNotMountedIsNotTheOperator(t *testing.T) {
	s := newStage(t)
	s.begin(s.lead(frame.Modes{}), asking(frame.LaunchAgent{Role: "slow", Runtime: frame.ApprovalRequired}))
	s.process("slow")
	own := s.Env
	s.Env = s.noted("slow", "env") // in tmux, nothing else ties its commands to it
	ran := s.Run("launch", "pi", "Work.")
	if s.Env = own; ran.Code != 1 || !strings.Contains(ran.Stderr, "may only read and run tests") {
		t.Errorf("got %+v", ran)
	}
}

func TestLaunchIsStoppedWhenItsRoleIsReleased(t *testing.T) {
	s := newStage(t)
	outcome := s.begin(s.lead(frame.Modes{}), asking(frame.LaunchAgent{Role: "slow"}))
	process := s.process("slow")
	s.OK("release", "slow")
	rig.Must(t, process.Wait(s.Context()))
	rig.Must(t, (<-outcome).err)
}

func TestLaunchedAgentKeepsItsWorktreeUntilItIsStopped(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	outcome := s.begin(lead, asking(frame.LaunchAgent{Role: "slow", Workspace: frame.InNewWorktree}))
	s.process("slow")
	tree := s.shown("slow").Worktree
	if ran := s.Run("worktree", "rm", "--force", tree); ran.Code != 1 || !strings.Contains(ran.Stderr, "slow") {
		t.Errorf("removing the worktree of an agent that is starting: %+v", ran)
	}
	_, err := s.try(lead, frame.LaunchArgs{Stop: "slow"})
	rig.Must(t, err)
	s.OK("worktree", "rm", tree)
	rig.Must(t, (<-outcome).err)
}
