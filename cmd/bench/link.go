package main

import (
	"encoding/json"
	"fmt"
	"net"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// linked is two real sidecars and their hub. Senders are on near, which has the hub, and receivers on far.
type linked struct {
	near, far *sidecar
	hub       int
}

// link measures a note from its send to its arrival at a resident on another machine, beside a JetStream that syncs as often.
func link(s *stage) error {
	if _, err := s.build(s.ctx, "bedsit-hub", s.checkout, "./cmd/bedsit-hub"); err != nil {
		return err
	}
	many, err := s.raceLink("64 in flight between two machines, 256 B", manyPairs, manyPairsSend/2)
	if err != nil {
		return err
	}
	one, err := s.raceLink("1 in flight between two machines, 256 B", 1, onePairSends)
	if err != nil {
		return err
	}
	// A link is one ordered log, as one stream is. Many streams sync side by side, and keep no order among them.
	s.against("One link, 64 in flight: rate against one stream of NATS sync always", many[0].perSecond, many[1].perSecond, atLeast(2), bound{})
	s.against("One link, 64 in flight: rate against 64 such streams", many[0].perSecond, many[2].perSecond, bound{}, atLeast(2))
	s.against("One link, 1 in flight: latency against NATS sync always", float64(one[0].p50), float64(one[1].p50), atMost(3), bound{})
	return nil
}

// raceLink returns the flow of the link, and then those of JetStream.
func (s *stage) raceLink(title string, pairs, count int) ([]flow, error) {
	chosen := []candidate{{"bedsit, through two ledgers and a hub", startLinked}, {natsAlways + oneStream, natsSetup{syncAlways: true, shared: true}.start}}
	if pairs > 1 {
		chosen = append(chosen, candidate{natsAlways + streamForEach, natsSetup{syncAlways: true}.start})
	}
	running, err := s.startAll(chosen, pairs)
	if err != nil {
		return nil, err
	}
	flows, err := s.race(count, running...)
	var rows [][]string
	for i, f := range flows {
		rows = append(rows, []string{chosen[i].name, grouped(f.perSecond), micros(f.p50), micros(f.p99), micros(f.brokerCPU)})
	}
	printTable(title, []string{"Broker", "Messages/s", "p50 µs", "p99 µs", "NATS CPU µs/message"}, rows)
	return flows, err
}

func startLinked(s *stage) (_ broker, err error) {
	l := &linked{}
	if l.near, err = s.newSidecar(); err != nil {
		return nil, err
	}
	if l.far, err = s.newSidecar(); err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	var invitation string
	hub := l.near.program(s.binary, "hub", "serve", "--listen", free.Addr().String(), "--name", "near")
	err = s.launch(hub, func() (err error) {
		invitation, err = l.near.run("", s.binary, "invite", "far", "--json")
		return err
	})
	if err != nil {
		return nil, err
	}
	l.hub = hub.Process.Pid
	var invited struct{ Token string }
	if err := json.Unmarshal([]byte(invitation), &invited); err != nil {
		return nil, err
	}
	_, err = l.far.run(invited.Token, s.binary, "join", "-", "--allow", "near")
	return l, err
}

func (l *linked) pid() int { return l.hub }

func (l *linked) connect(pair int, got func(string)) (func(string) error, error) {
	to := receiverOf(pair)
	if _, err := l.far.mount(seated(to), frame.MessagePack, func(a frame.Assign) error { got(a.Envelope.Body.Text); return nil }); err != nil {
		return nil, err
	}
	sender, err := l.near.mount(seated(senderOf(pair)), frame.MessagePack, nil)
	return func(text string) error {
		return l.near.until(func() error { // the first must wait until far's card shows the role
			_, err := sender.Send(l.near.ctx, note(to+"@far", text))
			return err
		})
	}, err
}

func (l *linked) unacknowledged() (int, error) {
	var machines frame.Machines
	if err := l.near.ask(frame.OpMachines, frame.MachinesQuery{}, &machines); err != nil {
		return 0, err
	}
	at := slices.IndexFunc(machines.Machines, func(m frame.MachineInfo) bool { return m.Name == "far" })
	if at < 0 {
		return 0, fmt.Errorf("far is not among %+v", machines)
	}
	unread, err := l.far.unacknowledged()
	return unread + machines.Machines[at].Waiting, err
}
