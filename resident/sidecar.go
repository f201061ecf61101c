// Package resident is the sidecar: it accepts connections, answers their hello
// and hands each request to the feature that declared it; see features.go.
//
// Each connection has a goroutine that reads and decodes. Everything that
// follows runs as a job on the ledger's one writer, which owns the claims, the
// mail and each connection's identity. So a right is checked in the transaction
// that uses it, and no answer or push leaves before that transaction is on disk.
package resident

import (
	"context"
	"errors"

	"github.com/oklog/run"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
)

// Config is what a sidecar is given.
type Config struct {
	Place  socket.Place
	Log    zerolog.Logger
	Launch launcher.Config
	// Ready, if set, is called once the socket takes connections.
	Ready func()
}

// sidecar adds to the shared state what connections and the hello need.
type sidecar struct {
	*core.Sidecar
	projects *project.List
	roles    *roles.Roles
	mail     *mail.Service

	gate       gate
	idleMemory idleMemory
	// frameBudget is the memory that all connections share for large frames that are still arriving.
	frameBudget *semaphore.Weighted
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
	s := newSidecar(ctx, config)
	defer s.Stop(nil)
	opened, err := ledger.OpenAs(config.Place.Ledger(), s.ledgerOwner(lock))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.Start(opened); err != nil {
		return err
	}
	listener, err := lock.Listen()
	if err != nil {
		return err
	}
	s.watchPlace(lock)
	s.Log.Info().Str("version", frame.Version).Int("pid", s.PID).Str("socket", safetext.Printable(config.Place.Socket)).Msg("serving")
	if config.Ready != nil {
		config.Ready()
	}

	var group run.Group
	group.Add(func() error { return s.accept(listener) }, func(error) { listener.Close() })
	group.Add(func() error { <-s.Ctx.Done(); return nil }, s.Stop)
	err = group.Run()
	s.Log.Info().Str("why", context.Cause(s.Ctx).Error()).Msg("stopping")
	if failure, ok := errors.AsType[*frame.Failure](context.Cause(s.Ctx)); ok {
		return failure
	}
	return err
}

func (s *sidecar) server() frame.Server {
	return frame.Server{Connected: true, Cluster: "local", Name: frame.Sidecar, Version: frame.Version, PID: s.PID}
}
