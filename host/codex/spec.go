// Package codex adapts Codex: its hooks declare the lifecycle and carry mail,
// each tool call names its thread, and its queue wakes an idle thread.
package codex

import (
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// Name is how bedsit's commands and listings call this host.
const Name = "codex"

// Hooks lists what hooks.json must hold for the bedsit binary at an absolute
// path. Any change to it costs every user another trust prompt.
func Hooks(binary string) []hook.Spec {
	run := func(timeout int) []hook.Handler {
		return []hook.Handler{{Type: "command", Command: hook.Quote(binary) + " hook " + Name, Timeout: timeout}}
	}
	return []hook.Spec{
		{Event: "SessionStart", Handlers: run(10)},
		{Event: "UserPromptSubmit", Handlers: run(10)},
		{Event: "PreToolUse", Matcher: hook.ToolPrefix + ".*", Handlers: run(10)},
		{Event: "PermissionRequest", Handlers: run(10)},
		{Event: "PostToolUse", Handlers: run(10)},
		{Event: "Stop", Handlers: run(10)},
		// Codex allows these two no more than three seconds.
		{Event: "Interrupt", Handlers: run(3)},
		{Event: "SessionEnd", Handlers: run(3)},
	}
}

// serverEntry is a table under mcp_servers in config.toml.
type serverEntry struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
	// EnvVars are forwarded from Codex's environment, which it otherwise filters.
	EnvVars []string `toml:"env_vars"`
	// ToolTimeoutSec replaces a default of one minute, too short for a wait or a test run.
	ToolTimeoutSec int `toml:"tool_timeout_sec"`
}

// server is the entry to install under hook.ServerName.
func server(binary string) serverEntry {
	return serverEntry{
		Command:        binary,
		Args:           []string{"mcp"},
		EnvVars:        []string{"BEDSIT_HOME", "BEDSIT_SOCKET", "BEDSIT_ROLE", "BEDSIT_TICKET", "CODEX_HOME"},
		ToolTimeoutSec: 24 * 60 * 60,
	}
}

// Private changes a command line that runs Codex so that it gets a process of
// its own instead of joining the shared daemon, which would never see our
// variables. Any other command line comes back as it is.
func Private(argv []string) []string {
	const flag = "--no-daemon"
	if len(argv) == 0 || filepath.Base(argv[0]) != Name || slices.Contains(argv, flag) {
		return argv
	}
	return slices.Concat(argv[:1], []string{flag}, argv[1:])
}
