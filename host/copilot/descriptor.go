// Package copilot adapts GitHub's Copilot CLI. The adapter is an extension, which Copilot runs as one
// process for each conversation, and which speaks to the sidecar itself. An extension with hooks of its
// own needs the person's consent in every session, so command hooks pass those events on to it.
package copilot

import "github.com/bedsit-dev/bedsit/host/internal/adapter"

const (
	name  = "copilot"
	title = "Copilot CLI"
)

// Descriptor describes Copilot CLI to the rest of bedsit.
func Descriptor() adapter.Host {
	return adapter.Host{
		Name: name, Title: title, Needed: "1.0.102", Tested: "1.0.102",
		Cannot: adapter.Limits{
			adapter.ApproveOutside: "only a launched agent's; others are listed, and answered in its terminal",
			adapter.ScratchTemp:    "`TMPDIR` stays as it is",
		},
		Setup: describeSetup, Launcher: newLauncher, RelayHook: relayHook,
	}
}
