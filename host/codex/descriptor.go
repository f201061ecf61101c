package codex

import "github.com/bedsit-dev/bedsit/host/internal/adapter"

// Descriptor describes Codex to the rest of bedsit.
func Descriptor() adapter.Host {
	const (
		tempStays   = "`TMPDIR` stays as it is"
		firstPrompt = "at the first prompt"
	)
	return adapter.Host{
		Name: Name, Title: title, Needed: "0.169.0", Tested: "0.177.4",
		Cannot: adapter.Limits{adapter.ScratchTemp: tempStays},
		OtherRoutes: []adapter.Route{{
			Name: "alone", Title: "Codex without a server",
			Cannot: adapter.Limits{
				adapter.RoleAtStart:    firstPrompt,
				adapter.Wake:           "within about 10 s",
				adapter.ApproveOutside: "they are listed, and answered in its terminal",
				adapter.Interrupt:      "mail comes between tool calls",
				adapter.ScratchTemp:    tempStays,
			},
		}, {
			Name: "daemon", Title: "Plain `codex`",
			Cannot: adapter.Limits{
				adapter.RoleAtStart: firstPrompt,
				adapter.NamedRole:   "it is named after its folder",
				adapter.KeepRole:    "each thread has a role",
				adapter.ScratchTemp: tempStays,
			},
		}},
		Setup:    Setup,
		Launcher: Launcher,
		Run:      run,
		Hooks:    &adapter.Hooks{ForHook: newAdapter, ForMCP: newAdapter, Sent: sent, ClientName: "codex-mcp-client"},
	}
}
