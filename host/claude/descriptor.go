package claude

import "github.com/bedsit-dev/bedsit/host/internal/adapter"

// Descriptor describes Claude Code to the rest of bedsit.
func Descriptor() adapter.Host {
	return adapter.Host{
		Name: Name, Title: "Claude Code", Needed: "2.1.224", Tested: "2.1.358",
		Cannot:   adapter.Limits{adapter.Interrupt: "mail comes between tool calls"},
		Setup:    Setup,
		Launcher: Launcher,
	}
}
