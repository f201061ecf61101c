package link

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/crypto/nacl/box"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
)

// end is one machine's links on a real ledger. It is its own membership, and its hub is a channel to the other end.
type end struct {
	*Links
	t     *testing.T
	path  string
	self  machines.Self
	peer  *end
	inbox chan machines.Packet

	notes, lazyNotes Kind[note]

	mu sync.Mutex
	// full makes the hub refuse this end's packets, and lose those that it would not store.
	full bool
	// heard is what the handlers have been told, once it was committed.
	heard []string
}

type note struct {
	Text string `json:"text"`
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPair(t *testing.T) (laptop, server *end) {
	t.Parallel()
	laptop, server = newEnd(t, "laptop"), newEnd(t, "box")
	laptop.peer, server.peer = server, laptop
	laptop.start()
	server.start()
	return laptop, server
}

func newEnd(t *testing.T, name string) *end {
	public, private, err := box.GenerateKey(rand.Reader)
	must(t, err)
	e := &end{t: t, path: filepath.Join(t.TempDir(), "ledger.db"), inbox: make(chan machines.Packet, 10_000)}
	e.self = machines.Self{Name: name, Box: *public, BoxSecret: *private}
	t.Cleanup(e.stop)
	return e
}

func (e *end) start() {
	s := newLinks(core.New(context.Background(), socket.Place{}, zerolog.Nop(), launcher.Config{}), e)
	e.Links = s
	e.notes = Declare(s, "note", Handlers[note]{
		Receive: e.receiveNote,
		Refused: func(tx *ledger.Tx, _, ref string, why *frame.Error) { e.hear(tx, ref+" refused: "+string(why.Code)) },
	})
	e.lazyNotes = Declare(s, "lazy note", Handlers[note]{Receive: e.receiveNote, Lazy: true})
	s.Ended.Subscribe(func(tx *ledger.Tx, end End) {
		for _, sent := range end.Outstanding {
			e.hear(tx, sent.Ref+" was outstanding: "+end.Why())
		}
	})
	opened, err := ledger.Open(e.path)
	must(e.t, err)
	must(e.t, s.Start(opened))
	e.do(func(tx *ledger.Tx) {
		for machine, l := range s.links {
			if l.sealer == nil {
				e.t.Errorf("the link with %s was not checked at the start, so the first send might end it", machine)
			}
		}
		s.connected(tx, machines.Connection{Store: "store"})
	})
	s.Background(func(ctx context.Context) {
		for {
			select {
			case p := <-e.inbox:
				for s.receive(ctx, []machines.Packet{p}) != nil && ctx.Err() == nil {
					time.Sleep(time.Millisecond)
				}
			case <-ctx.Done():
				return
			}
		}
	})
}

func (e *end) stop() { must(e.t, e.Close()) }

func (e *end) receiveNote(tx *ledger.Tx, _ string, n note) error {
	switch n.Text {
	case "refuse":
		return frame.Errorf(frame.Forbidden, "no")
	case "panic":
		panic("a handler's fault")
	case "bad SQL":
		tx.Exec(`INSERT INTO links (machine) VALUES (NULL)`)
	}
	e.hear(tx, n.Text)
	return nil
}

func (e *end) locked(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

func (e *end) hear(tx *ledger.Tx, text string) {
	tx.AfterCommit(func() { e.locked(func() { e.heard = append(e.heard, text) }) })
}

func (e *end) do(job func(tx *ledger.Tx)) {
	e.t.Helper()
	must(e.t, e.Ledger.Do(func(tx *ledger.Tx) error { job(tx); return nil }))
}

// send appends notes, each with the start of its text as its ref, and returns the last one's number.
func (e *end) send(texts ...string) (number int64) {
	e.do(func(tx *ledger.Tx) {
		for _, text := range texts {
			number = e.notes.Append(tx, e.peer.self.Name, text[:min(len(text), 20)], note{text})
		}
	})
	return number
}

func (e *end) eventually(what string, holds func(tx *ledger.Tx) bool) {
	e.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		held := false
		_ = e.Ledger.Do(func(tx *ledger.Tx) error { held = holds(tx); return nil }) // it may share a batch with a record that fails it
		if held {
			return
		} else if time.Now().After(deadline) {
			e.t.Fatalf("it never came about that %s", what)
		}
	}
}

// wantHeard waits for as much as is wanted, and forgets it.
func (e *end) wantHeard(want ...string) {
	e.t.Helper()
	var heard []string
	e.eventually(e.self.Name+" hears enough", func(*ledger.Tx) bool {
		e.locked(func() { heard, e.heard = append(heard, e.heard...), nil })
		return len(heard) >= len(want)
	})
	if !slices.Equal(heard, want) {
		e.t.Fatalf("%s heard %.60q, not %.60q", e.self.Name, heard, want)
	}
}

func (e *end) awaitAcknowledged() {
	e.t.Helper()
	e.eventually("all is acknowledged", func(tx *ledger.Tx) bool {
		return tx.Int(`SELECT (SELECT count(*) FROM link_records) + (SELECT count(*) FROM link_parts)`) == 0
	})
}

func (e *end) Self() (machines.Self, bool) { return e.self, true }

func (e *end) Member(name string) (machines.Member, bool) {
	return machines.Member{Name: name, Box: e.peer.self.Box}, name == e.peer.self.Name
}

func (e *end) Peer(string) (machines.Peer, error) { return machines.Peer{}, nil }

func (e *end) DeclareForked(tx *ledger.Tx, _ string) {
	tx.AfterCommit(func() { e.locked(func() { e.heard = []string{"forked"} }) })
}

func (e *end) Publish(_ context.Context, _ string, packet []byte) error { return e.carry(packet, true) }

func (e *end) Cast(_ string, packet []byte) error { return e.carry(packet, false) }

func (e *end) carry(packet []byte, stored bool) (err error) {
	if len(packet) > 900<<10 {
		e.t.Errorf("a packet has %d bytes", len(packet))
	}
	e.locked(func() {
		if e.full {
			err = errors.New("the mailbox is full")
		} else {
			e.peer.inbox <- machines.Packet{From: e.self.Name, Data: packet, Stored: stored}
		}
	})
	return err
}
