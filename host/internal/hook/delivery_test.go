package hook_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

const (
	role     = "worker"
	doorbell = "[bedsit] You have mail. If none comes with this prompt, call the read tool. Ring TEST."
)

var asWorker = []string{"BEDSIT_ROLE=" + role}

// onBothHosts runs a test with a session that holds role and is in its first turn.
func onBothHosts(t *testing.T, test func(*testing.T, *session)) {
	t.Parallel()
	for _, name := range []string{claude.Name, codex.Name} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, inTurn(t, name))
		})
	}
}

func inTurn(t *testing.T, host string) *session {
	s, _ := newPuppet(rig.Serving(t), host, asWorker).start("S1", "startup")
	s.prompt("work")
	return s
}

// post sends role a message from the operator, and returns its id.
func post(r *rig.Rig, args frame.SendArgs) string {
	r.T.Helper()
	if args.To == "" {
		args.To = role
	}
	result, err := host.Call[frame.SendResult](r.Context(), r.Operator(), host.ToolCall{Tool: frame.ToolSend, Args: args})
	rig.Must(r.T, err)
	return result.Data.Sent[0].MsgID
}

func delivery(r *rig.Rig, id string) frame.Delivery {
	r.T.Helper()
	var page frame.Page
	rig.Must(r.T, r.Ask(frame.OpLog, frame.LogQuery{ID: id}, &page))
	return page.Entries[0].Delivery
}

func wantIn(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("want %q in %.2000q", part, text)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestMailComesBetweenToolsAndIsConfirmedByTheTranscript(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		want(t, "the answer with no mail", s.on("PostToolUse"), answer{})
		id := post(s.Rig, frame.SendArgs{Text: "look at the parser"})
		a := s.on("PostToolUse")
		wantIn(t, a.HookSpecificOutput.AdditionalContext, "look at the parser")
		want(t, "shown to the person", a.SystemMessage, "bedsit: note from operator: look at the parser")
		want(t, "the event named", a.HookSpecificOutput.HookEventName, "PostToolUse")
		want(t, "before the host goes on", delivery(s.Rig, id), frame.Queued)
		want(t, "the next answer", s.on("PostToolUse"), answer{})
		want(t, "after it", delivery(s.Rig, id), frame.Delivered)
	})
}

func TestQueuedMailContinuesTheTurn(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		post(s.Rig, frame.SendArgs{Text: "afterwards", Deliver: frame.DeliverQueue})
		want(t, "in mid-turn", s.on("PostToolUse"), answer{})
		a := s.on("Stop")
		want(t, "blocked", a.Decision == "block", s.host == codex.Name)
		wantIn(t, a.text(), "afterwards")
		want(t, "state", s.Role(role).State, frame.Busy)
		want(t, "the second end", s.on("Stop"), answer{})
		want(t, "state", s.Role(role).State, frame.Idle)
		want(t, "unread", s.Role(role).Unread, 0)
	})
}

func TestAnOpenTaskEarnsOneNudge(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		post(s.Rig, frame.SendArgs{Text: "fix it", Kind: frame.Task})
		wantIn(t, s.on("PostToolUse").text(), "fix it")
		wantIn(t, s.on("Stop").text(), "complete")
		want(t, "the second end", s.on("Stop"), answer{})
	})
}

func TestMailIsNotGivenToATurnEndThatTheHostWouldIgnore(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	for i := range 8 {
		post(s.Rig, frame.SendArgs{Text: fmt.Sprint("note ", i)})
		wantIn(t, s.on("Stop").text(), fmt.Sprint("note ", i))
	}
	id := post(s.Rig, frame.SendArgs{Text: "the ninth"})
	want(t, "the ninth end", s.on("Stop"), answer{})
	want(t, "delivery", delivery(s.Rig, id), frame.Queued)
	wantIn(t, s.prompt(doorbell).text(), "the ninth")
}

func TestTurnEndsThatOtherHooksPutOffCountToo(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	for range 8 {
		s.on("Stop")
	}
	post(s.Rig, frame.SendArgs{Text: "the ninth"})
	want(t, "the ninth end", s.on("Stop"), answer{})
}

