package mcp

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// otherClient is a client that we know nothing of. It declares no sessions,
// so its process is one, and any subagent in it counts as that session.
type otherClient struct{ process hook.Process }

// session is named after the process, so that a restarted server is the same holder.
func (c otherClient) session() string {
	return fmt.Sprintf("mcp-%d-%d-%.8s", c.process.PID, c.process.Start, c.process.Boot)
}

func (c otherClient) Process() hook.Process { return c.process }

func (otherClient) Origin(string) frame.Origin { return frame.Origin{Host: "mcp"} }

func (c otherClient) Caller(json.RawMessage) (hook.Declaration, error) {
	return hook.Declaration{Session: c.session()}, nil
}

func (otherClient) Environ() []string { return os.Environ() }

// AddedArgs implements [hook.ArgAdder]. Gemini CLI and the programs made from it add this one.
func (otherClient) AddedArgs() []string { return []string{"wait_for_previous"} }
