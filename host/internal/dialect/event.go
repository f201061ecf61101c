// Package dialect is the hook format that Claude Code and Codex share: its
// events, its answers and its entries in a settings file.
package dialect

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// Dialect has the methods of a [hook.Adapter] that are the same for these hosts.
type Dialect struct{}

// Limits implements [hook.Adapter].
func (Dialect) Limits() hook.Limits {
	return hook.Limits{
		Text:      9000, // both hosts cut at 10,000 characters, and add some of their own
		Continued: 8,    // Claude Code ignores the ninth, and with it the mail
	}
}

// Event is what a host writes to a hook's standard input, as far as we read it.
type Event struct {
	Name           string `json:"hook_event_name"`
	Session        string `json:"session_id"`
	Transcript     string `json:"transcript_path"`
	Cwd            string `json:"cwd"`
	Source         string `json:"source"`
	Prompt         string `json:"prompt"`
	PermissionMode string `json:"permission_mode"`
	AgentID        string `json:"agent_id"`
	ToolUseID      string `json:"tool_use_id"`
	PromptID       string `json:"prompt_id"` // Claude Code's name for the turn
	TurnID         string `json:"turn_id"`   // Codex's
}

// Declare translates what means the same on both hosts.
func (e Event) Declare() hook.Declaration {
	d := hook.Declaration{Name: e.Name, Session: e.Session, Cwd: e.Cwd, Transcript: e.Transcript}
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
		d.Kind = hook.ToolCall
	case "PermissionRequest":
		d.Kind = hook.Approval
	case "PostToolUse", "PostToolBatch":
		d.Kind = hook.ToolsDone
	case "Stop":
		d.Kind = hook.TurnEnd
	}
	return d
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
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	} `json:"hookSpecificOutput,omitzero"`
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
	return out
}
