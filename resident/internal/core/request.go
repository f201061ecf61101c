package core

import (
	"cmp"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Handler starts on a request in its connection's reader. It returns an error only if it will not answer itself.
type Handler func(r *Request) error

// Request is one op or tool call.
type Request struct {
	Client *Client
	ID     *int64
	Args   frame.Raw
	// Strict is true if unknown fields are refused, as in a tool's arguments.
	Strict bool
	// These come with a tool call.
	OpID, Cwd string
	Env       []string
	// Approved is true if the host put this very call to its own approval.
	Approved bool
	// Preface is a notification that goes just ahead of the answer.
	Preface *frame.Request

	allowed Access
	apply   func(tx *ledger.Tx, who Caller) (any, error)
	data    any
	done    chan error // set if the reader waits for the answer
}

// Decode returns the arguments of a request.
func Decode[Args any](r *Request) (args Args, err error) {
	if r.Strict {
		err = r.Client.Codec.UnmarshalStrict(r.Args, &args)
	} else {
		err = r.Client.Codec.Unmarshal(r.Args, &args)
	}
	if err != nil {
		return args, frame.Invalidf("args", "the arguments do not fit: %s", safetext.Excerpt(err.Error(), 300))
	}
	return args, nil
}

// Identify is the connection's caller, in the folder that this request names.
func (r *Request) Identify(allowed Access) (Caller, error) {
	who, err := r.Client.Identify(allowed)
	who.Cwd = cmp.Or(r.Cwd, who.Cwd)
	return who, err
}

// Apply makes a request a [ledger.Job].
func (r *Request) Apply(tx *ledger.Tx) (err error) {
	var who Caller
	if r.allowed != 0 {
		who, err = r.Identify(r.allowed)
		if err != nil {
			return err
		}
	}
	r.data, err = r.apply(tx, who)
	return err
}

// Done answers.
func (r *Request) Done(err error) {
	if r.Preface != nil && err == nil {
		first, _ := r.Client.Encode(r.Preface) // it is short
		r.Client.flushLater(first)
	}
	r.Client.flushLater(r.Client.encodeReply(r.ID, r.data, err))
	if r.done != nil {
		r.done <- err
	} else {
		<-r.Client.slots
	}
}

// Run has the writer apply and answer the request. The reader waits for
// that, so one connection has at most one large request or answer in memory.
func (r *Request) Run(allowed Access, apply func(tx *ledger.Tx, who Caller) (any, error)) error {
	r.allowed, r.apply, r.done = allowed, apply, make(chan error, 1)
	r.Client.sidecar.Ledger.Submit(r)
	return <-r.done
}

// Pipeline is [Request.Run] for a request with a short answer. If it is short itself,
// the reader goes on, and the requests that follow can share its sync.
func (r *Request) Pipeline(allowed Access, apply func(tx *ledger.Tx, who Caller) (any, error)) {
	if len(r.Args) > highWater/window {
		_ = r.Run(allowed, apply)
		return
	}
	r.allowed, r.apply = allowed, apply
	r.Client.slots <- struct{}{}
	r.Client.sidecar.Ledger.Submit(r)
}

// Quick makes a handler of a function that runs wholly on the writer.
func Quick[Args, Data any](allowed Access, apply func(tx *ledger.Tx, who Caller, args Args) (Data, error)) Handler {
	return func(r *Request) error {
		args, err := Decode[Args](r)
		if err == nil {
			_ = r.Run(allowed, func(tx *ledger.Tx, who Caller) (any, error) { return apply(tx, who, args) })
		}
		return err
	}
}

// Do runs apply on the writer and waits for it. Unlike [Request.Run], it leaves the answer to the reader.
func (r *Request) Do(allowed Access, apply func(tx *ledger.Tx, who Caller) error) error {
	return (&Call{Request: r, Allowed: allowed}).Do(apply)
}

// CallersFolder returns the folder against which a request's relative paths count.
func (r *Request) CallersFolder(allowed Access) (dir string, err error) {
	if r.Cwd != "" {
		return r.Cwd, nil
	}
	err = r.Do(allowed, func(_ *ledger.Tx, who Caller) error { dir = who.Cwd; return nil })
	return dir, err
}
