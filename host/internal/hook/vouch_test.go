package hook

import (
	"encoding/json"
	"testing"
	"time"
)

func TestAVouchByDigestLetsOneEqualCallThroughWithinItsTurn(t *testing.T) {
	var s SeatState
	announce := func() {
		s.Take(Declaration{Kind: ToolCall, Session: "S1", Vouch: CallDigest("send", json.RawMessage(`{"to":"a","text":"b"}`))}, time.Now())
	}
	check := func(what, tool, args string, want bool) {
		t.Helper()
		_, got := s.redeem("", func() string { return CallDigest(tool, WithoutArgs(json.RawMessage(args), "added")) })
		if got != want {
			t.Errorf("%s went through: %t", what, got)
		}
	}
	const same = `{"text": "b", "to": "a", "added": true}`
	announce()
	announce()
	check("another text", "send", `{"to":"a","text":"c"}`, false)
	check("another tool", "complete", same, false)
	check("the first call", "send", same, true)
	check("the second call", "send", same, true)
	check("a third call", "send", same, false)
	announce()
	s.Take(Declaration{Kind: Halted, Session: "S1"}, time.Now())
	check("a call after the turn", "send", same, false)
}
