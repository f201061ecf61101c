package dialect

import "github.com/bedsit-dev/bedsit/host/internal/hook"

// ToolPrefix starts the name under which the hosts show each of our tools.
const ToolPrefix = "mcp__" + hook.ServerName + "__"

// ApprovalTimeout is the timeout, in seconds, of the hook that waits for the operator's answer.
const ApprovalTimeout = 24 * 60 * 60

// Spec is one hook that must be installed. Its JSON is a matcher group, as
// the hosts list them under the event's name.
type Spec struct {
	Event    string    `json:"-"`
	Matcher  string    `json:"matcher,omitempty"`
	Handlers []Handler `json:"hooks"`
}

// Handler is the command that a host runs for an event.
type Handler struct {
	Type string `json:"type"`
	// Name is what Gemini CLI shows while the command runs.
	Name    string `json:"name,omitempty"`
	Command string `json:"command"`
	// Args makes Claude Code run Command without a shell.
	Args []string `json:"args,omitempty"`
	// Timeout is in seconds, or in milliseconds for Gemini CLI.
	Timeout int `json:"timeout"`
}
