// Package core is what features are built on: the state that they share, clients
// and their requests, and the means to declare ops, tools, start-up and events.
// It imports no feature.
package core

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// Sidecar is what all features share. A feature declares its ops, tools and
// start-up on it, and subscribes to events, before [Sidecar.Start].
type Sidecar struct {
	Place  socket.Place
	Log    zerolog.Logger
	Launch launcher.Config
	PID    int
	// Ledger is nil until [Sidecar.Start].
	Ledger   *ledger.Ledger
	Settings settings.Cache

	// Ctx ends when the sidecar starts to stop, and Stop makes it do so.
	Ctx  context.Context
	Stop context.CancelCauseFunc
	// Workers are the goroutines that it waits for when it stops.
	Workers sync.WaitGroup

	// Loading asks each feature to read its state: at the start, and after a batch was rolled back.
	Loading Event[struct{}]
	// BeforeCommit follows the jobs of each batch, inside its transaction.
	BeforeCommit Event[struct{}]
	// AfterBatch follows each batch, with its error.
	AfterBatch Signal[error]
	// Published follows the commit of each [Sidecar.Publish] and [Sidecar.LogEvent].
	Published Signal[frame.Event]
	// ClientClosed follows the last request of a connection.
	ClientClosed Signal[*Client]
	// ClientDrained answers [Client.NotifyWhenDrained].
	ClientDrained Signal[*Client]

	ops    map[frame.Op]Handler
	tools  []Tool
	starts []func() error

	// Only jobs touch the rest.

	// Claims is replaced at each Loading, so do not keep it. Package roles loads and stores it.
	Claims *claim.Table
	feed   feed
	unsent []*Client // clients with frames to write after this batch
}

// New returns a sidecar with no features, which stops when ctx ends.
func New(ctx context.Context, place socket.Place, log zerolog.Logger, launch launcher.Config) *Sidecar {
	s := &Sidecar{Place: place, Log: log, Launch: launch, PID: os.Getpid(), ops: map[frame.Op]Handler{}}
	s.feed.seq = time.Now().UnixMicro()
	s.Ctx, s.Stop = context.WithCancelCause(ctx)
	return s
}

// AddOp declares an op. It panics if the op has a handler already.
func (s *Sidecar) AddOp(op frame.Op, handle Handler) {
	if s.ops[op] != nil {
		panic("the op " + op + " is declared twice")
	}
	s.ops[op] = handle
}

// Op returns the handler of an op, or nil.
func (s *Sidecar) Op(op frame.Op) Handler { return s.ops[op] }

// OnStart adds a step to the start-up. The steps run in order and off the
// writer, after the state is loaded and before the first connection.
func (s *Sidecar) OnStart(start func() error) { s.starts = append(s.starts, start) }

// Start loads every feature's state from the ledger, and runs the start-up.
func (s *Sidecar) Start(l *ledger.Ledger) error {
	s.Ledger = l
	if err := l.Attach(state{s}); err != nil {
		return err
	}
	for _, start := range s.starts {
		if err := start(); err != nil {
			return fmt.Errorf("start: %w", err)
		}
	}
	return nil
}

// Close stops a sidecar that was started, waits for its workers and closes the ledger.
func (s *Sidecar) Close() error {
	s.Stop(nil)
	_ = s.Ledger.Do(func(*ledger.Tx) error { return nil }) // no job starts a worker after this one
	s.Workers.Wait()
	return s.Ledger.Close()
}

// state passes the steps of the ledger's writer on to the features.
type state struct{ *Sidecar }

func (s state) Load(tx *ledger.Tx)         { s.Loading.Emit(tx, struct{}{}) }
func (s state) BeforeCommit(tx *ledger.Tx) { s.Sidecar.BeforeCommit.Emit(tx, struct{}{}) }

func (s state) AfterBatch(err error) {
	if err != nil {
		s.Log.Error().Err(err).Msg("nothing in this batch was stored")
	}
	s.Sidecar.AfterBatch.Emit(err)
	s.feed.wake()
	// Pushes were added last, and go first: a recipient waits to start work, a sender only for its answer.
	for _, c := range slices.Backward(s.unsent) {
		c.Out.flush()
	}
	clear(s.unsent)
	s.unsent = s.unsent[:0]
}

// Background runs f beside the sidecar, which ends f's context and waits for it when it stops.
func (s *Sidecar) Background(f func(ctx context.Context)) {
	if s.Ctx.Err() == nil {
		s.Workers.Go(func() { f(s.Ctx) })
	}
}

// RetryUntilStored repeats a job that nobody else would, such as recording a death, until the ledger takes it.
func (s *Sidecar) RetryUntilStored(ctx context.Context, apply func(tx *ledger.Tx)) {
	for {
		err := s.Ledger.Do(func(tx *ledger.Tx) error { apply(tx); return nil })
		if err == nil || errors.Is(err, ledger.ErrClosed) || !pause.For(ctx, time.Second) {
			return
		}
	}
}

// WaitExit reports whether p ended before ctx did.
func WaitExit(ctx context.Context, p peer.Process) bool {
	for p.Wait(ctx) != nil {
		if !pause.For(ctx, time.Second) { // short of descriptors, or stopping
			return false
		}
	}
	return true
}
