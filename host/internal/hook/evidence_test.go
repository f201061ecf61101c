package hook_test

import (
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestMailThatTheModelWasNotGivenComesAgain(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		byTool := post(s.Rig, frame.SendArgs{Text: "by a tool"})
		s.drops = true
		s.use(frame.ToolWait, `{}`)
		byHook := post(s.Rig, frame.SendArgs{Text: "by a hook"})
		wantIn(t, s.on("PostToolUse").text(), "by a hook")
		s.on("PostToolUse")
		want(t, "though the turn has gone on", [2]frame.Delivery{delivery(s.Rig, byTool), delivery(s.Rig, byHook)}, [2]frame.Delivery{frame.Queued, frame.Queued})

		s.drops = false
		again := s.on("Stop").text()
		wantIn(t, again, "by a tool")
		wantIn(t, again, "by a hook")
		want(t, "the second end", s.on("Stop"), answer{})
		want(t, "unread", s.Role(role).Unread, 0)
	})
}

func TestMailThatAHostKeepsDroppingWaitsForAPerson(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		id := post(s.Rig, frame.SendArgs{Text: "dropped"})
		s.drops = true
		for range 3 {
			wantIn(t, s.on("Stop").text(), "dropped")
		}
		want(t, "the fourth end", s.on("Stop"), answer{})
		want(t, "delivery", delivery(s.Rig, id), frame.Queued)
		wantIn(t, s.prompt("a person's").text(), "dropped")
	})
}

func TestWithoutATranscriptMailComesOnceAndStaysOwed(t *testing.T) {
	onBothHosts(t, func(t *testing.T, s *session) {
		s.transcript = ""
		id := post(s.Rig, frame.SendArgs{Text: "no proof"})
		wantIn(t, s.on("PostToolUse").text(), "no proof")
		want(t, "the turn's end", s.on("Stop"), answer{})
		want(t, "the next prompt", s.prompt("more"), answer{})
		want(t, "delivery", delivery(s.Rig, id), frame.Queued)
		wantIn(t, s.OK("ls"), "cannot read the transcript of C")

		next, _ := s.start("S2", "clear")
		wantIn(t, next.prompt("hello").text(), "no proof")
	})
}
