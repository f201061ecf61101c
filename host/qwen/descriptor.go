// Package qwen adapts Qwen Code: its hooks declare the lifecycle, carry mail
// and vouch for tool calls, and its input file wakes an idle session.
package qwen

import (
	"maps"

	"github.com/bedsit-dev/bedsit/host/internal/adapter"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// Name is how bedsit's commands and listings call this host.
const Name = "qwen"

const title = "Qwen Code"

// Descriptor describes Qwen Code to the rest of bedsit.
func Descriptor() adapter.Host {
	cannot := adapter.Limits{
		adapter.Interrupt:   "mail comes between tool calls",
		adapter.ScratchTemp: "`TMPDIR` stays as it is",
	}
	plainCannot := maps.Clone(cannot)
	plainCannot[adapter.Wake] = "mail comes with the next prompt, and its sender is told"
	plainCannot[adapter.ApproveOutside] = "they are listed, and answered in its terminal"
	return adapter.Host{
		Name: Name, Title: title, Needed: "0.24.4", Tested: "0.24.4",
		Cannot:      cannot,
		OtherRoutes: []adapter.Route{{Name: "plain", Title: "Plain `qwen`", Cannot: plainCannot}},
		Setup:       Setup,
		Launcher:    Launcher,
		Run:         run,
		Hooks:       &adapter.Hooks{ForHook: newAdapter, ForMCP: newAdapter, ClientName: "qwen-cli-mcp-client-" + hook.ServerName},
	}
}
