package resident_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

var editsOnly = frame.Modes{Runtime: frame.AutoAcceptEdits, Interaction: frame.InteractionDefault}

// kill ends a launched agent as a crash would, and forgets what its stand-in noted.
func (s *stage) kill(role string) {
	process := s.process(role)
	rig.Must(s.t, syscall.Kill(process.PID, syscall.SIGKILL))
	rig.Must(s.t, process.Wait(s.Context()))
	for _, what := range []string{"args", "env", "pid"} {
		rig.Must(s.t, os.Remove(filepath.Join(s.files, role+"."+what)))
	}
}

// declare has a launched agent declare an activity.
func (s *stage) declare(role string, activity frame.Activity) {
	rig.Must(s.t, s.child(role).Request(s.Context(), frame.OpActivity, activity, nil))
}

// resume runs bedsit resume, and returns the roles that are running in its answer.
func (s *stage) resume(args ...string) (roles string, ran fake.Ran) {
	s.t.Helper()
	ran = s.Run(append([]string{"resume", "--json"}, args...)...)
	var answer frame.Launches
	rig.Must(s.t, json.NewDecoder(strings.NewReader(ran.Stdout)).Decode(&answer))
	for _, agent := range answer.Agents {
		s.Eventually(agent.Role+" has mounted", func() bool { return s.shown(agent.Role).State == frame.LaunchRunning })
		roles += agent.Role + " "
	}
	return strings.TrimSpace(roles), ran
}

func TestResumeBringsBackTheConversationWithItsLimits(t *testing.T) {
	s := newStage(t)
	lead := s.lead(editsOnly)
	first := s.launch(lead, frame.LaunchAgent{Role: "worker", Model: "small", Workspace: frame.InNewWorktree})
	s.declare("worker", frame.Activity{State: frame.Busy, Model: "large"})
	session := s.Role("worker").Session
	s.kill("worker")
	s.Crash()

	roles, _ := s.resume("--all")
	wantEqual(t, "resumed", roles, "worker")
	again, role := s.shown("worker"), s.Role("worker")
	if again.Dir != first.Dir || again.TaskID != first.TaskID || role.Session != session || role.Modes != editsOnly || role.LaunchedBy != "lead" {
		t.Errorf("got %#v as %#v", again, role)
	}
	wantText(t, strings.Join(s.noted("worker", "args"), " "), "--model large", "--tools")

	process := s.process("worker")
	roles, _ = s.resume("worker")
	wantEqual(t, "a repeat", roles, "worker")
	wantEqual(t, "its process after a repeat", s.process("worker"), process)
	s.awaitReconnect(lead)
	rig.Call[frame.Launches](lead, frame.ToolLaunch, frame.LaunchArgs{Stop: "worker"})
	wantEqual(t, "alive after its launcher stopped it", process.Alive(), false)
}

func TestResumeAllLeavesOutWhatWasStoppedOrFinishedAndNamesWhatCannotComeBack(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	homeless := s.launch(lead, frame.LaunchAgent{Role: "homeless", Workspace: frame.InNewWorktree})
	for _, role := range []string{"stopped", "finished", "unused"} {
		s.launch(lead, frame.LaunchAgent{Role: role})
	}
	s.OK("stop", "stopped")
	s.OK("cancel", s.shown("finished").TaskID)
	emptySession := s.Role("unused").Session
	for _, role := range []string{"homeless", "finished", "unused"} {
		s.kill(role)
	}
	rig.Must(t, os.RemoveAll(homeless.Dir))

	roles, ran := s.resume("--all")
	wantEqual(t, "resumed", roles, "unused")
	wantEqual(t, "the exit status", ran.Code, 1)
	wantText(t, ran.Stdout, "is gone")
	if s.Role("unused").Session == emptySession {
		t.Error("a conversation without a turn was resumed")
	}
	_, ran = s.resume("finished")
	wantText(t, ran.Stdout, "no open task")
	wantText(t, s.Run("resume", "lead").Stderr, "did not launch")
	wantText(t, lead.Shell("resume", "--all").Stderr, "runs below lead")
}

