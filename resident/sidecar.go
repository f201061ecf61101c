// Package resident is the sidecar: it accepts connections, decides their
// claims and serves their requests.
//
// Each connection has a goroutine that reads and decodes. Everything that
// follows runs as a job on the ledger's one writer, which owns the claims, the
// mail and each connection's identity. So a right is checked in the transaction
// that uses it, and no answer or push leaves before that transaction is on disk.
package resident

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/oklog/run"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// Config is what a sidecar is given.
type Config struct {
	Place  socket.Place
	Log    zerolog.Logger
	Launch launcher.Config
	// Ready, if set, is called once the socket takes connections.
	Ready func()
}

type sidecar struct {
	Config
	pid      int
	ledger   *ledger.Ledger
	settings settings.Cache
	ops      map[frame.Op]handler
	tools    []tool
	gate     gate
	rest     rest
	// frameBudget is the memory that all connections share for large frames that are still arriving.
	frameBudget *semaphore.Weighted

	// ctx ends when the sidecar starts to stop; then it waits for its workers.
	ctx     context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup

	// Only jobs touch these.
	claims   *claim.Table
	mail     *mail.Office
	projects map[string]bool
	presence map[string]*presence
	watched  map[claim.Process]bool
	view     view
	unsent   []*conn // connections with frames to write after this batch
	// recovering says that a batch has failed, and mail is yet to be offered again.
	recovering bool

	lane      laneFeature
	worktrees worktreeFeature
	launches  launchFeature
}

// Serve runs a sidecar until ctx ends or a client stops it. It then answers
// what it has accepted, says goodbye and removes its socket. If another sidecar
// serves the place, the error is [socket.ErrServed].
func Serve(ctx context.Context, config Config) (err error) {
	lock, err := config.Place.Lock()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	s := &sidecar{Config: config, pid: os.Getpid(), tools: toolTable(), presence: map[string]*presence{}, watched: map[claim.Process]bool{}}
	s.frameBudget = semaphore.NewWeighted(frameBudget)
	s.ops, s.mail = opTable(), mail.New(config.Place, &s.settings)
	s.ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	if s.ledger, err = ledger.OpenAs(config.Place.Ledger(), s.ledgerOwner(lock)); err != nil {
		return err
	}
	defer func() {
		s.stop(nil)
		_ = s.ledger.Do(func(*ledger.Tx) error { return nil }) // no job starts a worker after this one
		s.workers.Wait()
		err = errors.Join(err, s.ledger.Close())
	}()
	if err := errors.Join(os.RemoveAll(s.quietRoot()), s.start()); err != nil {
		return err
	}
	listener, err := lock.Listen()
	if err != nil {
		return err
	}
	s.watchPlace(lock)
	s.Log.Info().Str("version", frame.Version).Int("pid", s.pid).Str("socket", safetext.Printable(config.Place.Socket)).Msg("serving")
	if config.Ready != nil {
		config.Ready()
	}

	var group run.Group
	group.Add(func() error { return s.accept(listener) }, func(error) { listener.Close() })
	group.Add(func() error { <-s.ctx.Done(); return nil }, s.stop)
	err = group.Run()
	s.Log.Info().Str("why", context.Cause(s.ctx).Error()).Msg("stopping")
	if failure, ok := errors.AsType[*frame.Failure](context.Cause(s.ctx)); ok {
		return failure
	}
	return err
}

func (s *sidecar) start() error {
	if err := s.ledger.Attach(mirror{s}); err != nil {
		return err
	}
	for _, start := range []func() error{s.resumeClaims, s.startWorktrees, s.startLaunches, s.startLane} {
		if err := start(); err != nil {
			return fmt.Errorf("start: %w", err)
		}
	}
	return nil
}

// background runs f beside the sidecar, which ends f's context and waits for it when it stops.
func (s *sidecar) background(f func(ctx context.Context)) {
	if s.ctx.Err() == nil {
		s.workers.Go(func() { f(s.ctx) })
	}
}

func (s *sidecar) server() frame.Server {
	return frame.Server{Connected: true, Cluster: "local", Name: frame.Sidecar, Version: frame.Version, PID: s.pid}
}
