// Package hub carries mail between machines. It enrols them, keeps a mailbox for each and serves
// the roster, on a NATS server of its own or on an existing cluster. Only bedsit-hub links it.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// Config says how to run a hub.
type Config struct {
	Place socket.Place
	// Options replace those of the last run, unless they are empty.
	Options hubwire.Options
	Log     zerolog.Logger
	// Ready is called once the hub serves. It may be nil.
	Ready func()
}

// carrier is the NATS server or cluster that a hub uses.
type carrier interface {
	conn() *nats.Conn
	// replicas is how many copies of each mailbox it keeps.
	replicas() int
	// connected is false if the machine is known to have no connection.
	connected(machine string) bool
	// disconnect ends the connections of a key, if it can.
	disconnect(key string)
	// broken reports whether it has stopped storing, and must be started again.
	broken() bool
	close()
}

type hub struct {
	log      zerolog.Logger
	signer   hubwire.Signer
	members  *members
	cards    cards
	carrier  carrier
	js       jetstream.JetStream
	maxBytes int64
	// failed is when the store last failed, in this process.
	failed time.Time
	// changing is held to add or delete a mailbox, and shared to use one.
	changing sync.RWMutex
	// news holds a value while members have yet to be told to read the roster.
	news chan struct{}
}

var errBroken = errors.New("the hub cannot write to its store, as when its disk is full")

// Serve runs a hub until ctx ends.
func Serve(ctx context.Context, config Config) error {
	folder := hubwire.FolderIn(config.Place.Home)
	if err := config.Place.MakeHome(); err != nil {
		return err
	}
	lock, err := folder.Lock()
	if err != nil {
		return err
	}
	defer lock.Release()
	var failed time.Time
	for {
		err := serveOnce(ctx, config, lock, failed)
		switch {
		case !lock.Held():
			return fmt.Errorf("the hub's folder %s was deleted", folder)
		case err == nil, failed.IsZero() && !errors.Is(err, errBroken):
			return err
		}
		// NATS gives up on a store after a failed write, and only a new start takes it up again.
		config.Log.Error().Err(err).Msg("the server has stopped")
		config.Options, config.Ready, failed = hubwire.Options{}, nil, time.Now()
		if !pause.For(ctx, time.Second) {
			return nil
		}
	}
}

// serveOnce runs the server until its store fails. failed is when that last happened, if it has.
func serveOnce(ctx context.Context, config Config, lock hubwire.Lock, failed time.Time) error {
	folder := hubwire.FolderIn(config.Place.Home)
	setup, err := chooseSetup(folder, config.Options)
	if err != nil {
		return err
	}
	file, err := new(settings.Cache).Read(config.Place.Config())
	if err != nil {
		return err
	}
	h := &hub{log: config.Log, signer: setup.Secret.Signer(), maxBytes: file.Hub.MailboxBytes(), failed: failed, news: make(chan struct{}, 1)}
	h.members, err = loadMembers(folder.Path("members.json"))
	if err != nil {
		return err
	}
	if setup.NATS != "" {
		h.carrier, err = joinCluster(setup.Options, h.announce)
	} else {
		h.carrier, err = h.embed(&setup.Options, folder.Path("store"))
	}
	if err != nil {
		return err
	}
	defer h.carrier.close()
	h.js, err = jetstream.New(h.carrier.conn())
	if err != nil {
		return err
	}
	if err := h.checkMailboxes(ctx); err != nil {
		return err
	}
	stored, _, _ := folder.ReadSetup() // one that cannot be read is written
	if stored != setup {               // so that a hub on a full disk can still start, and deliver
		if err := folder.WriteSetup(setup); err != nil {
			return err
		}
	}
	stop, err := h.answerRequests(ctx)
	if err != nil {
		return err
	}
	defer stop()
	h.log.Info().Str("version", frame.Version).Str("address", setup.Public().URL).Msg("serving")
	if config.Ready != nil {
		config.Ready()
	}
	return h.run(ctx, lock)
}

// chooseSetup keeps the key of the last run, and its options unless new ones are given.
func chooseSetup(folder hubwire.Folder, given hubwire.Options) (hubwire.Setup, error) {
	setup, found, err := folder.ReadSetup()
	if err != nil {
		return setup, fmt.Errorf("%w; restore it, or remove %s and invite every machine again", err, folder)
	}
	if !found {
		setup.Secret = hubwire.NewSecret()
	}
	setup.Options = cmp.Or(given, setup.Options)
	return setup, setup.Check()
}

// checkEvery is how often the hub looks whether its store still works.
const checkEvery = 10 * time.Second

func (h *hub) run(ctx context.Context, lock hubwire.Lock) error {
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	h.announce() // the cards were in the memory of the last run
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-check.C:
			if h.carrier.broken() || !lock.Held() {
				return errBroken
			}
		case <-h.news:
			_ = h.carrier.conn().Publish(hubwire.News, nil) // members also ask every minute
			// Every member answers news with a request, so the more there are the less often it is sent.
			pause.For(ctx, time.Duration(len(h.members.present()))*5*time.Millisecond)
		}
	}
}

func (h *hub) announce() {
	select {
	case h.news <- struct{}{}:
	default:
	}
}
