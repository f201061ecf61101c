package resident

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// window is how many of one connection's requests may wait for the writer. It keeps a flood from crowding out others.
const window = 32

// conn is one client's connection.
type conn struct {
	s      *sidecar
	ctx    context.Context // ends with the connection
	id     mail.Carrier
	pid    int
	reader *frame.Reader
	out    outbox
	slots  chan struct{}
	slow   slowCalls
	// starved says that mail waits for the backlog to be written.
	starved atomic.Bool

	// Set by the hello, before any other request is read.
	codec        frame.Codec
	isCLI        bool
	lineage      []claim.Process // from the peer up
	evidence     evidence
	capabilities []frame.Capability
	maxText      int
	cwd, project string

	// Only jobs touch these.
	grant claim.Grant
	// lasting is true of a host's own connection, and false of a hook's or an MCP server's.
	lasting   bool
	inShell   bool // it has been seen below an agent, and stays so if that agent dies
	watermark int64
	standing  frame.Standing
}

func newConn(ctx context.Context, s *sidecar, accepted *net.UnixConn, id mail.Carrier, pid int) *conn {
	c := &conn{s: s, ctx: ctx, id: id, pid: pid, reader: frame.NewReader(accepted), slots: make(chan struct{}, window), codec: frame.JSON}
	c.out.socket, c.out.drained = accepted, c.resumeMail
	c.reader.Guard = &frameGuard{conn: c}
	return c
}

func (c *conn) can(capability frame.Capability) bool {
	return slices.Contains(c.capabilities, capability)
}

// serve reads until the connection ends, and cleans up on every way out.
func (c *conn) serve(cancel context.CancelFunc) {
	defer context.AfterFunc(c.s.ctx, c.hangUp)()
	greeted := c.greet()
	for open := greeted; open; {
		var m frame.Message
		if m, open = c.read(); open {
			c.dispatch(m)
		}
	}
	cancel()
	c.slow.wait()
	if c.lineage != nil {
		// This job follows all of the connection's others, so their replies are written before the goodbye.
		c.s.ledger.Always(func() { c.s.dropConn(c) })
	}
	if greeted && c.s.ctx.Err() != nil {
		_, _ = c.encode(frame.Request{Op: frame.OpBye, Args: frame.Bye{Reason: frame.ByeStopping}})
	}
	c.out.close()
}

// hangUp ends the reading, and with it the connection, once what is owed has been written.
func (c *conn) hangUp() { _ = c.out.socket.SetReadDeadline(time.Unix(1, 0)) }

// read returns the next message. A bad frame is answered, although it has no id, and ends the connection.
func (c *conn) read() (frame.Message, bool) {
	m, err := c.reader.Read()
	if c.lineage == nil {
		c.codec = c.reader.Codec()
	}
	if refusal, ok := errors.AsType[*frame.Error](err); ok {
		c.s.Log.Warn().Int("pid", c.pid).Str("code", string(refusal.Code)).Msg(refusal.Message)
		c.reply(new(int64), nil, refusal)
	}
	return m, err == nil
}

func (c *conn) dispatch(m frame.Message) {
	if m.Op == "" && m.ReplyTo != nil {
		return // the sidecar asks nothing, so this answers nothing
	}
	if m.ID != nil {
		c.out.awaitRoom(c.ctx)
	}
	r := &request{conn: c, id: m.ID, args: m.Args}
	var err error
	if handle := c.s.ops[m.Op]; handle != nil {
		err = handle(r)
	} else {
		err = frame.Errorf(frame.UnknownOp, "this sidecar (version %s) has no op %q; if the client is newer, run its `bedsit up`", frame.Version, safetext.Cut(string(m.Op), 40))
	}
	if err != nil {
		c.reply(m.ID, nil, err)
	}
}

// encode turns a panic into an error, so that whoever waits for the answer still gets one.
func (c *conn) encode(body any) (first bool, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("cannot encode the answer: panic: %v", fault)
		}
	}()
	return c.out.add(func(dst []byte) ([]byte, error) { return c.codec.Append(dst, body) })
}

// encodeReply answers a request, and never a notification.
func (c *conn) encodeReply(id *int64, data any, err error) (first bool) {
	if id == nil {
		return false
	}
	if err == nil {
		if first, err = c.encode(&frame.Reply{ReplyTo: *id, OK: true, Data: data}); err == nil {
			return first
		}
	}
	refusal := *frame.AsError(err)
	refusal.Message = safetext.Cut(refusal.Message, frame.MaxDetails)
	refusal.Fix = safetext.Cut(refusal.Fix, frame.MaxDetails)
	first, _ = c.encode(&frame.Reply{ReplyTo: *id, Error: &refusal})
	return first
}

// reply answers at once. It is for goroutines other than the writer.
func (c *conn) reply(id *int64, data any, err error) {
	c.encodeReply(id, data, err)
	c.out.flush()
}

// push sends a notification once the batch is on disk.
func (c *conn) push(tx *ledger.Tx, op frame.Op, args any) {
	tx.AfterCommit(func() {
		first, err := c.encode(&frame.Request{Op: op, Args: args})
		if err != nil {
			c.s.Log.Error().Err(err).Str("op", string(op)).Msg("cannot push")
		}
		c.flushLater(first)
	})
}

// flushLater has a batch's frames for one connection leave in one write.
func (c *conn) flushLater(first bool) {
	if first {
		c.s.unsent = append(c.s.unsent, c)
	}
}

func (c *conn) resumeMail() {
	if c.starved.Swap(false) {
		c.s.ledger.Always(func() { c.s.mail.Touch(c.grant.Role) })
	}
}

// maxSlowCalls bounds one connection's waits, test runs and the like.
const maxSlowCalls = 64

// slowCalls are a connection's requests that run in goroutines of their own.
type slowCalls struct {
	mu      sync.Mutex
	running map[*request]context.CancelFunc
	group   sync.WaitGroup
}

func (sc *slowCalls) start(r *request, run func(ctx context.Context)) error {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if len(sc.running) >= maxSlowCalls {
		return frame.Errorf(frame.Invalid, "this connection has reached the limit of %d calls in progress", maxSlowCalls)
	}
	if sc.running == nil {
		sc.running = map[*request]context.CancelFunc{}
	}
	ctx, cancel := context.WithCancel(r.conn.ctx)
	sc.running[r] = cancel
	sc.group.Go(func() {
		defer cancel()
		run(ctx)
		sc.mu.Lock()
		defer sc.mu.Unlock()
		delete(sc.running, r)
	})
	return nil
}

func (sc *slowCalls) abort(id int64) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	for r, cancel := range sc.running {
		if r.id != nil && *r.id == id {
			cancel()
		}
	}
}

func (sc *slowCalls) wait() { sc.group.Wait() }
