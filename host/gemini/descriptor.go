// Package gemini adapts Gemini CLI: its hooks declare the lifecycle and carry
// mail, its transcript tells the main session from a subagent, and its policy
// rules stand in for the permission mode, which it does not show.
package gemini

import "github.com/bedsit-dev/bedsit/host/internal/adapter"

// Name is how bedsit's commands and listings call this host.
const Name = "gemini"

const title = "Gemini CLI"

// Descriptor describes Gemini CLI to the rest of bedsit.
func Descriptor() adapter.Host {
	return adapter.Host{
		Name: Name, Title: title, Needed: "0.72.0", Tested: "0.72.0",
		Cannot: adapter.Limits{
			adapter.Wake:            "mail comes with the next prompt, and its sender is told",
			adapter.Interrupt:       "mail comes between tool calls",
			adapter.ReadModes:       "unless launched, it sends as `approval-required` and receives as `full-access`",
			adapter.ApproveOutside:  "they are listed, and answered in its terminal",
			adapter.ApproveHeadless: "the call is refused",
			adapter.ScratchTemp:     "`TMPDIR` stays as it is",
		},
		Setup:    Setup,
		Launcher: Launcher,
		Run:      run,
		Hooks:    &adapter.Hooks{ForHook: newAdapter, ForMCP: newAdapter, ClientName: "gemini-cli-mcp-client"},
	}
}
