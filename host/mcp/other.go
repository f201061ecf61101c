package mcp

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// otherClient adapts a client that we know nothing of. It declares no
// sessions, so its process is one, and any subagent in it counts as that session.
type otherClient struct{ session string }

// newOtherClient names the session after the process, so that a restarted server is the same holder.
func newOtherClient(process hook.Process) otherClient {
	return otherClient{fmt.Sprintf("mcp-%d-%d-%.8s", process.PID, process.Start, process.Boot)}
}

func (otherClient) Origin(string) frame.Origin { return frame.Origin{Host: "mcp"} }

func (c otherClient) Caller(json.RawMessage) (hook.Declaration, error) {
	return hook.Declaration{Session: c.session}, nil
}

func (otherClient) Observe(hook.Memory) hook.Moment { return hook.Unknown }

func (otherClient) Wake(context.Context, hook.Memory, string) error { return hook.ErrNoHooks }
