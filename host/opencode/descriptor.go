// Package opencode adapts opencode. The adapter is two JavaScript plugins that run inside
// the host: one in its server, which speaks to the sidecar, and one in its terminal.
package opencode

import "github.com/bedsit-dev/bedsit/host/internal/adapter"

const name = "opencode"

// Descriptor describes opencode to the rest of bedsit.
func Descriptor() adapter.Host {
	return adapter.Host{
		Name: name, Title: name, Needed: "1.19.5", Tested: "1.19.5",
		Cannot: adapter.Limits{adapter.ApproveHeadless: "only for what is above a launch's mode; it refuses what its own rules ask about"},
		Setup:  Setup, Launcher: Launcher, Run: run,
	}
}
