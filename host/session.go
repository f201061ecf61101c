package host

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
)

// ErrClosed says that the session has detached or been closed.
var ErrClosed = errors.New("the session has ended")

const (
	firstRedial = 25 * time.Millisecond
	lastRedial  = 5 * time.Second
)

// Config describes a session to mount.
type Config struct {
	Options
	// OnMail puts a message into the conversation. It is called in order, once
	// for each, and may make requests. Returning nil is the receipt; after an
	// error the message is kept and comes again, perhaps after later ones.
	OnMail func(frame.Assign) error
	// Log gets one line for a refusal, and one for each outage.
	Log zerolog.Logger
}

// Session is a resident. It reconnects by itself, until it is refused or ends.
type Session struct {
	config Config
	inbox  inbox
	ctx    context.Context
	end    context.CancelCauseFunc
	done   sync.WaitGroup

	switching sync.Mutex // one change of the hello at a time, with the request that declares it
	mu        sync.Mutex
	hello     frame.Hello
	welcome   frame.Welcome
	// unanswered are sessions of switches that the sidecar may have applied unheard.
	unanswered []string
	conn       *Conn
	connected  chan struct{} // closed when conn next changes
}

// Mount asks for the claim. A refusal is a [*frame.Error], and is final.
func Mount(ctx context.Context, config Config) (*Session, error) {
	s := &Session{config: config, hello: config.Hello, connected: make(chan struct{})}
	s.config.Codec, s.inbox.arrived = cmp.Or(config.Codec, frame.MessagePack), make(chan struct{}, 1)
	if config.OnMail != nil {
		s.inbox.catchUp = make(chan chan struct{})
		s.hello.Capabilities = append(slices.Clone(s.hello.Capabilities), frame.CanInject, frame.Lean)
	}
	s.ctx, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	conn, err := s.connect(ctx)
	if err != nil {
		s.giveUp(err)
		return nil, err
	}
	s.done.Go(func() { s.stayConnected(conn) })
	if config.OnMail != nil {
		go s.deliver() // not waited for: OnMail may itself end the session
	}
	return s, nil
}

func (s *Session) giveUp(why error) {
	if frame.CodeOf(why) != "" && s.ctx.Err() == nil {
		s.config.Log.Warn().Str("code", string(frame.CodeOf(why))).Msg(frame.AsError(why).Message)
	}
	s.end(why)
}

func (s *Session) connect(ctx context.Context) (*Conn, error) {
	s.switching.Lock()
	defer s.switching.Unlock()
	options := s.config.Options
	options.OnPush = s.pushed
	for {
		s.mu.Lock()
		options.Hello = s.hello
		s.mu.Unlock()
		conn, err := Dial(ctx, options)
		s.mu.Lock()
		retry := frame.CodeOf(err) == frame.NotResident && len(s.unanswered) > 0
		if retry {
			s.hello.Origin.Replaces, s.unanswered = s.unanswered[0], s.unanswered[1:]
		} else if err == nil {
			s.welcomed(conn.welcome)
			s.conn = conn
			close(s.connected)
			s.connected = make(chan struct{})
		}
		s.mu.Unlock()
		if !retry {
			return conn, err
		}
	}
}

// welcomed makes the next hello a plain reconnect. The lock is held.
func (s *Session) welcomed(w frame.Welcome) {
	s.welcome, s.unanswered = w, nil
	s.hello.Mount.Role = w.Role
	s.hello.Origin.Reason, s.hello.Origin.Replaces, s.hello.Origin.Ticket = "", "", ""
}

func (s *Session) stayConnected(conn *Conn) {
	for {
		select {
		case <-conn.Done():
		case <-s.ctx.Done():
			conn.Close()
			<-conn.Done()
		}
		if s.ctx.Err() != nil {
			return
		}
		s.config.Log.Info().Msg("lost the sidecar; reconnecting")
		conn = s.redial()
		if conn == nil {
			return
		}
	}
}

func (s *Session) redial() *Conn {
	for wait := firstRedial; ; wait = min(2*wait, lastRedial) {
		select {
		case <-time.After(wait/2 + rand.N(wait/2)):
		case <-s.ctx.Done():
			return nil
		}
		ctx, cancel := context.WithTimeout(s.ctx, startTime)
		conn, err := s.connect(ctx)
		cancel()
		if err == nil {
			return conn
		}
		if IsFinal(err) {
			s.giveUp(err)
			return nil
		}
	}
}

func (s *Session) pushed(p Push) {
	var bye frame.Bye
	switch {
	case p.Op == frame.OpAssign && s.config.OnMail != nil:
		s.inbox.add(p)
	case p.Op == frame.OpBye && p.Decode(&bye) == nil && bye.Reason == frame.ByeReleased:
		s.giveUp(frame.Errorf(frame.NotResident, "the operator has released this session's role; staying inert"))
	case s.config.OnPush != nil:
		s.config.OnPush(p)
	}
}

// live returns the connection, waiting out an outage.
func (s *Session) live(ctx context.Context, lost *Conn) (*Conn, error) {
	for s.ctx.Err() == nil {
		s.mu.Lock()
		conn, changed := s.conn, s.connected
		s.mu.Unlock()
		if conn != lost {
			return conn, nil
		}
		select {
		case <-changed:
		case <-s.ctx.Done():
		case <-ctx.Done():
			return nil, errors.Join(ErrLost, ctx.Err())
		}
	}
	return nil, s.Err()
}

