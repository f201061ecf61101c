package hubwire

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/bedsit-dev/bedsit/frame"
)

// pingEvery is how often a connection is checked. Two pings without an answer end it.
const pingEvery = 15 * time.Second

// answerTime bounds a dial, and a request that has no earlier deadline.
const answerTime = 20 * time.Second

// ErrLost is the cause of a connection's end.
var ErrLost = errors.New("the connection to the hub was lost")

// Conn is one connection to a hub. It never reconnects or buffers: its user dials again.
type Conn struct {
	NATS *nats.Conn
	// Ctx ends with the connection.
	Ctx    context.Context
	end    context.CancelCauseFunc
	hub    Address
	asker  string
	signer Signer
}

// Dial connects as a machine of that name, or with no name as the holder of a key. The
// connection lasts until ctx ends. A key that the hub does not admit gives [frame.Unauthorized].
func Dial(ctx context.Context, hub Address, machine string, signer Signer) (*Conn, error) {
	c := &Conn{hub: hub, asker: machine, signer: signer}
	if machine == "" {
		c.asker = signer.Key
	}
	life, end := context.WithCancelCause(ctx)
	var wrongKey atomic.Bool
	sockets := &dialer{ctx: life}
	options, err := c.admission(&wrongKey)
	if err == nil {
		c.NATS, err = nats.Connect(hub.URL, append(options,
			nats.Name(c.asker), nats.CustomInboxPrefix(Inbox(c.asker)), nats.NoReconnect(), nats.NoEcho(), nats.PingInterval(pingEvery),
			nats.Timeout(answerTime/2), nats.FlusherTimeout(answerTime), nats.SetCustomDialer(sockets), nats.SkipHostLookup(),
			nats.ClosedHandler(func(*nats.Conn) { end(ErrLost) }),
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints to standard error
		)...)
	}
	if err == nil {
		c.Ctx, c.end = life, end
		context.AfterFunc(life, c.NATS.Close)
		return c, nil
	}
	end(err)
	switch {
	case wrongKey.Load():
		return nil, c.mismatch()
	case errors.Is(err, nats.ErrNoServers) && sockets.failure != nil:
		err = sockets.failure
	case errors.Is(err, nats.ErrAuthorization) && hub.Cluster:
		return nil, &frame.Failure{Cause: "the NATS cluster refuses this machine's credentials", Fix: "give a file from the cluster's owner as --creds"}
	case errors.Is(err, nats.ErrAuthorization):
		return nil, frame.Errorf(frame.Unauthorized, "the hub does not admit this key")
	}
	return nil, fmt.Errorf("cannot reach the hub at %s: %w", hub.URL, err)
}

// dialer closes its sockets when ctx ends, which also cuts a handshake short.
type dialer struct {
	ctx context.Context
	// failure is why the last dial failed, which the client does not pass on.
	failure error
}

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: answerTime / 2}).DialContext(d.ctx, network, address)
	if err == nil {
		context.AfterFunc(d.ctx, func() { conn.Close() })
	} else if failed, ok := errors.AsType[*net.OpError](err); ok {
		d.failure = failed.Err
	}
	return conn, err
}

// admission returns the options by which each side knows the other.
func (c *Conn) admission(wrongKey *atomic.Bool) ([]nats.Option, error) {
	if c.hub.Cluster {
		return Credentials(c.hub.Creds)
	}
	pinned := &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // names and dates play no part: the key is checked below
		VerifyConnection: func(state tls.ConnectionState) error {
			public, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
			if !ok || keyOf(public) != c.hub.Key {
				wrongKey.Store(true)
				return c.mismatch()
			}
			return nil
		},
	}
	return []nats.Option{nats.Secure(pinned), nats.TLSHandshakeFirst(), c.signer.Login()}, nil
}

// Login proves to a hub's server that the client has this key.
func (s Signer) Login() nats.Option {
	return nats.Nkey(s.Key, func(nonce []byte) ([]byte, error) { return ed25519.Sign(s.Private, nonce), nil })
}

// Credentials logs in to a cluster with a file that holds a user's JWT and seed, or only a seed. With no path it does nothing.
func Credentials(path string) ([]nats.Option, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(content, []byte("USER JWT")) {
		return []nats.Option{nats.UserCredentials(path)}, nil
	}
	option, err := nats.NkeyOptionFromSeed(path)
	if err != nil {
		return nil, fmt.Errorf("%s holds no NATS credentials: %w", path, err)
	}
	return []nats.Option{option}, nil
}

func (c *Conn) mismatch() error {
	return frame.Errorf(frame.HubMismatch, "what answers at %s is not the hub that made the invitation, since its key differs", c.hub.URL).
		WithFix("check the address; if the hub was made anew, run `bedsit invite` there and `bedsit join` here")
}

// Close ends the connection.
func (c *Conn) Close() {
	c.NATS.Close()
	c.end(ErrLost)
}

// bound returns a context that also ends with the connection, or after answerTime.
func (c *Conn) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	stop := context.AfterFunc(c.Ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// explain words the error of a request.
func (c *Conn) explain(err error) error {
	switch {
	case c.Ctx.Err() != nil || errors.Is(err, nats.ErrConnectionClosed):
		return ErrLost
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrNoResponders):
		return fmt.Errorf("the hub at %s does not answer", c.hub.URL)
	}
	return err
}

// Ask makes a signed request, and checks that the hub signed the reply. answer may be nil.
func (c *Conn) Ask(ctx context.Context, op Op, args, answer any) error {
	data, err := json.Marshal(args)
	if err != nil {
		return err
	}
	replies, err := c.NATS.SubscribeSync(c.NATS.NewInbox())
	if err != nil {
		return c.explain(err)
	}
	defer func() { _ = replies.Unsubscribe() }() // it fails only if the connection is closed
	if err := c.NATS.PublishMsg(c.signer.Sign(&nats.Msg{Subject: AskSubject(op, c.asker), Reply: replies.Subject, Data: data})); err != nil {
		return c.explain(err)
	}
	ctx, cancel := c.bound(ctx)
	defer cancel()
	message, err := replies.NextMsgWithContext(ctx)
	if err != nil {
		return c.explain(err)
	}
	if message.Subject != replies.Subject || SignedBy(message) != c.hub.Key {
		return c.mismatch()
	}
	var reply Reply
	if err := json.Unmarshal(message.Data, &reply); err != nil {
		return err
	}
	if reply.Error != nil {
		return reply.Error
	}
	if answer == nil {
		return nil
	}
	return json.Unmarshal(reply.Data, answer)
}

// Clustered reports whether an existing cluster carries the mail, so that the connection outlives a restart of the hub.
func (c *Conn) Clustered() bool { return c.hub.Cluster }
