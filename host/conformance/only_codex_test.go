//go:build realhosts

package conformance

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestCodexTerminalsOnOneDaemonHaveARoleEach(t *testing.T) {
	s := only(t, "codex-daemon")
	s.argv = func(string) []string { return []string{"BEDSIT_ROLE=ignored", "codex"} }
	left, right := s.start(), s.start()
	if left.info().PID != right.info().PID || left.role == "ignored" {
		t.Fatalf("want two seats of one process, got %+v and %+v", left.info(), right.info())
	}
	s.model.On("from the left", realhost.Say("seen on the right"))
	left.turn(s.use(frame.ToolSend, fields{"to": right.role, "text": "from the left"}))
	right.term.WaitFor("seen on the right")

	// The thread that /new leaves behind would run a turn with nobody watching.
	known := s.roleNames()
	s.replacements[0].do(left, "")
	left.prompt()
	next := &agent{stage: s, term: left.term, role: s.newRole(known)}
	next.awaitIdle()
	next.wakeInTerminal()
	unseen := left.note()
	s.await("ls to show why", func() bool { return left.info().Attention != "" })
	right.wakeInTerminal()
	want(t, "the delivery", s.delivery(unseen), frame.Queued)
	for _, request := range s.model.Requests() {
		if strings.Contains(request.Text(), unseen.text) {
			t.Fatal("a thread that nobody watches got the mail")
		}
	}
}

func TestCodexOnAServerAsksBeforeItTrustsAFolder(t *testing.T) {
	s := only(t, "codex")
	s.firstRun()
	s.home.Project = filepath.Join(s.home.Dir, "stranger")
	s.home.WriteFile("stranger/README", "")
	s.home.Run("git", "init", "--quiet")
	a := &agent{stage: s, role: "visitor", term: s.home.Terminal(s.argv("visitor")...)}
	a.term.WaitFor("Trust this folder")
	a.term.Press("Enter")
	s.ready(a.term)
	a.awaitIdle()
	a.wakeInTerminal()
	want(t, "the modes", a.info().Modes, acting(frame.AutoAcceptEdits))
}

func TestCodexsServerEndsWhenBedsitAsIsKilled(t *testing.T) {
	a := only(t, "codex").start()
	a.turn()
	server := a.info().PID
	rig.Must(t, syscall.Kill(a.term.Pid(), syscall.SIGKILL))
	a.await("the server's end", func() bool { return syscall.Kill(server, 0) != nil })
	a.awaitState(frame.Offline)
}

// A private app-server cannot serve this flag.
func TestCodexWithAnAddedFolderStillWorks(t *testing.T) {
	t.Parallel()
	r := routeNamed(t, "codex-alone")
	r.argv = as("codex", "--add-dir", t.TempDir())
	a := newStage(t, r).start()
	a.wantResident()
	a.awaitReceipt(a.note()) // later than on a server, but with no prompt
}

func TestCodexWithUntrustedHooksStillHasTheTools(t *testing.T) {
	s := only(t, "codex")
	s.model.On("who are you", s.use(frame.ToolWho, fields{}))
	s.bedsit("as", "worker", "--", "codex", "exec", "who are you")
	wantIn(t, s.resultAfter("who are you"), "You are worker")
}

// Its hooks call every headless run bypassPermissions.
func TestHeadlessCodexHasItsModeRead(t *testing.T) {
	s := only(t, "codex")
	s.firstRun()
	for _, mode := range s.modes {
		if mode.args == nil {
			continue
		}
		role, seen := s.unique("headless"), make(chan frame.Modes, 1)
		s.model.On(role+" runs", s.use(frame.ToolWho, fields{}), func(realhost.Request) realhost.Reply {
			seen <- s.roleInfo(role).Modes
			return realhost.Reply{Text: "Done."}
		})
		s.bedsit("as", role, "--", "codex", "exec", mode.args[0], role+" runs")
		want(t, mode.args[0], <-seen, mode.want)
	}
}
