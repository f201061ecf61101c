// Package link carries records between this machine's ledger and another's: each
// once and in order, whatever the hub loses or repeats. docs/link.md has the promises.
//
// Package protocol decides what to send and take. This one stores, seals and
// sends, and hands each record to the feature that declared its kind.
package link

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link/protocol"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
)

// Links is this machine's end of all its links.
type Links struct {
	*core.Sidecar
	// Ended follows the end of each link, also of one that carried nothing.
	Ended core.Event[End]

	machines membership
	kinds    map[string]handlers
	refusals Kind[refusal]
	// keys remembers each member's [keys], by name.
	keys sync.Map

	// Only jobs touch the rest.

	links map[string]*link
	// touched are the links that this batch must store, and that may have something to send.
	touched []*link
	// hub is nil while there is no connection.
	hub *machines.Connection
	// harmful holds the records whose handlers have failed a batch, so that they are refused when they come again.
	harmful map[protocol.Tag]error
	// casts feeds the goroutine that sends direct packets, and is nil until the first.
	casts chan cast
	// waiters are asked after each batch, until they return true.
	waiters []func() bool
}

// membership is what the links ask of [machines.Feature].
type membership interface {
	Self() (machines.Self, bool)
	Member(name string) (machines.Member, bool)
	Peer(name string) (machines.Peer, error)
	Publish(ctx context.Context, to string, packet []byte) error
	Cast(to string, packet []byte) error
	DeclareForked(tx *ledger.Tx, why string)
}

func newLinks(sidecar *core.Sidecar, members membership) *Links {
	s := &Links{Sidecar: sidecar, machines: members, kinds: map[string]handlers{}, harmful: map[protocol.Tag]error{}}
	s.refusals = Declare(s, refusalKind, Handlers[refusal]{Receive: s.hearRefusal})
	s.Loading.Subscribe(s.load)
	s.AfterBatch.Subscribe(s.afterBatch)
	s.OnStart(s.openAll)
	return s
}

// Register adds the links to a sidecar.
func Register(sidecar *core.Sidecar, members *machines.Feature) *Links {
	s := newLinks(sidecar, members)
	members.Connected.Subscribe(s.connected)
	members.Disconnected.Subscribe(s.disconnected)
	members.MemberGone.Subscribe(s.memberGone)
	members.Describing.Subscribe(s.describe)
	members.Receive, members.Backlog, members.Probe, members.Drain = s.receive, s.backlog, s.probe, s.drain
	return s
}

// describe lists the kinds of record on this machine's card.
func (s *Links) describe(_ *ledger.Tx, card *frame.Card) {
	card.Features = append(card.Features, slices.Sorted(maps.Keys(s.kinds))...)
}

func (s *Links) load(tx *ledger.Tx, _ struct{}) {
	if s.links == nil {
		// Subscribed only now, so that it comes after every feature that appends at the end of a batch.
		s.BeforeCommit.Subscribe(s.flush)
	}
	for _, l := range s.links {
		l.wakeAt(time.Time{}, nil)
	}
	s.links, s.touched = loadLinks(tx), nil
	if s.hub != nil {
		s.connected(tx, *s.hub)
	}
}

// openAll ends the links that have lost their keys. Otherwise the first append would, in the middle of another feature's work.
func (s *Links) openAll() error {
	return s.Ledger.Do(func(tx *ledger.Tx) error {
		for machine := range s.links {
			s.open(tx, machine)
		}
		return nil
	})
}

// open returns the link with a member, and makes it if need be. For any other name it returns nil.
func (s *Links) open(tx *ledger.Tx, machine string) *link {
	l := s.links[machine]
	if l != nil && l.sealer != nil {
		return l
	}
	keys, known := s.keysOf(machine)
	if !known {
		return nil
	}
	if l != nil && !bytes.Equal(l.ends, keys.ends) {
		s.end(tx, End{Machine: machine, why: "this machine's ledger was restored or salvaged, and has lost its link with " + machine})
		l = s.links[machine]
	}
	if l == nil {
		l = &link{machine: machine}
		s.links[machine] = l
		if s.hub != nil {
			l.Connect(time.Now(), s.hub.Store)
		}
	}
	l.keys = keys
	return l
}

func (s *Links) touch(l *link) {
	if !l.touched {
		l.touched = true
		s.touched = append(s.touched, l)
	}
}

func (s *Links) connected(tx *ledger.Tx, hub machines.Connection) {
	s.hub = &hub
	for machine := range s.links {
		l := s.open(tx, machine)
		if l != nil {
			l.Connect(time.Now(), hub.Store)
			l.attempt++
			s.touch(l)
		}
	}
}

func (s *Links) disconnected(*ledger.Tx, struct{}) {
	s.hub = nil
	for _, l := range s.links {
		l.Disconnect()
		s.touch(l)
	}
}

func (s *Links) memberGone(tx *ledger.Tx, member machines.Member) {
	s.end(tx, End{Machine: member.Name, why: member.Why})
}

func (s *Links) end(tx *ledger.Tx, end End) {
	machine := end.Machine
	if l, found := s.links[machine]; found {
		end.Outstanding = l.sent(tx, l.Last)
		l.wakeAt(time.Time{}, nil)
		delete(s.links, machine)
	}
	s.keys.Delete(machine)
	deleteLink(tx, machine)
	s.Ended.Emit(tx, end)
}

func (s *Links) afterBatch(err error) {
	if err == nil {
		s.waiters = slices.DeleteFunc(s.waiters, func(done func() bool) bool { return done() })
	} else if s.hub != nil && len(s.links) > 0 {
		// The state is loaded again only before the next job, and there may be no other.
		time.AfterFunc(time.Second, func() { s.Ledger.Always(func() {}) })
	}
}

// await returns once done, which runs on the writer, is true after a batch.
func (s *Links) await(ctx context.Context, done func() bool) error {
	over := make(chan struct{})
	s.Ledger.Always(func() {
		s.waiters = append(s.waiters, func() bool {
			if ctx.Err() != nil {
				return true
			}
			if !done() {
				return false
			}
			close(over)
			return true
		})
	})
	select {
	case <-over:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// drain returns once the hub or the recipients have every record.
func (s *Links) drain(ctx context.Context) error {
	return s.await(ctx, func() bool {
		for _, l := range s.links {
			if l.AtHub < l.Last {
				return false
			}
		}
		return true
	})
}

// probe returns once a packet has been through a machine's mailbox and ledger, and its answer through this one's.
func (s *Links) probe(ctx context.Context, machine string) error {
	sent := time.Now()
	err := s.Ledger.Do(func(tx *ledger.Tx) error {
		if _, err := s.machines.Peer(machine); err != nil {
			return err
		}
		l := s.open(tx, machine)
		l.Probe(sent, protocol.Mailbox)
		s.touch(l)
		return nil
	})
	if err != nil {
		return err
	}
	return s.await(ctx, func() bool {
		l := s.links[machine]
		return l != nil && l.Echoed >= sent.UnixNano()
	})
}
