package resident_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// runs has a launched agent's shell run a script, and returns what that prints.
func (s *stage) runs(agent *fake.Host, script string) string {
	var ran fake.Ran
	rig.Must(s.t, agent.Do(s.Context(), fake.Command{Do: fake.DoRun, Argv: []string{"/bin/sh", "-c", "PATH=$PATH:/usr/bin:/bin; " + script}}, &ran))
	return ran.Stdout + ran.Stderr
}

// daemon has an agent leave a process behind in a session of its own. prefix comes before that command.
func (s *stage) daemon(agent *fake.Host, prefix string) peer.Process {
	file := filepath.Join(gittest.Dir(s.t), "pid")
	s.runs(agent, fmt.Sprintf(`%s setsid sh -c 'sleep 600 & echo $! >%s' >/dev/null 2>&1`, prefix, file))
	pid, _ := strconv.Atoi(strings.TrimSpace(awaitLine(s.Rig, file)))
	p, err := peer.Find(pid)
	rig.Must(s.t, err)
	s.t.Cleanup(func() {
		if p.Alive() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	return p
}

func TestStopEndsWhatAnAgentStartedButNotTheSidecarOrOtherAgents(t *testing.T) {
	s := newStage(t)
	for _, role := range []string{"first", "gone"} {
		s.launch(s.Resident("lead-"+role), frame.LaunchAgent{Host: "pi", Role: role})
	}
	first := s.child("first")
	marked, unmarked, leftover := s.daemon(first, ""), s.daemon(first, "env -i"), s.daemon(s.child("gone"), "")
	rig.Must(t, syscall.Kill(s.process("gone").PID, syscall.SIGKILL))

	s.Signal(syscall.SIGKILL)
	s.runs(first, s.Binary+" up") // so the sidecar, and the next agent, descend from it
	s.OK("launch", "pi", "--role", "second", "Work.")
	second := s.process("second")
	sidecar, err := peer.Find(s.Place.LastPID())
	rig.Must(t, err)

	if s.OK("stop", "first"); marked.Alive() || unmarked.Alive() || !sidecar.Alive() || !second.Alive() || !leftover.Alive() {
		t.Errorf("alive: its own %v and %v, the sidecar %v, others %v and %v", marked.Alive(), unmarked.Alive(), sidecar.Alive(), second.Alive(), leftover.Alive())
	}
	if s.OK("stop", "--all"); second.Alive() || leftover.Alive() {
		t.Errorf("after stop --all, alive: the agent %v, what an ended one left %v", second.Alive(), leftover.Alive())
	}
	if got := s.OK("stop", "--all"); got != "No launched agent is running.\n" {
		t.Errorf("got %q", got)
	}
}

func TestALaunchGetsItsCallersUmaskAndSurvivesADeletedBinary(t *testing.T) {
	s := newStage(t)
	old := filepath.Join(s.files, "old-bedsit")
	rig.Must(t, exec.Command("cp", s.Binary, old).Run())
	s.Signal(syscall.SIGTERM)
	serve := s.Command("serve")
	serve.Path = old
	s.ServeWith(serve)
	rig.Must(t, os.Remove(old))

	launch := s.Command()
	launch.Path, launch.Args = "/bin/sh", []string{"sh", "-c", `umask 037; ulimit -S -n 321; "$0" launch pi --role worker Work.`, s.Binary}
	if out, err := launch.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	if got := s.runs(s.child("worker"), "umask; ulimit -S -n"); got != "0037\n321\n" {
		t.Errorf("got %q", got)
	}
}

func TestUnnamedAgentsAreEachJudgedUnderTheirOwnName(t *testing.T) {
	s := newStage(t)
	first := strings.ToLower(filepath.Base(s.Dir)) + "-pi"
	gittest.Write(t, s.Dir, ".bedsit.toml", fmt.Sprintf("[roles.lead]\nmay_write_to = [%q]\n", first))
	s.refused(s.lead(frame.Modes{}), asking(frame.LaunchAgent{}, frame.LaunchAgent{}), frame.ACLDenied, "because of agent 2")
	s.expectNothingLaunched()
}

func TestARefusalSaysThatTheModeIsUnreadable(t *testing.T) {
	s := newStage(t)
	lead, why := s.lead(frame.Modes{}), "pi 9.9 names no mode"
	lead.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Narrowest(), Unreadable: why}})
	s.refused(lead, asking(frame.LaunchAgent{Workspace: frame.InNewWorktree}), frame.Forbidden, why)
	s.refused(lead, asking(frame.LaunchAgent{Runtime: frame.FullAccess}), frame.RuntimeEscalationDenied, why)
	lead.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Narrowest()}})
	s.refused(lead, asking(frame.LaunchAgent{Workspace: frame.InNewWorktree}), frame.Forbidden, "yours is: approval-required, plan")
}

func TestALaunchedAgentThatAPersonBroadensIsWrittenToAsWhatItIs(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{Runtime: frame.AutoAcceptEdits})
	s.launch(lead, frame.LaunchAgent{Role: "worker"})
	lead.Send(frame.Task, "worker", "Within its ceiling.")
	broadened := frame.Activity{Permissions: frame.Permissions{Modes: frame.Broadest()}}
	rig.Must(t, s.child("worker").Request(s.Context(), frame.OpActivity, broadened, nil))
	_, err := rig.Try[frame.SendResult](lead, frame.ToolSend, frame.SendArgs{To: "worker", Kind: frame.Task, Text: "Deploy."})
	wantRefusal(t, err, frame.RuntimeEscalationDenied, "full-access")
}

func TestALaunchHonoursItsTimeoutAgainstAStoppedSidecar(t *testing.T) {
	s := newStage(t)
	defer s.Freeze(s.SidecarPID())()
	if ran := s.Run("launch", "pi", "--wait", "--timeout", "10ms", "Work."); ran.Code != 1 || !strings.Contains(ran.Stderr, "timed out") {
		t.Errorf("got %+v", ran)
	}
}
