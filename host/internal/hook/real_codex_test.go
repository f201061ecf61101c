//go:build realhosts

package hook_test

import (
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func (w *world) privateCodex(args ...string) *realhost.Terminal {
	w.t.Helper()
	term := w.home.Terminal(append([]string{"bedsit", "as", role, "--", "codex"}, args...)...)
	term.TrustCodexHooks()
	w.turn(term)
	w.settle(role, term)
	return term
}

// open runs a command that opens a thread, and waits until Codex has it.
func (w *world) open(term *realhost.Terminal, command string) {
	w.t.Helper()
	term.Submit(command)
	realhost.Eventually(w.t, "the thread of "+command, func() bool {
		screen := term.Screen()
		return strings.Contains(screen, realhost.CodexReady) && !strings.Contains(screen, "› "+command)
	})
}

func TestRealCodexGetsMailAndItsSubagentDoesNot(t *testing.T) {
	w := newWorld(t, codex.Name)
	term := w.privateCodex("-s", "read-only")
	want(t, "modes", w.Role(role).String(), "approval-required")
	w.mailInMidTurn(term, realhost.Use("exec_command", `{"cmd":"echo ran; exit 3"}`))
	w.subagentIsRefused(term, realhost.Use("multi_agent_v1__spawn_agent", `{"message":"child's job"}`)) // from an idle wake
	term.Submit("/plan")
	term.WaitFor("Plan mode")
	w.turn(term)
	want(t, "modes", w.Role(role).String(), "approval-required, plan")

	w.model.On("think for ever", realhost.After(make(chan struct{}), realhost.Say("never")))
	w.settle(role, term)
	term.Submit("think for ever")
	w.model.WaitFor("think for ever")
	term.Press("Escape")
	post(w.Rig, frame.SendArgs{Text: "after Escape"})
	realhost.Eventually(t, "ls to show why", func() bool { return strings.Contains(w.Role(role).Attention, "interrupted") })
	wantIn(t, w.turn(term), "after Escape")
}

func TestRealCodexReplacements(t *testing.T) {
	w := newWorld(t, codex.Name)
	term := w.privateCodex()
	first := w.Role(role)
	for i, command := range []string{"/new", "/clear", "/fork", "/resume " + first.Session} {
		before := w.Role(role)
		w.open(term, command)
		wantIn(t, w.turn(term, use(frame.ToolWho, `{}`)), "You are "+role)
		w.settle(role, term)
		if after := w.Role(role); after.Session == before.Session || after.Generation != int64(i+2) {
			t.Fatalf("%s took %+v to %+v", command, before, after)
		}
	}
	w.model.On("by the way", use(frame.ToolWho, `{}`))
	term.Submit("/side by the way")
	w.model.WaitFor("is a side conversation")
	want(t, "the holder after /side", w.Role(role).Session, first.Session)
	want(t, "roles", len(w.roles()), 1)
}

func TestRealCodexTerminalsOnOneDaemon(t *testing.T) {
	w := newWorld(t, codex.Name)
	left := w.home.Terminal("BEDSIT_ROLE=ignored", "codex")
	left.TrustCodexHooks()
	w.turn(left)
	a := w.newRole()
	right := w.home.Terminal("codex")
	right.WaitFor(realhost.CodexReady)
	w.turn(right)
	b := w.newRole(a.Role)
	if a.PID != b.PID || a.Role == "ignored" {
		t.Fatalf("want two seats of one process, got %+v and %+v", a, b)
	}
	w.settle(a.Role, left)
	w.settle(b.Role, right)

	w.model.On("from the left", realhost.Say("seen on the right"))
	w.turn(left, use(frame.ToolSend, `{"to":"`+b.Role+`","text":"from the left"}`))
	right.WaitFor("seen on the right")
	w.wake(a.Role, left)

	w.model.On("think for ever", realhost.After(make(chan struct{}), realhost.Say("never")))
	w.model.On("stop that")
	right.Submit("think for ever")
	w.model.WaitFor("think for ever")
	post(w.Rig, frame.SendArgs{To: frame.Names(b.Role), Text: "stop that", Deliver: frame.DeliverInterrupt})
	w.model.WaitFor("stop that")

	sender := w.Resident("sender")
	unattended := func(role, why string) {
		t.Helper()
		sent := sender.Send(frame.Note, role, "would run unseen")
		wantIn(t, sender.Mail().Text, why)
		want(t, "delivery", delivery(w.Rig, sent.MsgID), frame.Queued)
		wantIn(t, w.OK("ls"), why)
	}
	w.open(left, "/new")
	w.turn(left)
	w.wake(w.newRole(a.Role, b.Role, "sender").Role, left)
	unattended(a.Role, "left the thread")
	w.settle(b.Role, right)
	right.Submit("/quit")
	realhost.Eventually(t, "the terminal to exit", right.Exited)
	unattended(b.Role, "no terminal is attached")
	for _, request := range w.model.Requests() {
		if strings.Contains(request.Text(), "would run unseen") {
			t.Fatal("a thread that nobody watches got the mail")
		}
	}
}

func TestRealCodexWithUntrustedHooksStillHasTheTools(t *testing.T) {
	w := newWorld(t, codex.Name)
	w.model.On("who are you", use(frame.ToolWho, `{}`))
	w.home.Run("bedsit", "as", role, "--", "codex", "exec", "--skip-git-repo-check", "who are you")
	w.model.WaitFor("You are " + role)
}

// Codex's hooks call every one of these runs bypassPermissions.
func TestRealCodexModes(t *testing.T) {
	w := newWorld(t, codex.Name)
	for flag, modes := range map[string]string{
		"--sandbox=workspace-write": "auto-accept-edits", "--approve-for-me": "auto", "--sandbox=danger-full-access": "full-access",
	} {
		seen := make(chan string, 1)
		w.model.On("run as "+flag, func(realhost.Request) realhost.Reply {
			seen <- w.Role(role).String()
			return realhost.Reply{Text: "done"}
		})
		w.home.Run("bedsit", "as", role, "--", "codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", flag, "run as "+flag)
		want(t, flag, <-seen, modes)
	}
}
