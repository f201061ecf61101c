// Package hook is what the Claude Code and Codex adapters share. Both hosts
// run a short-lived command for each event and reach our tools over MCP, so
// one runner carries out what each adapter's pure translation declares.
package hook

import "strings"

// ServerName is the key of our entry among a host's MCP servers.
const ServerName = "bedsit"

// ToolPrefix starts the name under which both hosts show each of our tools.
const ToolPrefix = "mcp__" + ServerName + "__"

// Spec is one hook that must be installed. Its JSON is a matcher group, as
// both hosts list them under the event's name.
type Spec struct {
	Event    string    `json:"-"`
	Matcher  string    `json:"matcher,omitempty"`
	Handlers []Handler `json:"hooks"`
}

// Handler is the command that a host runs for an event.
type Handler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	// Args makes Claude Code run Command without a shell.
	Args []string `json:"args,omitempty"`
	// Timeout is in seconds.
	Timeout int `json:"timeout"`
}

// Quote makes text one literal word for a shell.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
