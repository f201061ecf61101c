package hook

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/bedsit-dev/bedsit/frame"
)

// ErrOneShot is why a host in print mode cannot be woken.
var ErrOneShot = errors.New("it runs one prompt and exits")

// ErrNoHooks is why a host that runs only our MCP server cannot be woken.
var ErrNoHooks = errors.New("its host runs no hooks of ours; it gets mail by calling read or wait")

// Adapter is what differs from host to host.
type Adapter interface {
	// Origin names the host and, for a session in it, the seat or side process.
	Origin(session string) frame.Origin
	// Caller says who makes a tool call, from the call's _meta. It names the
	// session, or else the tool use that a hook must have vouched for.
	Caller(meta json.RawMessage) (Declaration, error)
	// Observe returns a change in mid-turn for which the host runs no hook, or [Unknown].
	Observe(Memory) Moment
	// Wake submits a prompt to an idle session, or says why it cannot.
	Wake(ctx context.Context, m Memory, prompt string) error
}

// Interrupter is an [Adapter] for a host in which some processes can stop a turn.
type Interrupter interface {
	CanInterrupt() bool
	Interrupt(ctx context.Context, m Memory) error
}

// Hooked is an [Adapter] for a host with hooks.
type Hooked interface {
	Adapter
	// Declare translates an event.
	Declare(Event) Declaration
}