func TestAResumeThatFailsKeepsTheTaskForAnotherTry(t *testing.T) {
	s := newStage(t)
	first := s.launch(s.lead(frame.Modes{}), frame.LaunchAgent{Role: "worker"})
	s.kill("worker")
	host := filepath.Join(s.files, "pi")
	rig.Must(t, os.Rename(host, host+".good"))
	s.script(host, "#!/bin/sh\necho 'Not logged in.'; exit 1\n")
	s.Run("resume", "--all")
	s.Eventually("the resume has failed", func() bool { return s.shown("worker").State == frame.LaunchFailed })

	rig.Must(t, os.Rename(host+".good", host))
	roles, _ := s.resume("--all")
	wantEqual(t, "resumed", roles, "worker")
	wantEqual(t, "its task", s.shown("worker").TaskID, first.TaskID)
}

// crashedWorker returns the session of an agent that lead launched under editsOnly, and that has died.
func (s *stage) crashedWorker(lead *rig.Agent) (session string) {
	s.launch(lead, frame.LaunchAgent{Role: "worker", Runtime: frame.AutoAcceptEdits})
	session = s.Role("worker").Session
	s.kill("worker")
	s.Eventually("the launch has ended", func() bool { return s.shown("worker").State == frame.LaunchEnded })
	return session
}

func TestAConversationResumedByHandKeepsItsCeilingAndCanBeStopped(t *testing.T) {
	for _, role := range []string{"", "worker", "renamed"} {
		t.Run("as "+role, func(t *testing.T) {
			s := newStage(t)
			lead := s.lead(frame.Modes{})
			again := s.Mounted(fake.Command{Role: role, Session: s.crashedWorker(lead), Origin: frame.Origin{Permissions: frame.Permissions{Modes: frame.Broadest()}}})
			s.Crash()
			s.awaitReconnect(again)
			s.awaitReconnect(lead)
			info := s.Role(again.Welcome.Role)
			if info.Modes != editsOnly || info.LaunchedBy != "lead" {
				t.Errorf("got %#v", info)
			}
			s.refused(again, asking(frame.LaunchAgent{Host: "pi", Runtime: frame.FullAccess}), frame.RuntimeEscalationDenied, "")
			roles, _ := s.resume("--all")
			wantEqual(t, "resumed beside it", roles, "")

			process, err := peer.Find(info.PID)
			rig.Must(t, err)
			rig.Call[frame.Launches](lead, frame.ToolLaunch, frame.LaunchArgs{Stop: frame.Names(info.Role)})
			wantEqual(t, "alive", process.Alive(), false)
		})
	}
}

func TestStoppingAnEndedAgentSparesTheOneThatCarriesOnItsConversation(t *testing.T) {
	s := newStage(t)
	s.Mounted(fake.Command{Role: "renamed", Session: s.crashedWorker(s.lead(frame.Modes{}))}).Kill()
	s.OK("send", "renamed", "--task", "Go on.")
	roles, _ := s.resume("renamed")
	wantEqual(t, "resumed", roles, "renamed")
	process := s.process("renamed")
	s.OK("stop", "worker")
	wantEqual(t, "alive", process.Alive(), true)
}

func TestAPersonsHostHasALaunchsLimitsOnlyWhileItIsInThatConversation(t *testing.T) {
	s := newStage(t)
	lead, mine := s.lead(frame.Modes{}), s.Resident("mine")
	mine.Replace(fake.DoSwitch, s.crashedWorker(lead), frame.Resume)
	mine.Replace(fake.DoSwitch, "a-fork", frame.Fork)
	wantEqual(t, "in a fork of it", s.Role("mine").Modes, editsOnly)

	mine.Replace(fake.DoSwitch, "my-own", frame.New)
	rig.Call[frame.Launches](lead, frame.ToolLaunch, frame.LaunchArgs{Stop: "mine"})
	rig.Call[frame.Who](mine, frame.ToolWho, frame.WhoArgs{})
	if info := s.Role("mine"); info.Modes != frame.Broadest() || info.LaunchedBy != "" {
		t.Errorf("got %#v", info)
	}
}

