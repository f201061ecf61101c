package hook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
)

// Link joins one host process to the sidecar.
type Link struct {
	client Client
	// adapter is the client again, or nil if that is no [Adapter].
	adapter Adapter
	store   store
	options host.Options
	// changed has the watcher make its next round now.
	changed chan struct{}
}

// NewLink returns the link for a host process, to the sidecar that the environment names.
func NewLink(client Client) (*Link, error) {
	place, err := socket.Locate()
	if err != nil {
		return nil, err
	}
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	l := &Link{
		client: client, store: newStore(place, client.Process().Process),
		options: host.Options{Place: place, Binary: binary}, changed: make(chan struct{}, 1),
	}
	if adapter, ok := client.(Adapter); ok {
		l.adapter, l.options.Hello.MaxText = adapter, adapter.Limits().Text
	}
	return l, nil
}

// Folder returns a private folder that is removed some time after the host's process has ended.
func (l *Link) Folder() (string, error) { return l.store.dir, l.store.create() }

// Announce records a declaration that no hook makes, for [Link.Watch] to pass on.
func (l *Link) Announce(ctx context.Context, d Declaration) error {
	defer l.poke()
	return l.store.update(ctx, l.client.Origin(d.Session).Seat, func(s *SeatState) error {
		before := s.reported()
		if l.take(s, d) && s.reported() != before {
			s.Behind = true
		}
		return nil
	})
}

func (l *Link) poke() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// ServerStarted records that the host has started an MCP server. If that means a further
// conversation, and no turn opened it, the person has probably moved there.
func (l *Link) ServerStarted(ctx context.Context) error {
	if threads, ok := l.adapter.(ServerPerThread); !ok || !threads.OpensUnannounced() {
		return nil
	}
	return l.store.update(ctx, "", func(s *SeatState) error {
		s.Left = s.Left || s.State == frame.Idle
		return nil
	})
}

// dormant reports whether the process must not mount yet: a host keeps spare ones that nobody may ever use.
func (l *Link) dormant(s *SeatState) bool { return !s.Used && l.client.Origin(s.Session).Beside }

// dial says hello as a session of the process.
func (l *Link) dial(ctx context.Context, session string, origin frame.Origin) (*host.Conn, error) {
	options := l.options
	options.Hello.Mount = frame.Mount{Session: session, PID: l.client.Process().PID}
	options.Hello.Origin = origin
	// A shared or forked process has inherited these from a terminal that they were meant for.
	if origin.Seat == "" && !origin.Beside {
		options.Hello.Mount.Role, options.Hello.Origin.Ticket = os.Getenv(socket.EnvRole), os.Getenv(socket.EnvTicket)
	}
	return host.Dial(ctx, options)
}

// sync says hello as the seat's own session, declaring first any replacement
// that is still owed, and passes on its receipts and its activity.
func (l *Link) sync(ctx context.Context, s *SeatState, activity frame.Activity) (_ *host.Conn, pulled frame.Pulled, err error) {
	defer func() {
		s.Behind = err != nil && !host.IsFinal(err)
		s.NoMailFile = pulled.Quiet
	}()
	conn, err := l.dial(ctx, s.Session, s.introduce(l.client.Origin(s.Session)))
	if err != nil {
		if !host.IsFinal(err) && !errors.Is(err, host.ErrDown) && s.Reason != "" {
			s.Welcomed = "" // the hello may have been applied unheard, so the holder is unknown
		}
		return nil, pulled, err
	}
	s.Welcomed, s.Reason = s.Session, ""
	for _, id := range s.Receipts {
		_ = conn.Notify(frame.OpAck, frame.Ack{TaskID: id}) // the request below fails too
	}
	if l.adapter == nil {
		activity.Unwakeable = new(ErrNoHooks.Error())
	}
	sleeper, sleeps := l.adapter.(Sleeper)
	if sleeps && activity.State == frame.Idle {
		activity.Unwakeable = new(sleeper.WhyUnwakeable())
	}
	if err := conn.Request(ctx, frame.OpActivity, activity, &pulled); err != nil {
		conn.Close()
		return nil, pulled, err
	}
	s.Receipts = nil
	return conn, pulled, nil
}

// report is [Link.sync] for when there is nothing to fetch. A seat that its
// host has unloaded is given up; a process keeps its role for its next session.
func (l *Link) report(ctx context.Context, s *SeatState, activity frame.Activity) error {
	conn, _, err := l.sync(ctx, s, activity)
	if err == nil {
		defer conn.Close()
	}
	if !s.Left || l.client.Origin(s.Session).Seat == "" {
		return err
	}
	if err == nil {
		err = conn.Request(ctx, frame.OpDetach, frame.Detach{Reason: frame.Quit}, nil)
	}
	s.Behind = err != nil && !host.IsFinal(err)
	if !s.Behind {
		*s = SeatState{}
	}
	return err
}

// ping waits until the sidecar shows that it is at work.
func ping(ctx context.Context, conn *host.Conn, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := conn.Request(ctx, frame.OpPing, nil, nil); err != nil && frame.CodeOf(err) == "" {
		return fmt.Errorf("the sidecar does not answer: %w", err)
	}
	return nil
}
