package hook_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestReplacementsDuringAnOutageAreNotLost(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		post(s.Rig, frame.SendArgs{Text: "from before"})
		s.OK("down")
		s.start("S2", "clear")
		last, a := s.start("S3", "resume")
		want(t, "the answer while down", a.text()+a.Decision, "")
		wantIn(t, a.stderr, "bedsit up")

		s.OK("up")
		text := last.prompt("hello").text()
		wantIn(t, text, "from before")
		wantIn(t, text, role) // the briefing that the start missed
		want(t, "holder", s.Role(role).Session, "S3")
	})
}

func TestToolsAreListedAndRefuseClearlyWhileTheSidecarIsDown(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		s.OK("down")
		listed, err := s.serve().ListTools(s.Context(), nil)
		rig.Must(t, err)
		if len(listed.Tools) < len(frame.MailTools()) {
			t.Fatalf("got %d tools", len(listed.Tools))
		}
		text, ok := s.use(frame.ToolWho, `{}`)
		want(t, "success", ok, false)
		wantIn(t, text, "bedsit up")
	})
}

func TestAHookStartsTheSidecar(t *testing.T) {
	t.Parallel()
	p := newPuppet(rig.New(t), claude.Name, asWorker)
	p.start("S1", "startup")
	p.serve() // on a slow machine the hook does not wait for it
	p.Eventually("the sidecar runs", func() bool { return p.Ask(frame.OpStatus, frame.StatusQuery{}, nil) == nil })
	p.AwaitState(role, frame.Idle)
}

func TestAHungSidecarHoldsUpNeitherHooksNorTools(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	s.serve()
	resume := s.Freeze(s.SidecarPID())
	defer resume()

	text, ok := s.use(frame.ToolWho, `{}`)
	want(t, "success", ok, false)
	wantIn(t, text, "does not answer")
	a := s.on("Stop")
	want(t, "the answer", a.text()+a.Decision, "")
	wantIn(t, a.stderr, "does not answer")

	resume()
	s.AwaitState(role, frame.Idle) // the turn's end is declared late, with no further hook
}

func TestARestartedSidecarLearnsWhatSessionsAreDoing(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, s *session) {
		s.serve()
		s.on("PermissionRequest")
		s.Signal(syscall.SIGKILL)
		s.OK("up")
		s.AwaitState(role, frame.Blocked)
	})
}

func TestADamagedStateFileIsStartedAfresh(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	files, _ := filepath.Glob(filepath.Join(s.Place.Home, "hosts", "*", "seat-*"))
	want(t, "state files", len(files), 1)
	rig.Must(t, os.WriteFile(files[0], []byte(`{"session":7`), 0o600))
	post(s.Rig, frame.SendArgs{Text: "still here"})
	wantIn(t, s.on("PostToolUse").text(), "still here")
}

func TestTheStateOfEndedHostsIsRemoved(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	rig.Must(t, syscall.Kill(s.pid, syscall.SIGKILL))
	s.AwaitState(role, frame.Offline)
	newPuppet(s.Rig, claude.Name, nil).start("S2", "startup")
	folders, err := os.ReadDir(filepath.Join(s.Place.Home, "hosts"))
	rig.Must(t, err)
	want(t, "folders", len(folders), 1)
}

func TestBetweenToolsAQuietRoleNeedsNoAnswerFromTheSidecar(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	s.on("PostToolBatch")
	resume := s.Freeze(s.SidecarPID())
	a := s.on("PostToolBatch")
	resume()
	want(t, "the answer", a, answer{})

	s.mode = "plan"
	s.on("PostToolBatch")
	want(t, "a change is still declared", s.Role(role).Modes, frame.Narrowest())
	s.on("PostToolBatch")
	s.Crash()
	post(s.Rig, frame.SendArgs{Text: "after a crash"})
	wantIn(t, s.on("PostToolBatch").text(), "after a crash")
}
