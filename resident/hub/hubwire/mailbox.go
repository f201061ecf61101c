package hubwire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/bedsit-dev/bedsit/frame"
)

// Window is how many stored packets a machine may hold before it acknowledges them.
const Window = 32

// twinTime is how long a copy of this machine has to answer. The wait
// is needed only while the hub still holds a connection that has died.
const twinTime = 3 * time.Second

// ErrNoMailbox is returned for a recipient that the hub no longer knows, or not yet again after its start.
var ErrNoMailbox = errors.New("the hub has no mailbox for it")

// Packet is one message from another machine.
type Packet struct {
	// From and Key are only claims, until the packet's seal opens.
	From, Key string
	Data      []byte
	// ack is the subject that acknowledges a stored packet.
	ack string
}

// Stored reports whether the packet came through the mailbox.
func (p Packet) Stored() bool { return p.ack != "" }

func packetOf(m *nats.Msg, ack string) Packet {
	return Packet{From: Sender(m.Subject), Key: m.Header.Get(HeaderKey), Data: m.Data, ack: ack}
}

// message has no Nats-Msg-Id, which would make the server swallow a packet that is sent again.
func (c *Conn) message(subject string, data []byte) *nats.Msg {
	return &nats.Msg{Subject: subject, Header: nats.Header{HeaderKey: {c.signer.Key}}, Data: data}
}

// Cast sends a packet that the hub does not store.
func (c *Conn) Cast(to string, packet []byte) error {
	if err := c.NATS.PublishMsg(c.message(LiveSubject(to, c.asker), packet)); err != nil {
		return c.explain(err)
	}
	return nil
}

// Publish returns once the hub has stored a packet in a machine's mailbox.
func (c *Conn) Publish(ctx context.Context, to string, packet []byte) error {
	ctx, cancel := c.bound(ctx)
	defer cancel()
	reply, err := c.NATS.RequestMsgWithContext(ctx, c.message(MailSubject(to, c.asker), packet))
	if errors.Is(err, nats.ErrNoResponders) {
		return ErrNoMailbox
	} else if err != nil {
		return c.explain(err)
	}
	var ack struct{ Error *nats.APIError }
	if err := json.Unmarshal(reply.Data, &ack); err != nil {
		return err
	}
	switch {
	case ack.Error == nil:
		return nil
	case ack.Error.Description == "maximum bytes exceeded":
		return errors.New("its mailbox on the hub is full; it empties when that machine connects, and [hub] max_bytes sets its size")
	}
	return fmt.Errorf("the hub cannot store it: %s", ack.Error.Description)
}

// Mailbox is a machine's incoming packets. One goroutine reads it.
type Mailbox struct {
	Opened
	conn         *Conn
	stored, live chan *nats.Msg
	inbox        string
	// heartbeat is how often the server says that an empty mailbox is still being read.
	heartbeat time.Duration
	silence   *time.Timer
	// taken counts the packets that were acknowledged since the last pull.
	taken int
}

// Open starts to read this machine's mailbox from its oldest packet that was not
// acknowledged. It refuses with [frame.MachineInUse] if a copy of the machine is connected.
func (c *Conn) Open(ctx context.Context) (*Mailbox, error) {
	if err := c.checkAlone(ctx); err != nil {
		return nil, err
	}
	m := &Mailbox{conn: c, inbox: c.NATS.NewInbox(), heartbeat: 2 * pingEvery, stored: make(chan *nats.Msg, 4*Window), live: make(chan *nats.Msg, 4*Window)}
	if c.hub.Cluster { // where a server can fail and take the pull with it, while the connection lives on
		m.heartbeat = 3 * time.Second
	}
	_, storedErr := c.NATS.ChanSubscribe(m.inbox, m.stored)
	_, liveErr := c.NATS.ChanSubscribe(LiveSubject(c.asker, "*"), m.live)
	if err := errors.Join(storedErr, liveErr); err != nil {
		return nil, c.explain(err)
	}
	if err := c.Ask(ctx, OpOpen, nil, &m.Opened); err != nil {
		return nil, err
	}
	m.silence = time.NewTimer(3 * m.heartbeat)
	return m, m.pull(Window)
}

// checkAlone answers for this machine before it asks, so that of two copies that connect together at least one stays out.
func (c *Conn) checkAlone(ctx context.Context) error {
	subject := twinSubject(c.asker)
	answers, err := c.NATS.SubscribeSync(c.NATS.NewInbox())
	if err == nil {
		defer func() { _ = answers.Unsubscribe() }() // it fails only if the connection is closed
		_, err = c.NATS.Subscribe(subject, func(m *nats.Msg) { _ = m.Respond([]byte("here")) })
	}
	if err == nil {
		err = c.NATS.PublishRequest(subject, answers.Subject, nil)
	}
	if err != nil {
		return c.explain(err)
	}
	ctx, cancel := context.WithTimeout(ctx, twinTime)
	defer cancel()
	if _, err := answers.NextMsgWithContext(ctx); err != nil {
		return nil // nobody answered; a lost connection shows at the next request
	}
	return frame.Errorf(frame.MachineInUse, "another copy of the machine %s is connected to the hub, as when a state folder was copied", c.asker).
		WithFix("give this copy a name of its own, with `bedsit invite` on the hub's machine and `bedsit join` here")
}

// pull asks for more packets. The request outlasts any connection.
func (m *Mailbox) pull(count int) error {
	request := fmt.Appendf(nil, `{"batch":%d,"expires":%d,"idle_heartbeat":%d}`, count, 365*24*time.Hour, m.heartbeat)
	if err := m.conn.NATS.PublishRequest(PullSubject(m.conn.asker), m.inbox, request); err != nil {
		return m.conn.explain(err)
	}
	return nil
}

// Next waits for a packet, and returns all that are at hand. After an error, dial again.
func (m *Mailbox) Next() (packets []Packet, err error) {
	for len(packets) == 0 || len(m.stored)+len(m.live) > 0 && len(packets) < 4*Window {
		select {
		case message := <-m.live:
			packets = append(packets, packetOf(message, ""))
		case message := <-m.stored:
			m.silence.Reset(3 * m.heartbeat)
			// What has no subject for an acknowledgement is the server's own word.
			if message.Reply != "" {
				packets = append(packets, packetOf(message, message.Reply))
			} else if message.Header.Get("Status") != "100" {
				return nil, fmt.Errorf("the hub closed this machine's mailbox (%s)", message.Header.Get("Description"))
			}
		case <-m.silence.C:
			return nil, errors.New("the hub has stopped serving this machine's mailbox")
		case <-m.conn.Ctx.Done():
			return nil, context.Cause(m.conn.Ctx)
		}
	}
	return packets, nil
}

// Ack lets the hub delete packets, and makes room for more.
func (m *Mailbox) Ack(packets []Packet) error {
	for _, p := range packets {
		if !p.Stored() {
			continue
		}
		if err := m.conn.NATS.Publish(p.ack, nil); err != nil {
			return m.conn.explain(err)
		}
		m.taken++
	}
	if m.taken < Window/2 {
		return nil
	}
	count := m.taken
	m.taken = 0
	return m.pull(count)
}
