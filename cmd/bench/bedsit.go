package main

import (
	"strconv"
	"sync/atomic"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

// bedsitClient is a way to use bedsit as a broker. A host.Session deduplicates
// sends, as the NATS client here does. A bare host.Conn does not, nor does Redis.
type bedsitClient struct {
	codec frame.Codec
	bare  bool
}

type bedsitBroker struct {
	*sidecar
	bedsitClient
}

func (client bedsitClient) start(s *stage) (broker, error) {
	c, err := s.newSidecar()
	return bedsitBroker{c, client}, err
}

func senderOf(pair int) string   { return "sender-" + strconv.Itoa(pair) }
func receiverOf(pair int) string { return "receiver-" + strconv.Itoa(pair) }

func (b bedsitBroker) connect(pair int, got func(string)) (func(string) error, error) {
	from, to := senderOf(pair), receiverOf(pair)
	if b.bare {
		return b.connectBare(from, to, got)
	}
	if _, err := b.mount(seated(to), b.codec, func(a frame.Assign) error { got(a.Envelope.Body.Text); return nil }); err != nil {
		return nil, err
	}
	sender, err := b.mount(seated(from), b.codec, nil)
	return func(text string) error {
		_, err := sender.Send(b.ctx, note(to, text))
		return err
	}, err
}

func (b bedsitBroker) connectBare(from, to string, got func(string)) (func(string) error, error) {
	var receiver atomic.Pointer[host.Conn] // set before any mail is sent
	options := host.Options{Place: b.place, Codec: b.codec, Hello: seated(to), OnPush: func(p host.Push) {
		var assign frame.Assign
		if p.Op == frame.OpAssign && p.Decode(&assign) == nil {
			got(assign.Envelope.Body.Text)
			_ = receiver.Load().Ack(assign.Envelope.ID) // a lost one is counted after the turn
		}
	}}
	options.Hello.Capabilities = []frame.Capability{frame.CanInject, frame.Lean}
	conn, err := host.Dial(b.ctx, options)
	if err != nil {
		return nil, err
	}
	receiver.Store(conn)
	sender, err := host.Dial(b.ctx, host.Options{Place: b.place, Codec: b.codec, Hello: seated(from)})
	return func(text string) error {
		return sender.Request(b.ctx, frame.OpSend, new(note(to, text)), new(frame.Sent))
	}, err
}
