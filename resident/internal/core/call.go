package core

import (
	"context"
	"runtime/debug"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Call is a request that runs in a goroutine of its own.
type Call struct {
	// Caller is who made it, as that stood when it was made.
	Caller
	// Env is the caller's environment. It is never stored or logged.
	Env     []string
	Request *Request
	// Allowed is who may go on with it. A handler may narrow that.
	Allowed    Access
	generation int64
}

// Client returns the connection on which the call was made.
func (c *Call) Client() *Client { return c.Request.Client }

// Do runs apply on the writer if the caller still has its rights, and gives it the caller as it is now.
func (c *Call) Do(apply func(tx *ledger.Tx, now Caller) error) error {
	return c.Client().sidecar.Ledger.Do(func(tx *ledger.Tx) error {
		// After a switch the connection has rights again, and the session that made this call has none.
		conn := c.Client()
		if c.Is == Residents && conn.Grant.Generation != c.generation {
			return frame.Errorf(frame.NotResident, "session %s is not the resident session %s of this process, so its call has ended", c.Session, conn.Grant.Session)
		}
		now, err := c.Request.Identify(c.Allowed)
		if err != nil {
			return err
		}
		return apply(tx, now)
	})
}

// Progress tells the caller how the call is going, unless it is behind with its reading.
func (c *Call) Progress(text string) {
	conn := c.Client()
	if c.Request.ID != nil && conn.Out.Room() > 0 {
		_, _ = conn.Encode(frame.Request{Op: frame.OpProgress, Args: frame.Progress{ID: *c.Request.ID, Text: safetext.Cut(text, 4096)}})
		conn.Out.flush()
	}
}

// Slow makes a handler of a function that may take long. Its context ends
// when the caller aborts it or goes away, or the sidecar stops.
func Slow[Args, Data any](allowed Access, run func(ctx context.Context, c *Call, args Args) (Data, error)) Handler {
	return func(r *Request) error {
		args, err := Decode[Args](r)
		if err != nil {
			return err
		}
		s, c := r.Client.sidecar, &Call{Env: r.Env, Request: r, Allowed: allowed}
		err = c.Do(func(_ *ledger.Tx, now Caller) error {
			c.Caller, c.generation = now, r.Client.Grant.Generation
			return nil
		})
		if err != nil {
			return err
		}
		return r.Client.slow.start(r, func(ctx context.Context) {
			defer r.survive()
			data, err := run(ctx, c, args)
			// What the stop cut short gets no answer: the client sees a lost connection, as after a crash.
			if err == nil || s.Ctx.Err() == nil {
				r.Client.Reply(r.ID, data, err)
			}
		})
	}
}

// survive keeps a fault in one call from taking every agent's mail down with it.
func (r *Request) survive() {
	fault := recover()
	if fault != nil {
		r.Client.sidecar.Log.Error().Interface("panic", fault).Bytes("stack", debug.Stack()).Msg("a call failed")
		r.Client.Reply(r.ID, nil, frame.Errorf(frame.CodeInternal, "the call failed: %v", fault).
			WithFix("see %s", r.Client.sidecar.Place.Log()))
	}
}

// maxSlowCalls bounds one connection's waits, test runs and the like.
const maxSlowCalls = 64

// slowCalls are a connection's requests that run in goroutines of their own.
type slowCalls struct {
	mu      sync.Mutex
	running map[*Request]context.CancelFunc
	group   sync.WaitGroup
}

func (sc *slowCalls) start(r *Request, run func(ctx context.Context)) error {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if len(sc.running) >= maxSlowCalls {
		return frame.Errorf(frame.Invalid, "this connection has reached the limit of %d calls in progress", maxSlowCalls).WithFix("wait for one to end, or abort one")
	}
	if sc.running == nil {
		sc.running = map[*Request]context.CancelFunc{}
	}
	ctx, cancel := context.WithCancel(r.Client.Ctx)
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

// Abort ends the call with this request id, if it is in progress.
func (c *Client) Abort(id int64) {
	c.slow.mu.Lock()
	defer c.slow.mu.Unlock()
	for r, cancel := range c.slow.running {
		if r.ID != nil && *r.ID == id {
			cancel()
		}
	}
}

// WaitForCalls returns once the client has no call in progress.
func (c *Client) WaitForCalls() { c.slow.group.Wait() }
