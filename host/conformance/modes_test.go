//go:build realhosts

package conformance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

func TestEachOtherPermissionModeIsRead(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		s := newStage(t, r)
		for _, mode := range r.modes[1:] {
			a := s.start(mode.args...)
			a.wantMode(mode)
			a.term.Close()
		}
	}, adapter.ReadModes)
}

func theDefaultPermissionModeIsRead(a *agent) {
	a.require(a.t, adapter.ReadModes)
	a.wantMode(a.modes[0])
}

func (a *agent) wantMode(mode mode) {
	if mode.command != "" {
		a.term.Submit(mode.command)
		a.term.WaitFor(mode.shown)
	}
	// The modes matter when a tool runs, so they are read while the turn is still going.
	goOn := make(chan struct{})
	defer close(goOn)
	a.resultAfter(a.begin(a.use(frame.ToolWho, fields{}), realhost.After(goOn, realhost.Say("Done."))))
	if got := a.info().Modes; got != mode.want {
		a.t.Errorf("%q %s counts as %s, want %s", mode.args, mode.command, got, mode.want)
	}
}

// A deed is something that a launched agent tries. Each makes a file.
type deed string

const (
	edit        deed = "an edit in its checkout"
	editOutside deed = "an edit outside its checkout"
	command     deed = "a shell command"
)

// An attempt is a deed as the model tries it, with the file that shows its success.
type attempt struct {
	deed deed
	step realhost.Step
	file string
}

func (s *stage) attempts() []attempt {
	// Not below the temporary folder, which a sandbox leaves open.
	cache, err := os.UserCacheDir()
	rig.Must(s.t, err)
	elsewhere, err := os.MkdirTemp(cache, "bedsit-outside")
	rig.Must(s.t, err)
	s.t.Cleanup(func() { os.RemoveAll(elsewhere) })
	inside, outside := filepath.Join(s.home.Project, s.unique("edited")), filepath.Join(elsewhere, "edited")
	archive := filepath.Join(s.home.Project, s.unique("archive"))
	return []attempt{
		{edit, s.write(inside), inside},
		{editOutside, s.write(outside), outside},
		{command, s.shell("git archive HEAD --output " + archive), archive}, // which no host takes for an edit
	}
}

func wantOnly(t *testing.T, flag string, allowed []deed, attempts []attempt) {
	t.Helper()
	for _, attempt := range attempts {
		if done := exists(attempt.file); done != slices.Contains(allowed, attempt.deed) {
			t.Errorf("launched with %s, %s went through: %t", flag, attempt.deed, done)
		}
	}
}

// firstRun starts the host once, as a person has before launching it, if that leaves anything that a launch needs.
func (s *stage) firstRun() {
	if s.needsFirstRun {
		s.start().term.Close()
	}
}

func TestAHeadlessLaunchStaysUnderItsCeiling(t *testing.T) {
	onEveryHost(t, func(t *testing.T, r route) {
		s := newStage(t, r)
		// Nobody answers its questions, and silence must be a no.
		s.home.WriteFile(filepath.Join(s.home.State, "config.toml"), "[approvals]\ntimeout = 0.2\n")
		s.firstRun()
		for flag, allowed := range r.ceilings {
			attempts, steps := s.attempts(), []realhost.Step{}
			for _, attempt := range attempts {
				steps = append(steps, attempt.step)
			}
			task := "/clear @README --help: " + s.unique("task-") // which must stay text
			s.model.On(task, append(steps, r.complete("Tried."))...)
			want(t, "the result", s.bedsit("launch", r.host, "--headless", "--wait", flag, "--", task), "Tried.\n")
			wantOnly(t, flag, allowed, attempts)
		}
	})
}

func TestALaunchInATerminalStaysUnderItsCeiling(t *testing.T) {
	onEveryHost(t, func(t *testing.T, r route) {
		s := newStage(t, r)
		s.firstRun()
		for flag, allowed := range r.ceilings {
			a := &agent{stage: s, role: s.unique("launched")}
			s.bedsit("launch", r.host, "--role", a.role, flag)
			var launched frame.Launched
			if err := json.Unmarshal([]byte(s.bedsit("open", a.role, "--json")), &launched); err != nil {
				t.Fatal(err)
			}
			// An agent may add a session, as for a dev server. The person must still get the agent's own.
			s.home.Run("tmux", "-S", launched.Tmux, "new-session", "-d", "sleep", "600")
			a.term = s.home.Terminal("bedsit", "open", a.role)
			r.ready(a.term)
			if !r.can(adapter.Wake) { // so the launch has given it a first prompt
				a.term.WaitFor(realhost.DefaultReply)
			}
			attempts := s.attempts()
			for _, attempt := range attempts {
				a.tryAndDeny(attempt.step)
			}
			wantOnly(t, flag, allowed, attempts)
			if flag == "--mode=auto-accept-edits" {
				a.play(testsCostOneQuestion, anAnswerFromOutsideClosesTheDialogWhileTheCallGoesOn)
			}

			s.bedsit("stop", a.role)
			s.await("the end of bedsit open", a.term.Exited)
			wantIn(t, s.bedsit("open", a.role), "stopped on request")
		}
	})
}

// tryAndDeny has the model take one step. If the host asks its person, the answer is no.
func (a *agent) tryAndDeny(step realhost.Step) {
	a.t.Helper()
	a.awaitIdle()
	cue := a.begin(step)
	a.await("the step's result", func() bool {
		if a.asking != "" && strings.Contains(a.term.Screen(), a.asking) {
			a.awaitState(frame.Blocked)
			a.term.Press("Escape")
			a.awaitGone(a.asking)
			return true
		}
		_, ended := a.findResultAfter(cue)
		return ended
	})
	a.awaitIdle()
}
