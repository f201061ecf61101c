// Package hooks handles the hook events of Claude Code and Codex.
package hooks

import (
	"io"

	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// Handle reads one event of the named host, and writes the answer if there is
// one. Without a name, the event and the process that sent it tell which host it is.
func Handle(name string, in io.Reader, out io.Writer) error {
	return hook.Run(func(process hook.Process, e hook.Event) hook.Hooked {
		if name == codex.Name || name == "" && codex.Sent(process, e) {
			return codex.New(process)
		}
		return claude.New(process)
	}, in, out)
}