func TestStoppingAnAgentInASharedProcessSparesTheProcess(t *testing.T) {
	s := newStage(t)
	daemon := s.Mounted(fake.Command{Session: s.crashedWorker(s.lead(frame.Modes{})), Origin: frame.Origin{Seat: "one"}})
	s.OK("stop", "worker")
	wantEqual(t, "its state", s.Role("worker").State, frame.Offline)
	rig.Must(t, daemon.Start(fake.Command{Role: "other", Session: "other", Origin: frame.Origin{Seat: "two"}}))
}

func TestALeadSeesItsWorkersOutputAndPassesOnItsModel(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	lead.Declare(frame.Activity{Model: "vendor/large"})
	wantEqual(t, "the model", s.launch(lead, frame.LaunchAgent{Role: "worker"}).Model, "vendor/large")

	look := frame.LaunchArgs{Output: "worker"}
	s.Eventually("the output is quoted", func() bool {
		return strings.Contains(rig.Call[frame.Launches](lead, frame.ToolLaunch, look).Text, "\n> worker is up")
	})
	s.refused(s.Resident("stranger"), look, frame.Forbidden, "launched by lead")
}

func TestARetryReturnsItsLaunchWhenTheNamedProjectIsGone(t *testing.T) {
	s := newStage(t)
	own, other := s.Dir, filepath.Join(gittest.Dir(t), "elsewhere")
	rig.Must(t, os.Mkdir(other, 0o700))
	s.Dir = other
	s.OK("ls")
	s.Dir = own
	args := []string{"launch", "pi", "--role", "worker", "--project", "elsewhere", "--request-id", "once", "Work."}
	s.OK(args...)
	s.OK("stop", "worker")
	rig.Must(t, os.Remove(other))
	s.Eventually("the project is forgotten", func() bool {
		s.Run("ls", "--project", "unknown")
		return !strings.Contains(s.Run("ls", "--project", "unknown").Stderr, other)
	})
	wantText(t, s.OK(args...), "Nothing new was started")
}

func TestWhoListsOnlyHostsThatCanBeLaunched(t *testing.T) {
	s := newStage(t)
	hosts := rig.Call[frame.Who](s.lead(frame.Modes{}), frame.ToolWho, frame.WhoArgs{}).Data.Hosts
	if !slices.Equal(hosts, []string{"pi"}) {
		t.Errorf("got %q", hosts)
	}
}

func TestLeadsAndWorkersAreBriefedOnTheirParts(t *testing.T) {
	s := newStage(t)
	lead := s.lead(editsOnly)
	wantText(t, lead.Welcome.Prose, "new_worktree", "wait", "land", "stop")
	s.launch(lead, frame.LaunchAgent{Role: "worker", Workspace: frame.InNewWorktree, Branch: "fix-login"})
	var welcome frame.Welcome
	rig.Must(t, s.child("worker").Do(s.Context(), fake.Command{Do: fake.DoStart, Session: s.Role("worker").Session}, &welcome))
	wantText(t, strings.Join(s.noted("worker", "env"), "\n"), fmt.Sprint("BEDSIT_PORT=", s.shown("worker").Port))
	wantText(t, welcome.Prose, "belong to your worktree", "on branch fix-login", "at most auto-accept-edits", "send a note to lead", "commit action", "call complete")
}

func TestAConversationThatTheLastReleaseLaunchedKeepsItsLauncher(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	loadDump(r, "../testdata/ledger/1.sql")
	r.Serve()
	r.Mounted(fake.Command{Session: "ea10d74d-0912-4184-a44d-5e58b13b3f8f"})
	wantEqual(t, "its launcher", r.Role("counter").LaunchedBy, frame.Operator)
}
