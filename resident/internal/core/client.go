package core

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/evidence"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// window is how many of one connection's requests may wait for the writer. It keeps a flood from crowding out others.
const window = 32

// ClientID identifies a connection for as long as the sidecar runs. Zero is none.
type ClientID uint64

// Client is a connection as features see it: who is at the other end, and the way to write to it.
type Client struct {
	Ctx context.Context // ends with the connection
	ID  ClientID
	PID int
	Out Outbox

	// Set by the hello, before any other request is read.
	Codec        frame.Codec
	IsCLI        bool
	Lineage      []claim.Process // from the peer up
	Evidence     evidence.Evidence
	Capabilities []frame.Capability
	MaxText      int
	Cwd, Project string

	// Only jobs touch these.
	Grant claim.Grant
	// Lasting is true of a host's own connection, and false of a hook's or an MCP server's.
	Lasting bool
	// InShell is true once it has been seen below an agent, even if that agent dies.
	InShell bool
	// IsOnlyne is true of Onlyne's plugin for pi.
	IsOnlyne bool
	// Standing is the briefing and the unread count that it was last told.
	Standing frame.Standing

	sidecar *Sidecar
	slots   chan struct{}
	slow    slowCalls
	// wantsDrained is true while a feature waits for the backlog to be written.
	wantsDrained atomic.Bool
}

// NewClient returns the client of a socket that has just been accepted.
func (s *Sidecar) NewClient(ctx context.Context, accepted *net.UnixConn, id ClientID, pid int) *Client {
	c := &Client{sidecar: s, Ctx: ctx, ID: id, PID: pid, slots: make(chan struct{}, window), Codec: frame.JSON}
	c.Out.socket, c.Out.drained = accepted, c.drained
	return c
}

// Can reports whether the client declared a capability.
func (c *Client) Can(capability frame.Capability) bool {
	return slices.Contains(c.Capabilities, capability)
}

// HangUp ends the reading, and with it the connection, once what is owed has been written.
func (c *Client) HangUp() { _ = c.Out.socket.SetReadDeadline(time.Unix(1, 0)) }

// Encode adds a frame to the outbox. It turns a panic into an error, so that whoever waits for the answer still gets one.
func (c *Client) Encode(body any) (first bool, err error) {
	defer func() {
		fault := recover()
		if fault != nil {
			err = fmt.Errorf("cannot encode the answer: panic: %v", fault)
		}
	}()
	return c.Out.add(func(dst []byte) ([]byte, error) { return c.Codec.Append(dst, body) })
}

// encodeReply answers a request, and never a notification.
func (c *Client) encodeReply(id *int64, data any, err error) (first bool) {
	if id == nil {
		return false
	}
	if err == nil {
		first, err = c.Encode(&frame.Reply{ReplyTo: *id, OK: true, Data: data})
		if err == nil {
			return first
		}
	}
	refusal := *frame.AsError(err)
	refusal.Message = safetext.Cut(refusal.Message, frame.MaxDetails)
	refusal.Fix = safetext.Cut(refusal.Fix, frame.MaxDetails)
	first, _ = c.Encode(&frame.Reply{ReplyTo: *id, Error: &refusal})
	return first
}

// Reply answers at once. It is for goroutines other than the writer.
func (c *Client) Reply(id *int64, data any, err error) {
	c.encodeReply(id, data, err)
	c.Out.flush()
}

// Push sends a notification once the batch is on disk.
func (c *Client) Push(tx *ledger.Tx, op frame.Op, args any) {
	tx.AfterCommit(func() {
		first, err := c.Encode(&frame.Request{Op: op, Args: args})
		if err != nil {
			c.sidecar.Log.Error().Err(err).Str("op", string(op)).Msg("cannot push")
		}
		c.flushLater(first)
	})
}

// flushLater has a batch's frames for one connection leave in one write.
func (c *Client) flushLater(first bool) {
	if first {
		c.sidecar.unsent = append(c.sidecar.unsent, c)
	}
}

// Ancestor returns the place of a pid in the connection's lineage, or -1.
func (c *Client) Ancestor(pid int) int {
	return slices.IndexFunc(c.Lineage, func(p claim.Process) bool { return p.PID == pid })
}

// NotifyWhenDrained has [Sidecar.ClientDrained] follow once this batch's frames and the backlog are written.
func (c *Client) NotifyWhenDrained(tx *ledger.Tx) {
	tx.AfterCommit(func() {
		c.wantsDrained.Store(true)
		c.Out.flush()
		if c.Out.hasCaughtUp() {
			go c.drained()
		}
	})
}

func (c *Client) drained() {
	if c.wantsDrained.Swap(false) {
		c.sidecar.Ledger.Always(func() { c.sidecar.ClientDrained.Emit(c) })
	}
}
