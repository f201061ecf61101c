package hook_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// nextTurn writes the context that Codex records before a turn's first hook.
func (s *session) nextTurn(sandbox, reviewer, collaboration string) {
	s.record(fmt.Sprintf(`{"type":"event_msg","payload":{"type":"task_started","turn_id":"%s-turn-%d","collaboration_mode_kind":%q}}`, s.id, s.turn+1, collaboration))
	s.record(fmt.Sprintf(`{"type":"turn_context","payload":{"turn_id":"%s-turn-%d","approvals_reviewer":%q,`+
		`"sandbox_policy":{"type":%q}}}`, s.id, s.turn+1, reviewer, sandbox))
}

func TestCodexModesComeFromTheTranscript(t *testing.T) {
	t.Parallel()
	s := inTurn(t, codex.Name)
	s.mode = "bypassPermissions"
	for _, c := range [][4]string{
		{"read-only", "user", "default", "approval-required"},
		{"workspace-write", "user", "plan", "auto-accept-edits, plan"},
		{"workspace-write", "auto_review", "default", "auto"},
		{"external-sandbox", "user", "default", "approval-required, plan"},
		{"danger-full-access", "user", "default", "full-access"},
	} {
		s.nextTurn(c[0], c[1], c[2])
		// Neither a long result nor one that looks like a context may hide the real one.
		s.record(`{"type":"event_msg","payload":{"result":{"type":"turn_context"},"text":"` + strings.Repeat("x", 100<<10) + `"}}`)
		s.prompt("work")
		want(t, fmt.Sprint(c[:3]), s.Role(role).String(), c[3])
	}
	s.record(fmt.Sprintf(`{"type":"turn_context","payload":{"turn_id":"S1-turn-%d","sandbox_policy":{"type":"read-only"},"collaboration_mode":{"mode":"default"}}}`, s.turn+1))
	s.prompt("a turn of Codex 0.169")
	want(t, "the older format", s.Role(role).String(), "approval-required")
	s.prompt("a turn with no context of its own")
	want(t, "an earlier turn's modes", s.Role(role).Modes, frame.Narrowest())
}

func TestAnUnsureCodexIsNarrowestToSendAndBroadestToReceive(t *testing.T) {
	t.Parallel()
	s := inTurn(t, codex.Name)
	middle := s.Mounted(fake.Command{Role: "middle"})
	middle.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Modes{Runtime: frame.RuntimeAuto}}})
	text, _ := s.use(frame.ToolSend, `{"to":"middle","text":"do it","kind":"task"}`)
	wantIn(t, text, string(frame.RuntimeEscalationDenied))
	_, err := rig.Try[frame.SendResult](middle, frame.ToolSend, frame.SendArgs{To: role, Text: "do it", Kind: frame.Task})
	want(t, "the other way", frame.CodeOf(err), frame.RuntimeEscalationDenied)
}

func TestCodexCallsThatNameNoThreadAreRefused(t *testing.T) {
	t.Parallel()
	s := inTurn(t, codex.Name)
	for _, meta := range []string{`{}`, `{"threadId":"S1"}`, `{"threadId":7,"sessionId":"S1"}`} {
		text, _ := s.try(s.Context(), frame.ToolWho, `{}`, meta)
		wantIn(t, text, "which thread")
	}
}

func TestTheDaemonIgnoresTheRoleItInherited(t *testing.T) {
	t.Parallel()
	_, a := newPuppet(rig.Serving(t), codex.Name, asWorker, "app-server").start("S1", "startup")
	if !strings.Contains(a.text(), `You are "app-codex"`) {
		t.Fatalf("briefing: %q", a.text())
	}
}

func TestAPrivateCodexIsNotWokenOnceItsTerminalHasMovedOn(t *testing.T) {
	t.Parallel()
	s := inTurn(t, codex.Name)
	s.on("Stop")
	s.serve() // for the thread that /new opened
	post(s.Rig, frame.SendArgs{Text: "for whoever is on screen"})
	s.Eventually("ls shows why", func() bool { return strings.Contains(s.Role(role).Attention, "left the thread") })
	want(t, "a ring that was already queued", s.prompt(doorbell).Decision, "block")
	s.on("SessionEnd")
	next, _ := s.start("S2", "startup")
	wantIn(t, next.prompt("hello").text(), "for whoever is on screen")
}

func TestAFailedCodexTurnIsSeenInTheTranscript(t *testing.T) {
	t.Parallel()
	s := inTurn(t, codex.Name)
	s.serve()
	s.record(fmt.Sprintf(`{"type":"event_msg","payload":{"type":"task_complete","turn_id":%q}}`, s.turnID()))
	s.AwaitState(role, frame.Idle)
}

func TestAModeThatCannotBeReadIsNamedAsThat(t *testing.T) {
	t.Parallel()
	s := inTurn(t, codex.Name)
	s.Resident("broad")
	s.nextTurn("some-new-sandbox", "user", "default")
	s.prompt("work")
	const why = "bedsit cannot read the permission mode of Codex"
	wantIn(t, s.OK("ls"), why)
	wantIn(t, s.Run("doctor").Stdout, `unknown sandbox "some-new-sandbox"`)
	for tool, args := range map[string]string{frame.ToolRunTests: `{}`, frame.ToolSend: `{"to":"broad","kind":"task","text":"do it"}`} {
		text, _ := s.use(tool, args)
		wantIn(t, text, why)
	}
	s.nextTurn("read-only", "user", "default")
	s.prompt("work")
	want(t, "once it can be read", s.Role(role).Unreadable, "")
}

func TestASideChatWithATranscriptTakesNoRole(t *testing.T) {
	t.Parallel()
	s := inTurn(t, codex.Name)
	side := &session{puppet: s.puppet, id: "S2", transcript: s.dir + "/S2.jsonl"}
	side.record(`{"type":"session_meta","payload":{"thread_source":"tui_side_chat"}}`)
	s.start("S2", "fork")
	text, _ := side.use(frame.ToolWho, `{}`)
	wantIn(t, text, "side conversation")
	want(t, "the holder", s.Role(role).Session, "S1")
}

func TestAScriptThatOutlivesItsTurnTakesNoMail(t *testing.T) {
	t.Parallel()
	s := inTurn(t, codex.Name)
	s.use(frame.ToolWho, `{}`)
	s.on("Stop")
	s.record(fmt.Sprintf(`{"type":"event_msg","payload":{"type":"task_complete","turn_id":%q}}`, s.turnID()))
	post(s.Rig, frame.SendArgs{Text: "for the next turn"})
	text, _ := s.use(frame.ToolWait, `{}`)
	wantIn(t, text, "is over")
	want(t, "the hook after it", s.on("PostToolUse"), answer{})
	want(t, "state", s.Role(role).State, frame.Idle)
	wantIn(t, s.prompt(doorbell).text(), "for the next turn")
}

func TestAResultThatAScriptDidNotPrintComesOnceTheModelGoesOn(t *testing.T) {
	t.Parallel()
	s := inTurn(t, codex.Name)
	post(s.Rig, frame.SendArgs{Text: "unprinted"})
	s.drops = true
	s.use(frame.ToolWait, `{}`)
	text, _ := s.use(frame.ToolWait, `{"timeout":0.05}`)
	wantIn(t, text, "Nothing") // the same script waits again
	s.record(`{"type":"response_item","payload":{"type":"custom_tool_call"}}`)
	wantIn(t, s.on("PostToolUse").text(), "unprinted")
}
