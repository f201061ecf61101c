package adapters

import (
	"io"

	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// WithHooks returns the hosts that run hooks and an MCP server.
func WithHooks() (hosts []Host) {
	for _, h := range All() {
		if h.Hooks != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// HookNames returns the names of the hosts that run `bedsit hook`.
func HookNames() (names []string) {
	for _, h := range All() {
		if h.Hooks != nil || h.RelayHook != nil {
			names = append(names, h.Name)
		}
	}
	return names
}

// ByMCPClient returns the host that introduces itself to an MCP server by this name.
func ByMCPClient(name string) (Host, bool) {
	for _, h := range WithHooks() {
		if h.Hooks.ClientName == name {
			return h, true
		}
	}
	return Host{}, false
}

// HandleHook reads one event of the named host, and writes the answer if there is
// one. Without a name, the event and the process that sent it tell which host it is.
func HandleHook(name string, in io.Reader, out io.Writer) error {
	named, _ := Find(name)
	if named.RelayHook != nil {
		return named.RelayHook(in, out)
	}
	return hook.Run(func(parent hook.Process, event []byte) hook.Adapter {
		return sender(name, parent, event).Hooks.ForHook(parent)
	}, in, out)
}

func sender(name string, parent hook.Process, event []byte) (fallback Host) {
	for _, h := range WithHooks() {
		if h.Name == name || name == "" && h.Hooks.Sent != nil && h.Hooks.Sent(parent, event) {
			return h
		}
		if h.Hooks.Sent == nil && fallback.Hooks == nil {
			fallback = h
		}
	}
	return fallback
}
