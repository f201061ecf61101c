// Package host is the Go client of a bedsit sidecar.
//
// [Mount] makes a program the resident of its process, and keeps it so across
// restarts of the sidecar. [Dial] opens a single connection, for a hook or a
// command. [Call] runs a tool over either.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

// ErrLost says that the connection ended first. The request may or may not have been applied.
var ErrLost = errors.New("lost the connection to the sidecar")

// ErrSilent is returned when the sidecar holds its socket and does not answer, as when it is suspended.
var ErrSilent = errors.New("the sidecar does not answer")

// IsFinal reports whether the sidecar has refused a request, and would refuse it again.
func IsFinal(err error) bool {
	code := frame.CodeOf(err)
	return code != "" && code != frame.CodeInternal
}

// Options say where and as whom to connect.
type Options struct {
	Place socket.Place
	// Binary is the path of bedsit. If set, it is used to start a sidecar when
	// none runs, and to replace one that is older than this client.
	Binary string
	// Codec is MessagePack unless set.
	Codec frame.Codec
	// Hello needs no protocol or version.
	Hello frame.Hello
	// OnPush gets the sidecar's notifications, in order. It runs on the
	// connection's reader, so it must not wait for an answer.
	OnPush func(Push)
	// Patience, if set, ends the hello or a request with [ErrSilent] once the sidecar has
	// shown no sign of life for that long. A request may take any time while pings are answered.
	Patience time.Duration
}

// Push is a notification from the sidecar.
type Push struct {
	Op    frame.Op
	codec frame.Codec
	args  frame.Raw
}

// Decode reads the notification's arguments into v.
func (p Push) Decode(v any) error { return p.codec.Unmarshal(p.args, v) }

// Conn is one welcomed connection. It is safe for concurrent use.
type Conn struct {
	socket  *net.UnixConn
	reader  *frame.Reader
	codec   frame.Codec
	welcome frame.Welcome
	onPush  func(Push)
	done    chan struct{}
	out     *writer

	patience time.Duration
	heard    atomic.Int64 // frames read

	mu      sync.Mutex
	lastID  int64
	pending map[int64]pending
}

type pending struct {
	answer   chan frame.Message
	progress func(text string)
}

// Dial connects and says hello. A refusal is a [*frame.Error]. ctx bounds only the dialling.
func Dial(ctx context.Context, o Options) (*Conn, error) {
	c, err := dial(ctx, o)
	if o.Binary != "" && (unreachable(err) || err == nil && outdated(c.welcome.Server.Version)) {
		if err == nil {
			c.Close()
		}
		if err = runUp(ctx, o.Place, o.Binary); err == nil {
			c, err = dial(ctx, o)
		}
	}
	if err != nil {
		return nil, err
	}
	go c.read()
	return c, nil
}

func dial(ctx context.Context, o Options) (*Conn, error) {
	sock, err := o.Place.Dial()
	switch {
	case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.EAGAIN):
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("the sidecar's socket is blocked, as in a sandbox, or is another user's: %w", err)
	case err != nil:
		return nil, err
	}
	codec := cmp.Or(o.Codec, frame.MessagePack)
	c := &Conn{
		socket: sock, reader: frame.NewReader(sock), codec: codec, out: newWriter(sock, codec), onPush: o.OnPush,
		done: make(chan struct{}), lastID: 1, pending: map[int64]pending{}, patience: o.Patience,
	}
	o.Hello.Protocol, o.Hello.Version = frame.Protocol, frame.Version
	if o.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.Patience)
		defer cancel()
	}
	stop := context.AfterFunc(ctx, c.Close)
	// The sidecar may refuse and hang up before it reads, so its answer counts for more than a failed write.
	writeErr := c.out.write(context.Background(), &frame.Request{ID: 1, Op: frame.OpHello, Args: &o.Hello})
	if frame.CodeOf(writeErr) != "" {
		c.Close()
	}
	answer, err := c.reader.Read()
	var greeting frame.Greeting
	switch {
	case !stop():
		err = fmt.Errorf("%w on %s (%w); run `bedsit doctor`", ErrSilent, o.Place.Socket, ctx.Err())
	case err != nil:
		err = cmp.Or(writeErr, ErrLost)
	default:
		err = c.decode(answer, &greeting)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.welcome = greeting.Args
	return c, nil
}

// Welcome returns the answer to the hello.
func (c *Conn) Welcome() frame.Welcome { return c.welcome }

// Codec returns the connection's codec.
func (c *Conn) Codec() frame.Codec { return c.codec }

// Done is closed once the connection has ended and every push has been handed over.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close drops the connection. That frees no claim.
func (c *Conn) Close() { c.socket.Close() }

