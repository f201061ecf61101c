package host

import (
	"context"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
)

// Caller is a [*Conn] or a [*Session].
type Caller interface {
	Codec() frame.Codec
	Request(ctx context.Context, op frame.Op, args, data any) error
	call(ctx context.Context, call frame.Call, result any, progress func(string)) error
}

// ToolCall is a call of one of the model's tools; see [frame.Call].
type ToolCall struct {
	Tool string
	// Args is the tool's argument struct, or a [frame.Raw] in the caller's codec.
	Args any
	OpID string
	Cwd  string
	// Env is for what the tool runs, which also gets this process's umask and limits.
	Env []string
	// Approved is true if the host put this very call to its own approval.
	Approved bool
	// Progress, if set, gets news of the call on the connection's reader.
	Progress func(text string)
}

// Call runs a tool. Data is the type of its result's data, or [frame.Raw].
// Whoever shows the result to a model then acknowledges its receipts.
func Call[Data any](ctx context.Context, c Caller, t ToolCall) (result frame.Result[Data], err error) {
	if len(t.Env) > 0 && !slices.Contains(frame.MailTools(), t.Tool) {
		t.Env = append(slices.Clip(t.Env), frame.EnvLimits+"="+peer.OwnLimits())
	}
	args, err := c.Codec().Marshal(t.Args)
	if err == nil {
		err = c.call(ctx, frame.Call{Tool: t.Tool, Args: args, OpID: t.OpID, Cwd: t.Cwd, Env: t.Env, Approved: t.Approved}, &result, t.Progress)
	}
	return result, err
}
