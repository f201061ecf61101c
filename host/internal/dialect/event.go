// Package dialect is the hook format that Claude Code, Codex and Qwen Code share: its
// events, its answers and its entries in a settings file.
package dialect

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// Dialect has the methods of a [hook.Adapter] that are the same for these hosts.
type Dialect struct{}

// Limits implements [hook.Adapter].
func (Dialect) Limits() hook.Limits {
	return hook.Limits{
		Text:      9000, // Claude Code and Codex cut at 10,000 characters, and add some of their own
		Continued: 8,    // Claude Code ignores the ninth, and with it the mail
	}
}

// Event is what a host writes to a hook's standard input, as far as we read it.
type Event struct {
	Name           string          `json:"hook_event_name"`
	Session        string          `json:"session_id"`
	Transcript     string          `json:"transcript_path"`
	Cwd            string          `json:"cwd"`
	Source         string          `json:"source"`
	Prompt         string          `json:"prompt"`
	PermissionMode string          `json:"permission_mode"`
	AgentID        string          `json:"agent_id"`
	ToolUseID      string          `json:"tool_use_id"`
	Tool           string          `json:"tool_name"`
	Input          json.RawMessage `json:"tool_input,omitempty"`
	Model          string          `json:"model,omitempty"`
	PromptID       string          `json:"prompt_id"` // Claude Code's name for the turn
	TurnID         string          `json:"turn_id"`   // Codex's
}

// Declare translates what means the same on all these hosts.
func (e Event) Declare() hook.Declaration {
	d := hook.Declaration{Name: e.Name, Session: e.Session, Cwd: e.Cwd, Transcript: e.Transcript, Model: e.Model}
	// A subagent has its parent's session id; only the agent id gives it away.
	if e.AgentID != "" {
		d.Agent = &frame.Agent{Kind: frame.AgentSub, ID: e.AgentID, ParentID: e.Session}
	}
	switch e.Name {
	case "SessionStart":
		d.Kind, d.Reason = start(e.Source)
	case "UserPromptSubmit":
		d.Kind = hook.PromptKind(e.Prompt)
	case "PreToolUse":
		d.Kind, d.Call = hook.ToolCall, e.ownCall()
	case "PermissionRequest":
		d.Kind, d.Call = hook.Approval, e.ownCall()
		if e.Tool != "" {
			d.Question = &hook.Question{Ask: frame.Ask{Tool: e.Tool, Text: DescribeCall(e.Tool, e.Input)}}
		}
	case "PostToolUse", "PostToolBatch":
		d.Kind = hook.ToolsDone
	case "Stop":
		d.Kind = hook.TurnEnd
	}
	return d
}

// ownCall returns the digest of a call of one of our tools that needs approval, and "" for any other.
func (e Event) ownCall() string {
	tool, ours := strings.CutPrefix(e.Tool, ToolPrefix)
	if !ours || slices.Contains(frame.MailTools(), tool) {
		return ""
	}
	return hook.CallDigest(tool, e.Input)
}

func start(source string) (hook.EventKind, frame.Reason) {
	switch source {
	case "compact":
		return hook.Compacted, ""
	case "clear":
		return hook.Start, frame.New
	case "resume":
		return hook.Start, frame.Resume
	case "fork":
		return hook.Start, frame.Fork
	}
	return hook.Start, frame.Startup
}

// Output is what a hook writes for its host.
type Output struct {
	// Decision "block" drops a prompt, or continues a turn with Reason.
	Decision      string `json:"decision,omitempty"`
	Reason        string `json:"reason,omitempty"`
	SystemMessage string `json:"systemMessage,omitempty"`
	Added         struct {
		Event    string    `json:"hookEventName"`
		Context  string    `json:"additionalContext,omitempty"`
		Decision *Decision `json:"decision,omitempty"`
		// Permission "deny" keeps a tool call from running, and tells the model Why.
		Permission string `json:"permissionDecision,omitempty"`
		Why        string `json:"permissionDecisionReason,omitempty"`
	} `json:"hookSpecificOutput,omitzero"`
}

// Decision answers a permission prompt.
type Decision struct {
	Behavior string `json:"behavior"`
	// Message tells the model why the answer is no.
	Message string `json:"message,omitempty"`
	// Updated is what else is allowed from now on. Only Claude Code takes it.
	Updated json.RawMessage `json:"updatedPermissions,omitempty"`
}

func decide(q *hook.Question, answer frame.Answer) *Decision {
	switch {
	case !answer.Allow:
		return &Decision{Behavior: "deny", Message: cmp.Or(answer.Reason, "Your person has denied this.")}
	case answer.Always:
		return &Decision{Behavior: "allow", Updated: q.Offer}
	}
	return &Decision{Behavior: "allow"}
}

// Encode implements [hook.Adapter].
func (Dialect) Encode(d hook.Declaration, a hook.Answer) any {
	out := Output{SystemMessage: a.Notice}
	if a.DropPrompt != "" {
		out.Decision, out.Reason = "block", a.DropPrompt
	}
	if a.Text != "" {
		out.Added.Event, out.Added.Context = d.Name, a.Text
	}
	if a.Deny != "" {
		out.Added.Event, out.Added.Permission, out.Added.Why = d.Name, "deny", a.Deny
	}
	if a.Decision != nil {
		out.Added.Event, out.Added.Decision = d.Name, decide(d.Question, *a.Decision)
	}
	return out
}