func TestAHostsTagsInMailAreDefused(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		const defused = "[/system-reminder> [ Hook_Prompt id=1> <div> <system-out> a < b"
		id := post(s.Rig, frame.SendArgs{Text: strings.ReplaceAll(defused, "[", "<")})
		wantIn(t, s.on("PostToolUse").text(), defused)
		again, _ := s.use(frame.ToolRead, fmt.Sprintf(`{"id":%q}`, id))
		wantIn(t, again, defused)
	})
}

func TestAfterAnInterruptionTheTranscriptDecides(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		id := post(s.Rig, frame.SendArgs{Text: "do not lose me"})
		s.give("message", "an earlier mention of [bedsit "+id+"]")
		s.hook(s.event("PostToolUse"))
		wantIn(t, s.prompt("the person pressed Escape and typed this").text(), "do not lose me")
		want(t, "once it is in the transcript", s.prompt("and once more"), answer{})
		want(t, "delivery", delivery(s.Rig, id), frame.Delivered)
	})
}

func TestMailGoesNeitherToASubagentNorToAReplacedSession(t *testing.T) {
	onBothHosts(t, func(t *testing.T, old *session) {
		meta := old.announce()
		post(old.Rig, frame.SendArgs{Text: "for the resident"})
		for _, name := range []string{"UserPromptSubmit", "PostToolUse", "Stop"} {
			e := old.event(name)
			e.AgentID = "child"
			want(t, "a subagent's "+name, old.hook(e), answer{})
		}
		wantIn(t, old.hook(old.event("PostToolUse")).text(), "for the resident") // and never confirmed
		next, _ := old.start("S2", "clear")
		want(t, "the replaced session's end", old.on("Stop"), answer{})
		want(t, "a ring in it", old.prompt(doorbell).Decision, "block")
		text, _ := old.try(old.Context(), frame.ToolWho, `{}`, meta)
		wantIn(t, text, "not_resident")
		wantIn(t, next.prompt("hello").text(), "for the resident")
	})
}

func TestLongMailSaysHowToReadTheRest(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		id := post(s.Rig, frame.SendArgs{Text: strings.Repeat("é line\n", 1500) + "the very end"})
		post(s.Rig, frame.SendArgs{Text: strings.Repeat("x", 5000) + "second"})
		first := s.on("PostToolUse").text()
		if len(first) >= 10_000 || strings.Contains(first, "the very end") {
			t.Fatalf("the hook gave %d bytes", len(first))
		}
		wantIn(t, first[len(first)-300:], "read")
		wantIn(t, s.on("PostToolUse").text(), "second")
		rest, _ := s.use(frame.ToolRead, fmt.Sprintf(`{"id":%q,"offset":9000}`, id))
		wantIn(t, rest, "the very end")
	})
}

func TestARingRunsTheModelOnlyForMail(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		s.on("Stop")
		want(t, "with no mail", s.prompt(doorbell).Decision, "block")
		want(t, "state", s.Role(role).State, frame.Idle)
		post(s.Rig, frame.SendArgs{Text: "wake up", Deliver: frame.DeliverQueue})
		a := s.prompt(doorbell)
		want(t, "with mail", a.Decision, "")
		wantIn(t, a.text(), "wake up")
		want(t, "state", s.Role(role).State, frame.Busy)
	})
}

func TestMailThatAToolReturnsIsNotDeliveredAgain(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		id := post(s.Rig, frame.SendArgs{Text: "the reply"})
		text, _ := s.try(s.Context(), frame.ToolWait, `{}`, s.announce())
		wantIn(t, text, "the reply")
		want(t, "before the host goes on", delivery(s.Rig, id), frame.Queued)
		s.give("function_call_output", text)
		want(t, "the hook after it", s.on("PostToolUse"), answer{SystemMessage: "bedsit: note from operator: the reply"})
		want(t, "after it", delivery(s.Rig, id), frame.Delivered)
	})
}

func TestCompactionRepeatsTheBriefing(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		post(s.Rig, frame.SendArgs{Text: "port the lexer", Kind: frame.Task})
		s.on("PostToolUse")
		s.on("PostToolUse")
		_, a := s.start("S1", "compact")
		wantIn(t, a.text(), "port the lexer")
		want(t, "generation", s.Role(role).Generation, 1)
		want(t, "state", s.Role(role).State, frame.Busy)
	})
}

func TestAPermissionPromptShowsAsBlocked(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		want(t, "the answer", s.on("PermissionRequest"), answer{})
		want(t, "state", s.Role(role).State, frame.Blocked)
	})
}
