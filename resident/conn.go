package resident

import (
	"context"
	"errors"
	"net"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
)

// conn reads one client's requests.
type conn struct {
	*core.Client
	s      *sidecar
	reader *frame.Reader
}

func newConn(ctx context.Context, s *sidecar, accepted *net.UnixConn, id core.ClientID, pid int) *conn {
	c := &conn{Client: s.NewClient(ctx, accepted, id, pid), s: s, reader: frame.NewReader(accepted)}
	c.reader.Guard = &frameGuard{conn: c}
	return c
}

// serve reads until the connection ends, and cleans up on every way out.
func (c *conn) serve(cancel context.CancelFunc) {
	defer context.AfterFunc(c.s.Ctx, c.HangUp)()
	greeted := c.greet()
	for greeted {
		m, ok := c.read()
		if !ok {
			break
		}
		c.dispatch(m)
	}
	cancel()
	c.WaitForCalls()
	if c.Lineage != nil {
		// This job follows all of the connection's others, so their replies are written before the goodbye.
		c.s.Ledger.Always(func() { c.s.ClientClosed.Emit(c.Client) })
	}
	if greeted && c.s.Ctx.Err() != nil {
		_, _ = c.Encode(frame.Request{Op: frame.OpBye, Args: frame.Bye{Reason: frame.ByeStopping}})
	}
	c.Out.Close()
}

// read returns the next message. A bad frame is answered, although it has no id, and ends the connection.
func (c *conn) read() (frame.Message, bool) {
	m, err := c.reader.Read()
	if c.Lineage == nil {
		c.Codec = c.reader.Codec()
	}
	if refusal, ok := errors.AsType[*frame.Error](err); ok {
		c.s.Log.Warn().Int("pid", c.PID).Str("code", string(refusal.Code)).Msg(refusal.Message)
		c.Reply(new(int64), nil, refusal)
	}
	return m, err == nil
}

func (c *conn) dispatch(m frame.Message) {
	if m.Op == "" && m.ReplyTo != nil {
		return // the sidecar asks nothing, so this answers nothing
	}
	if m.ID != nil {
		c.Out.AwaitRoom(c.Ctx)
	}
	r := &core.Request{Client: c.Client, ID: m.ID, Args: m.Args}
	var err error
	handle := c.s.Op(m.Op)
	if handle != nil {
		err = handle(r)
	} else {
		err = frame.Errorf(frame.UnknownOp, "this sidecar (version %s) has no op %q", frame.Version, safetext.Cut(string(m.Op), 40)).
			WithFix("if the client is newer, run its `bedsit up`")
	}
	if err != nil {
		c.Reply(m.ID, nil, err)
	}
}
