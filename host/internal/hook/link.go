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
	process Process
	adapter Adapter
	store   store
	options host.Options
}

// NewLink returns the link for a host process, to the sidecar that the environment names.
func NewLink(process Process, adapter Adapter) (*Link, error) {
	place, err := socket.Locate()
	if err != nil {
		return nil, err
	}
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return &Link{process, adapter, newStore(place, process.Process), host.Options{Place: place, Binary: binary}}, nil
}

// Announce records a declaration that no hook makes, for [Link.Watch] to pass on.
func (l *Link) Announce(ctx context.Context, d Declaration) error {
	return l.store.update(ctx, l.adapter.Origin(d.Session).Seat, func(m *Memory) error {
		m.Behind = m.Take(d, time.Now(), m.recorder())
		return nil
	})
}

// ThreadOpened records that a host without seats has opened a further
// conversation. Unless a turn did that, its person has probably moved there.
func (l *Link) ThreadOpened(ctx context.Context) error {
	return l.store.update(ctx, "", func(m *Memory) error {
		m.Left = m.Left || m.State == frame.Idle
		return nil
	})
}

// dormant reports whether the process must not mount yet: a host keeps spare ones that nobody may ever use.
func (l *Link) dormant(m *Memory) bool { return !m.Used && l.adapter.Origin(m.Session).Beside }

// dial says hello as a session of the process.
func (l *Link) dial(ctx context.Context, session string, origin frame.Origin) (*host.Conn, error) {
	options := l.options
	options.Hello.Mount = frame.Mount{Session: session, PID: l.process.PID}
	options.Hello.Origin, options.Hello.MaxText = origin, maxText
	// A shared or forked process has inherited these from a terminal that they were meant for.
	if origin.Seat == "" && !origin.Beside {
		options.Hello.Mount.Role, options.Hello.Origin.Ticket = os.Getenv(socket.EnvRole), os.Getenv(socket.EnvTicket)
	}
	return host.Dial(ctx, options)
}

// tell says hello as the seat's own session, declaring first any replacement
// that is still owed, and passes on its receipts and its activity.
func (l *Link) tell(ctx context.Context, m *Memory, activity frame.Activity) (_ *host.Conn, pulled frame.Pulled, err error) {
	defer func() { m.Behind, m.Quiet = err != nil && !refused(err), pulled.Quiet }()
	conn, err := l.dial(ctx, m.Session, m.Introduce(l.adapter.Origin(m.Session)))
	if err != nil {
		if !refused(err) && !errors.Is(err, host.ErrDown) && m.Reason != "" {
			m.Welcomed = "" // the hello may have been applied unheard, so the holder is unknown
		}
		return nil, pulled, err
	}
	m.Welcome()
	for _, id := range m.Receipts {
		_ = conn.Notify(frame.OpAck, frame.Ack{TaskID: id}) // the request below fails too
	}
	activity.Cwd, activity.Permissions = m.Cwd, m.Permissions
	if err := conn.Request(ctx, frame.OpActivity, activity, &pulled); err != nil {
		conn.Close()
		return nil, pulled, err
	}
	m.Receipts = nil
	return conn, pulled, nil
}

// report is [Link.tell] for when there is nothing to fetch. A seat that its
// host has unloaded is given up; a process keeps its role for its next session.
func (l *Link) report(ctx context.Context, m *Memory, activity frame.Activity) error {
	conn, _, err := l.tell(ctx, m, activity)
	if err == nil {
		defer conn.Close()
	}
	if !m.Left || l.adapter.Origin(m.Session).Seat == "" {
		return err
	}
	if err == nil {
		err = conn.Request(ctx, frame.OpDetach, frame.Detach{Reason: frame.Quit}, nil)
	}
	if m.Behind = err != nil && !refused(err); !m.Behind {
		*m = Memory{}
	}
	return err
}

// refused reports whether the sidecar has answered, and would answer the same again.
func refused(err error) bool {
	code := frame.CodeOf(err)
	return code != "" && code != frame.Internal
}

// ping waits until the sidecar shows that it is at work.
func ping(ctx context.Context, conn *host.Conn, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := conn.Request(ctx, frame.OpTools, nil, nil); err != nil && frame.CodeOf(err) == "" {
		return fmt.Errorf("the sidecar does not answer: %w", err)
	}
	return nil
}
