package hook

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// maxVouches bounds the tool calls that were announced and never made, such as denied ones.
const maxVouches = 128

// SubagentDenial is the [Declaration.Deny] for a subagent's call of one of our tools.
const SubagentDenial = "this call is a subagent's; only the main session is resident, so report to your parent instead"

// vouch is a hook's word on who makes a tool call. It names the call by its id, or else by its digest.
type vouch struct {
	ToolUse string `json:"tool_use"`
	Digest  string `json:"digest,omitempty"`
	Session string `json:"session"`
	AgentID string `json:"agent_id,omitempty"`
}

func (s *SeatState) vouch(d Declaration) {
	v := vouch{ToolUse: d.ToolUse, Digest: d.Vouch, Session: d.Session}
	if d.Agent.IsSub() {
		v.AgentID = d.Agent.ID
	}
	if v.ToolUse != "" { // equal digests are separate calls
		s.Vouches = slices.DeleteFunc(s.Vouches, func(old vouch) bool { return old.ToolUse == v.ToolUse })
	}
	s.Vouches = appendBounded(s.Vouches, v)
}

// useCandidate marks the first unused one of these calls as used, and reports whether there was one.
func (s *SeatState) useCandidate(ids []string) bool {
	for _, id := range ids {
		if !slices.Contains(s.Vouched, id) {
			s.Vouched = appendBounded(s.Vouched, id)
			return true
		}
	}
	return false
}

// dropUnusedVouches forgets the calls that a turn announced and never made. A digest could fit somebody else's later call.
func (s *SeatState) dropUnusedVouches() {
	s.Vouches = slices.DeleteFunc(s.Vouches, func(v vouch) bool { return v.Digest != "" })
}

// redeem uses up the vouch for a tool use or, without one, for a digest. It returns the call as its hook saw it.
func (s *SeatState) redeem(toolUse string, digest func() string) (Declaration, bool) {
	i := slices.IndexFunc(s.Vouches, func(v vouch) bool {
		return v.ToolUse == toolUse && (toolUse != "" || v.Digest == digest())
	})
	if i < 0 {
		return Declaration{}, false
	}
	v := s.Vouches[i]
	s.Vouches = slices.Delete(s.Vouches, i, i+1)
	d := Declaration{Session: v.Session, Turn: s.Turn}
	if v.Digest != "" && s.State == frame.Blocked { // the call has come, so the prompt that followed its hook is over
		d.Kind = ToolsDone
	}
	if v.AgentID != "" {
		d.Agent = &frame.Agent{Kind: frame.AgentSub, ID: v.AgentID, ParentID: v.Session}
	}
	return d, true
}

func appendBounded[T any](list []T, item T) []T {
	return append(list[max(0, len(list)+1-maxVouches):], item)
}

// WithoutArgs drops the named arguments from a call. Any other unknown
// argument is left to be refused, since it is most likely the model's slip.
func WithoutArgs(args json.RawMessage, names ...string) json.RawMessage {
	var fields map[string]json.RawMessage
	mentioned := slices.ContainsFunc(names, func(name string) bool { return bytes.Contains(args, []byte(name)) })
	if !mentioned || json.Unmarshal(args, &fields) != nil {
		return args
	}
	for _, name := range names {
		delete(fields, name)
	}
	kept, _ := json.Marshal(fields) // it has just been decoded
	return kept
}
