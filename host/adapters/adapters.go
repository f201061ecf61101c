// Package adapters is the one list of the hosts that bedsit knows. Installing,
// launching, hooks, MCP, doctor and the help texts all work from it.
package adapters

import (
	"slices"

	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/copilot"
	"github.com/bedsit-dev/bedsit/host/gemini"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
	"github.com/bedsit-dev/bedsit/host/opencode"
	"github.com/bedsit-dev/bedsit/host/pi"
	"github.com/bedsit-dev/bedsit/host/qwen"
)

// Host describes one coding agent.
type Host = adapter.Host

// RunCommand is the hidden command of bedsit that calls [Host.Run].
const RunCommand = adapter.RunCommand

// All returns every host. To add one, add its descriptor here.
func All() []Host {
	return []Host{
		pi.Pi.Descriptor(),
		pi.Omp.Descriptor(),
		claude.Descriptor(),
		codex.Descriptor(),
		opencode.Descriptor(),
		qwen.Descriptor(),
		copilot.Descriptor(),
		gemini.Descriptor(),
	}
}

// Find returns the host with this name.
func Find(name string) (Host, bool) {
	hosts := All()
	i := slices.IndexFunc(hosts, func(h Host) bool { return h.Name == name })
	if i < 0 {
		return Host{}, false
	}
	return hosts[i], true
}

// Names returns the names of the hosts.
func Names() (names []string) {
	for _, h := range All() {
		names = append(names, h.Name)
	}
	return names
}

// Launchers returns how to start each host. binary is the path of the running bedsit.
func Launchers(binary string) (launchers []launcher.Host) {
	for _, h := range All() {
		launchers = append(launchers, h.Launcher(binary))
	}
	return launchers
}

// Refresh updates the files that an earlier release installed for the running binary.
func Refresh(env []string, running string) {
	for _, h := range All() {
		if h.Refresh != nil {
			_ = h.Refresh(env, running) // doctor reports a file that stays out of date
		}
	}
}
