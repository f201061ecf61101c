// Package codex adapts Codex: its hooks declare the lifecycle and carry mail,
// each tool call names its thread, and its app-server wakes an idle thread.
package codex

import (
	"strings"

	"github.com/bedsit-dev/bedsit/host/internal/dialect"
)

// Name is how bedsit's commands and listings call this host.
const Name = "codex"

const title = "Codex"

// Hooks lists what hooks.json must hold for the bedsit binary at an absolute
// path. Any change to it costs every user another trust prompt.
func Hooks(binary string) []dialect.Spec {
	run := func(timeout int) []dialect.Handler {
		return []dialect.Handler{{Type: "command", Command: quote(binary) + " hook " + Name, Timeout: timeout}}
	}
	return []dialect.Spec{
		{Event: "SessionStart", Handlers: run(10)},
		{Event: "UserPromptSubmit", Handlers: run(10)},
		{Event: "PreToolUse", Matcher: dialect.ToolPrefix + ".*", Handlers: run(10)},
		{Event: "PermissionRequest", Handlers: run(dialect.ApprovalTimeout)}, // it waits only where there is no terminal
		{Event: "PostToolUse", Handlers: run(10)},
		{Event: "Stop", Handlers: run(10)},
		// Codex allows these two no more than three seconds.
		{Event: "Interrupt", Handlers: run(3)},
		{Event: "SessionEnd", Handlers: run(3)},
	}
}

// quote always uses single quotes, where a library leaves plain words bare:
// Codex's trust in a hook covers the exact text of its command.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// serverEntry is a table under mcp_servers in config.toml.
type serverEntry struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
	// EnvVars are forwarded from Codex's environment, which it otherwise filters.
	EnvVars []string `toml:"env_vars"`
	// ToolTimeoutSec replaces a default of one minute, too short for a wait or a test run.
	ToolTimeoutSec int `toml:"tool_timeout_sec"`
	// OmitToolsFrom has the model call the tools directly. A script that calls
	// them may outlive its turn, and need not show the model what they return.
	OmitToolsFrom []string `toml:"omit_tools_from"`
}

// server is the entry to install under hook.ServerName.
func server(binary string) serverEntry {
	return serverEntry{
		Command:        binary,
		Args:           []string{"mcp"},
		EnvVars:        []string{"BEDSIT_HOME", "BEDSIT_SOCKET", "BEDSIT_ROLE", "BEDSIT_TICKET", "CODEX_HOME"},
		ToolTimeoutSec: 24 * 60 * 60,
		OmitToolsFrom:  []string{"code_mode", "deferred"},
	}
}
