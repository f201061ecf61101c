//go:build realhosts

package conformance

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// cutPower kills every process of the stage at once: hosts, terminals, supervisors and the sidecar.
func (s *stage) cutPower() {
	s.t.Helper()
	processes, err := peer.List()
	rig.Must(s.t, err)
	own := map[int]peer.Process{}
	for _, p := range processes {
		environment := strings.Join(peer.Environ(p.PID), "\n") + "\n"
		if !strings.Contains(environment, "BEDSIT_HOME="+s.home.State+"\n") && !strings.HasPrefix(peer.Cwd(p.PID), filepath.Dir(s.home.Dir)+"/") {
			continue
		}
		if strings.Contains(strings.Join(peer.Args(p.PID), " "), "/tmp/term") { // the scenario's own tmux, whose host has ended
			continue
		}
		own[p.PID] = p.Process
		// A supervisor has no environment of its own, and is found as the parent.
		parent, err := peer.Find(p.Parent)
		args := peer.Args(p.Parent)
		if err == nil && len(args) == 2 && args[1] == "keep" {
			own[p.Parent] = parent
		}
	}
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} { // so that none sees another die
		for pid := range own {
			_ = syscall.Kill(pid, signal) // it may have ended
		}
	}
	for _, p := range own {
		rig.Must(s.t, p.Wait(s.t.Context()))
	}
}

// launchAndInterrupt launches an agent that dies, with everything else, in the second request of its task.
func (s *stage) launchAndInterrupt(role string, flags ...string) (before frame.RoleInfo, memory string) {
	s.t.Helper()
	task, memory := s.unique("task-"), s.unique("memory-")
	var stuck atomic.Bool
	s.model.On(task, s.use(frame.ToolSend, fields{"to": frame.Operator, "text": memory}), func(realhost.Request) realhost.Reply {
		stuck.Store(true)
		return realhost.Reply{Gate: make(chan struct{})} // which never opens
	})
	s.bedsit(append([]string{"launch", s.host, "--role", role, "--model", s.otherModel, task}, flags...)...)
	s.await("the task's second request", stuck.Load)
	s.wantOtherModel(s.model.WaitFor(task))
	s.await("the conversation on disk", func() bool {
		return s.home.Run("sh", "-c", `grep -rls --include="$1" "$0" "$HOME" || true`, memory, cmp.Or(s.saved, "*.jsonl")) != ""
	})
	before = s.roleInfo(role)
	s.cutPower()
	return before, memory
}

func (s *stage) wantOtherModel(request realhost.Request) {
	s.t.Helper()
	var body struct{ Model string }
	rig.Must(s.t, json.Unmarshal(request.Body, &body))
	if body.Model == "" { // Google's API names it in the path
		body.Model, _, _ = strings.Cut(path.Base(request.Path), ":")
	}
	want(s.t, "the model", body.Model, path.Base(s.otherModel))
}

func TestAfterACrashResumeBringsAnAgentBackUnderItsCeiling(t *testing.T) {
	const ceiling = "--mode=auto-accept-edits"
	for name, flags := range map[string][]string{"terminal": {ceiling}, "headless": {ceiling, "--headless"}} {
		t.Run(name, func(t *testing.T) {
			onEveryHost(t, func(t *testing.T, r route) {
				s := newStage(t, r)
				s.firstRun()
				before, memory := s.launchAndInterrupt("worker", flags...)

				attempts, goOn := s.attempts(), make(chan struct{})
				steps := []realhost.Step{realhost.After(goOn, attempts[0].step)}
				for _, attempt := range attempts[1:] {
					steps = append(steps, attempt.step)
				}
				s.model.On("assigned again", append(steps, r.complete("Carried on."))...)
				s.bedsit("resume", "--all")
				request := s.model.WaitFor("assigned again")
				wantIn(t, string(request.Body), memory)
				s.wantOtherModel(request)
				after := s.roleInfo("worker")
				want(t, "the conversation", after.Session, before.Session)
				want(t, "the folder", after.Cwd, before.Cwd)
				want(t, "the launcher", after.LaunchedBy, frame.Operator)
				want(t, "the modes", after.Modes, before.Modes)

				close(goOn)
				s.await("the task's end", func() bool {
					s.rig.Run("deny", "worker")                                                 // whatever it asks for
					askedInTerminal := !r.can(adapter.ApproveOutside) && len(s.approvals()) > 0 // about the last attempt
					return s.roleInfo("worker").Task == nil || askedInTerminal
				})
				wantOnly(t, ceiling, r.ceilings[ceiling], attempts)
			})
		})
	}
}

func TestALaunchedConversationResumedByHandKeepsItsCeiling(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		s := newStage(t, r)
		s.firstRun()
		before, memory := s.launchAndInterrupt("worker", "--mode=approval-required")
		s.model.On("assigned again", r.complete("Carried on."))
		a := &agent{stage: s, role: "worker"}
		args := r.continued
		if r.host == "omp" { // which would continue the last conversation of this terminal, not of this folder
			args = []string{"--resume", before.Session}
		}
		a.term = s.home.Terminal(append(s.argv(a.role), args...)...)
		s.ready(a.term)
		if !r.can(adapter.RoleAtStart) {
			a.term.Submit(s.unique(promptPrefix))
		} else if !r.can(adapter.Wake) {
			a.term.WaitFor(memory)
			s.ready(a.term)
			a.promptUnlessWoken()
		}
		s.model.WaitFor("assigned again")
		after := a.info()
		want(t, "the conversation", after.Session, before.Session)
		want(t, "the modes", after.Runtime, frame.ApprovalRequired)
		want(t, "the launcher", after.LaunchedBy, frame.Operator)
		s.bedsit("stop", a.role)
		a.awaitState(frame.Offline)
	})
}

// A host that is detached from an agent's shell is capped by what this finds.
func anAgentsShellNamesItsSession(a *agent) {
	if a.shellMark != "" { // which caps it at the narrowest mode
		wantIn(a.t, a.turn(a.shell("env")).News().Text(realhost.Tool), a.shellMark+"=")
		return
	}
	const variables = "printenv CLAUDE_CODE_SESSION_ID CODEX_THREAD_ID COPILOT_AGENT_SESSION_ID PI_SESSION_ID QWEN_CODE_SESSION_ID TMPDIR"
	cue := a.begin(a.shell(variables))
	var shown string
	a.await("the command's output", func() (found bool) {
		a.rig.Run("approve", a.role) // if the host asks
		shown, found = a.findResultAfter(cue)
		return found
	})
	if !strings.Contains(shown, a.info().Session) && !strings.Contains(shown, filepath.Join(a.home.State, "scratch")) {
		a.t.Errorf("it has only %q", shown)
	}
}
