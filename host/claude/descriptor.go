package claude

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// Descriptor describes Claude Code to the rest of bedsit.
func Descriptor() adapter.Host {
	return adapter.Host{
		Name: Name, Title: title, Needed: "2.1.224", Tested: "2.1.358",
		Cannot:   adapter.Limits{adapter.Interrupt: "mail comes between tool calls"},
		Setup:    Setup,
		Launcher: Launcher,
		Hooks: &adapter.Hooks{
			ForHook: forHook, ForMCP: forMCP, ClientName: "claude-code",
			// Plan mode runs only read-only tools, and an agent that was asked for a plan must be able to hand it in.
			MarkReadOnly: []string{frame.ToolComplete},
		},
	}
}