// attempt runs do on the connection, and again on each new one if it is safe to repeat.
func (s *Session) attempt(ctx context.Context, repeatable bool, do func(*Conn) error) error {
	for lost := (*Conn)(nil); ; {
		conn, err := s.live(ctx, lost)
		if err != nil {
			return err
		}
		select {
		case <-conn.Done(): // nothing has been sent on it
		default:
			if err := do(conn); !repeatable || !errors.Is(err, ErrLost) {
				return err
			}
		}
		lost = conn
	}
}

// Request sends an op once there is a connection. It is not repeated: see [ErrLost].
func (s *Session) Request(ctx context.Context, op frame.Op, args, data any) error {
	return s.attempt(ctx, false, func(c *Conn) error { return c.Request(ctx, op, args, data) })
}

// Declare says what the session is doing. Its permissions and folder are repeated in later hellos.
func (s *Session) Declare(ctx context.Context, a frame.Activity) (pulled frame.Pulled, err error) {
	if err := a.Check(); err != nil {
		return pulled, err
	}
	s.mu.Lock()
	origin := &s.hello.Origin
	origin.Cwd = cmp.Or(a.Cwd, origin.Cwd)
	if a.Permissions != (frame.Permissions{}) {
		origin.Permissions = frame.Permissions{Modes: a.Or(origin.Modes), AtMost: a.AtMost}
	}
	s.mu.Unlock()
	err = s.attempt(ctx, true, func(c *Conn) error { return c.Request(ctx, frame.OpActivity, a, &pulled) })
	return pulled, err
}

// Send returns once the message is on disk. It is stored once, even if the sidecar dies meanwhile.
func (s *Session) Send(ctx context.Context, e frame.Envelope) (sent frame.Sent, err error) {
	if e.OpID == "" {
		e.OpID = NewOpID()
	}
	err = s.attempt(ctx, true, func(c *Conn) error { return c.Request(ctx, frame.OpSend, &e, &sent) })
	return sent, err
}

// NewOpID returns an op_id. These rise with time, which keeps the ledger's index of them cheap.
func NewOpID() string { return uuid.Must(uuid.NewV7()).String() }

func (s *Session) call(ctx context.Context, call frame.Call, result any, progress func(string)) error {
	call.OpID = cmp.Or(call.OpID, NewOpID())
	return s.attempt(ctx, slices.Contains(frame.MailTools(), call.Tool), func(c *Conn) error { return c.call(ctx, call, result, progress) })
}

// Ack confirms that messages have reached the conversation, such as the receipts of a tool's result.
func (s *Session) Ack(ctx context.Context, ids ...string) error {
	return s.attempt(ctx, true, func(c *Conn) (err error) {
		for _, id := range ids {
			err = cmp.Or(err, c.Ack(id))
		}
		return err
	})
}

// Switch replaces the session in place. During an outage it waits for the
// sidecar; if ctx ends first, the switch is still declared on reconnecting.
func (s *Session) Switch(ctx context.Context, session string, reason frame.Reason) error {
	s.switching.Lock()
	s.mu.Lock()
	before, conn := s.hello, s.conn
	if before.Origin.Replaces != "" {
		s.unanswered = append(s.unanswered, before.Mount.Session)
	}
	s.hello.Mount.Session, s.hello.Origin.Reason, s.hello.Origin.Replaces = session, reason, s.welcome.SessionID
	s.mu.Unlock()

	var greeting frame.Greeting
	err := conn.Request(ctx, frame.OpSwitch, frame.Switch{Session: session, Reason: reason}, &greeting)
	s.mu.Lock()
	if err == nil {
		s.welcomed(greeting.Args)
	} else if IsFinal(err) {
		s.hello = before
	}
	s.mu.Unlock()
	s.switching.Unlock()
	if err == nil || IsFinal(err) {
		return err
	}
	conn.Close() // the next hello decides it
	_, err = s.live(ctx, conn)
	return err
}

// Detach says goodbye and ends the session; see [frame.Detach] for what the reason does.
func (s *Session) Detach(ctx context.Context, reason frame.Reason) error {
	defer s.Close()
	err := s.attempt(ctx, true, func(c *Conn) error {
		s.switching.Lock() // or a hello could follow the goodbye, and take the claim again
		defer s.switching.Unlock()
		err := c.Request(ctx, frame.OpDetach, frame.Detach{Reason: reason}, nil)
		if !errors.Is(err, ErrLost) {
			s.end(ErrClosed)
		}
		return err
	})
	if frame.CodeOf(s.Err()) != "" {
		return nil // refused on redialling, or released: it holds nothing, which is all that was asked
	}
	return err
}

// Close ends the session without a goodbye. The claim lasts until the process ends.
func (s *Session) Close() {
	s.end(ErrClosed)
	s.done.Wait()
}

// Welcome returns the latest welcome.
func (s *Session) Welcome() frame.Welcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.welcome
}

// Codec returns the session's codec.
func (s *Session) Codec() frame.Codec { return s.config.Codec }

// Done is closed when the session has ended, and [Session.Err] says why.
func (s *Session) Done() <-chan struct{} { return s.ctx.Done() }

// Err returns [ErrClosed], or the refusal that ended the session, or nil while it lasts.
func (s *Session) Err() error { return context.Cause(s.ctx) }
