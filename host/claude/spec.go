// Package claude adapts Claude Code: its hooks declare the lifecycle, carry
// mail and vouch for tool calls, and its inbox socket wakes an idle session.
package claude

import "github.com/bedsit-dev/bedsit/host/internal/dialect"

// Name is how bedsit's commands and listings call this host.
const Name = "claude"

const title = "Claude Code"

// Hooks lists what settings.json must hold for the bedsit binary at an absolute path.
func Hooks(binary string) []dialect.Spec {
	within := func(timeout int) []dialect.Handler {
		return []dialect.Handler{{Type: "command", Command: binary, Args: []string{"hook", Name}, Timeout: timeout}}
	}
	run := within(10)
	return []dialect.Spec{
		{Event: "SessionStart", Handlers: run},
		{Event: "UserPromptSubmit", Handlers: run},
		{Event: "PreToolUse", Matcher: dialect.ToolPrefix + ".*", Handlers: run},
		{Event: "PermissionRequest", Handlers: within(dialect.ApprovalTimeout)},
		{Event: "PostToolBatch", Handlers: run},
		{Event: "Stop", Handlers: run},
		{Event: "StopFailure", Handlers: run},
		{Event: "Notification", Matcher: "idle_prompt", Handlers: run},
	}
}

// serverEntry is a member of mcpServers in .claude.json.
type serverEntry struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// server is the entry to install under hook.ServerName.
func server(binary string) serverEntry {
	return serverEntry{Type: "stdio", Command: binary, Args: []string{"mcp"}}
}