func (c *Conn) read() {
	defer close(c.done)
	defer c.Close()
	for {
		m, err := c.reader.Read()
		c.heard.Add(1)
		switch {
		case err != nil:
			return
		case m.ReplyTo != nil:
			if p, ok := c.take(*m.ReplyTo); ok {
				p.answer <- m
			}
		case m.Op == frame.OpProgress:
			c.progressed(m.Args)
		case c.onPush != nil:
			c.onPush(Push{m.Op, c.codec, m.Args})
		}
	}
}

func (c *Conn) take(id int64) (pending, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, ok := c.pending[id]
	delete(c.pending, id)
	return p, ok
}

func (c *Conn) progressed(args frame.Raw) {
	var news frame.Progress
	if c.codec.Unmarshal(args, &news) != nil {
		return
	}
	c.mu.Lock()
	report := c.pending[news.ID].progress
	c.mu.Unlock()
	if report != nil {
		report(news.Text)
	}
}

func (c *Conn) decode(answer frame.Message, data any) error {
	switch {
	case !answer.OK && answer.Error != nil:
		return answer.Error
	case !answer.OK:
		return frame.Errorf(frame.BadFrame, "the sidecar refused without saying why")
	case data == nil:
		return nil
	}
	return c.codec.Unmarshal(answer.Data, data)
}

// Notify sends an op that gets no answer, not even a refusal.
func (c *Conn) Notify(op frame.Op, args any) error {
	return c.out.write(context.Background(), &frame.Request{Op: op, Args: args})
}

// Ack confirms that a message has reached the conversation.
func (c *Conn) Ack(id string) error { return c.Notify(frame.OpAck, &frame.Ack{TaskID: id}) }

// Request sends an op and decodes the answer into data, which may be nil.
// If ctx ends first, the sidecar is told to abort it; if the request is
// only partly written by then, the connection is closed.
func (c *Conn) Request(ctx context.Context, op frame.Op, args, data any) error {
	return c.request(ctx, op, args, data, nil)
}

func (c *Conn) request(ctx context.Context, op frame.Op, args, data any, progress func(string)) error {
	if c.patience > 0 {
		var stop func()
		ctx, stop = c.whileAlive(ctx)
		defer stop()
	}
	err := c.exchange(ctx, op, args, data, progress)
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), ErrSilent) {
		return fmt.Errorf("%w, and may or may not have done this; run `bedsit doctor`", ErrSilent)
	}
	return err
}

// whileAlive returns a context that ends with [ErrSilent] when the connection's patience does.
// It counts ticks, not time, so that a pause of this process is not held against the sidecar.
func (c *Conn) whileAlive(ctx context.Context) (_ context.Context, stop func()) {
	const ticksToPing, ticksToGiveUp = 3, 10
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		ticker := time.NewTicker(c.patience / ticksToGiveUp)
		defer ticker.Stop()
		for heard, silent := c.heard.Load(), 0; silent < ticksToGiveUp; silent++ {
			if silent == ticksToPing {
				go func() { _ = c.exchange(ctx, frame.OpPing, frame.Ping{Immediate: true}, nil, nil) }() // any answer will do
			}
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
			now := c.heard.Load()
			if now != heard {
				heard, silent = now, 0
			}
		}
		cancel(ErrSilent)
	}()
	return ctx, func() { cancel(nil) }
}

func (c *Conn) exchange(ctx context.Context, op frame.Op, args, data any, progress func(string)) error {
	answers := make(chan frame.Message, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.pending[id] = pending{answers, progress}
	c.mu.Unlock()
	if err := c.out.write(ctx, &frame.Request{ID: id, Op: op, Args: args}); err != nil {
		c.take(id)
		return err
	}
	select {
	case answer := <-answers:
		return c.decode(answer, data)
	case <-c.done:
		if len(answers) > 0 {
			return c.decode(<-answers, data)
		}
		return ErrLost
	case <-ctx.Done():
		c.take(id)
		c.abort(id)
		return ctx.Err()
	}
}

// abortTime is how long an abort may hold up a caller whose context has ended.
const abortTime = 50 * time.Millisecond

// abort is written before it returns, unless the socket is full; then it follows when there is room.
func (c *Conn) abort(id int64) {
	written := make(chan struct{})
	go func() {
		defer close(written)
		_ = c.Notify(frame.OpAbort, frame.Abort{ID: id}) // a lost connection aborts it too
	}()
	select {
	case <-written:
	case <-time.After(abortTime):
	}
}

func (c *Conn) call(ctx context.Context, call frame.Call, result any, progress func(string)) error {
	return c.request(ctx, frame.OpCall, call, result, progress)
}
