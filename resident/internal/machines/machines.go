// Package machines is this machine's membership of a hub: its keys, its connection,
// the other members and their cards. It carries packets, and does not look into them.
//
// Until the machine joins, the package opens no socket and starts no goroutine.
package machines

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
)

// Self is this machine as a member.
type Self struct {
	Name string
	// Key is its public signing key. A machine with a new key is a new member, even under an old name.
	Key string
	// Box and BoxSecret are its key pair for NaCl box.
	Box, BoxSecret [32]byte
}

// Member is another machine. The ledger keeps it, so it is known without the hub.
type Member struct {
	Name string
	// Key is its public signing key. It changes together with Box.
	Key string
	// Box is its public key for NaCl box.
	Box [32]byte
	// Gone is [frame.MachineLeft] or [frame.MachineRemoved], and is empty while it is a member.
	Gone frame.MachineState
	// Why comes with [Feature.MemberGone]. It is a clause such as "box has left" or "this machine has left the hub".
	Why string
	// Revoked comes with it too. It is true if a person removed the machine, and false if it left, or either side has new keys.
	Revoked bool
}

// Packet is what another machine sent. From is only a claim until the packet's seal opens.
type Packet struct {
	From string
	Data []byte
	// Stored is true if it came through this machine's mailbox, and false if it was cast.
	Stored bool
}

// Connection describes a connection to the hub that has just been made.
type Connection struct {
	// Store differs from its last value if the hub has lost its store, and with it every mailbox.
	Store string
}

// Peer is what is known of a member just now.
type Peer struct {
	Member
	State frame.MachineState
	// Card is the last one that was seen, or nil. Do not change it.
	Card *frame.Card
	// LastContact is when the hub last heard from it, by this machine's clock. It is zero if unknown.
	LastContact time.Time
	// AsOf is when the hub last told this machine all that.
	AsOf time.Time
}

// Feature is the membership. Other features subscribe to its events and fill in
// its fields before the sidecar starts. Any goroutine may call its methods, but a
// job must not call those that take a context.
type Feature struct {
	*core.Sidecar

	// SelfChanged follows a join that gave this machine new keys, and a leave, at which Self is zero.
	// Every member has been reported as gone just before.
	SelfChanged core.Event[Self]
	// MemberJoined announces a key that is new here. If the name had another key, MemberGone came first.
	MemberJoined core.Event[Member]
	// MemberGone announces that a key is a member no more. If the machine left, all that it sent has been received.
	MemberGone core.Event[Member]
	// Connected follows each connection to the hub, and Disconnected its end.
	Connected    core.Event[Connection]
	Disconnected core.Event[struct{}]
	// Allowed passes on each --allow of invite and join, for the feature that keeps allowances.
	Allowed core.Event[frame.MachineAllowance]
	// Disallowed passes on the name of each `machines rm`, which may be only that of a token.
	Disallowed core.Event[string]
	// Describing asks each feature to fill in its part of this machine's card. It is asked again
	// at most ten times a second, after a batch that called [core.Sidecar.MarkChanged].
	Describing core.Event[*frame.Card]

	// Receive gets all the packets at hand, in order, from one goroutine that is not the writer.
	// Each is from a present member, and was sent under the key that [Feature.Member] now gives.
	// They are acknowledged to the hub once it returns nil. After an error they come again.
	Receive func(ctx context.Context, packets []Packet) error
	// Backlog reports the mail that waits for a machine.
	Backlog func(tx *ledger.Tx, machine string) frame.Backlog
	// Probe returns once a packet has been to a machine's sidecar and back.
	Probe func(ctx context.Context, machine string) error
	// Drain returns once the hub or the recipients have all mail, or ctx ends. It holds up a leave.
	Drain func(ctx context.Context) error
	// FindHosts names the hosts that can be launched here, for the card. It is called off the writer.
	FindHosts func() []string

	// changing is held for the whole of a join or a leave.
	changing *semaphore.Weighted
	// cardDue holds a value while this machine's card may be out of date.
	cardDue chan struct{}

	// mu guards the rest, and is never held while anything is awaited.
	mu sync.Mutex
	// keys is what the file holds, and keysErr is why that could not be read.
	keys    keyFile
	keysErr error
	// self is zero unless the ledger and the file agree that this machine has joined.
	self   Self
	forked string
	// byKey has every member that ever was, and byName the latest of each name.
	byKey, byName map[string]Member
	sightings     map[string]*sighting
	dialer        *dialer
	// session is nil while there is no connection, and problem says why.
	session *session
	problem *frame.Error
}

// Register adds the membership to a sidecar.
func Register(sidecar *core.Sidecar) *Feature {
	f := &Feature{Sidecar: sidecar, changing: semaphore.NewWeighted(1), cardDue: make(chan struct{}, 1), sightings: map[string]*sighting{}}
	f.Loading.Subscribe(func(tx *ledger.Tx, _ struct{}) { f.load(tx) })
	f.AfterBatch.Subscribe(func(error) {
		if f.Changed() {
			signal(f.cardDue)
		}
	})
	f.OnStart(f.start)
	f.AddOp(frame.OpMachines, core.Slow(core.Anyone, f.list))
	f.AddOp(frame.OpInvite, core.Slow(core.Operators, f.invite))
	f.AddOp(frame.OpJoin, core.Slow(core.Operators, f.join))
	f.AddOp(frame.OpJoinOwnHub, core.Slow(core.Operators, f.joinOwnHub))
	f.AddOp(frame.OpLeave, core.Slow(core.Operators, f.leave))
	f.AddOp(frame.OpRemoveMachine, core.Slow(core.Operators, f.remove))
	return f
}

// signal puts a value into a channel of size one, unless it holds one.
func signal(due chan struct{}) {
	select {
	case due <- struct{}{}:
	default:
	}
}

// Self returns this machine, and false if it has not joined. It is valid from the first [core.Sidecar.Loading] on.
func (f *Feature) Self() (Self, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.self, f.self.Key != ""
}

// Shares reports whether other machines may see and reach the roles of a project. It reads config.toml, and shares nothing while that is faulty.
func (f *Feature) Shares(project string) bool {
	file, err := f.Settings.Read(f.Place.Config())
	if err != nil || file.Machines.Share == nil {
		return err == nil
	}
	return project != "" && slices.ContainsFunc(*file.Machines.Share, func(shared string) bool { return names(shared, project) })
}

// names reports whether an entry of the settings, which is a folder's name or its path, stands for a project.
func names(entry, project string) bool {
	rest, inHome := strings.CutPrefix(entry, "~/")
	if inHome {
		entry = filepath.Join(os.Getenv("HOME"), rest)
	}
	return entry == filepath.Base(project) || filepath.IsAbs(entry) && (filepath.Clean(entry) == project || paths.Resolve(entry) == project)
}

// connection returns the session, or says why there is none.
func (f *Feature) connection() (*session, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.session != nil {
		return f.session, nil
	}
	return nil, f.whyOffline()
}

// Publish returns once the hub has stored a packet of at most 900 KiB in a member's mailbox.
// It fails at once while there is no connection. Its error is worded for a person.
func (f *Feature) Publish(ctx context.Context, to string, packet []byte) error {
	s, err := f.connection()
	if err != nil {
		return errors.New(frame.AsError(err).Cause())
	}
	err = s.conn.Publish(ctx, to, packet)
	switch {
	case err == nil:
		s.trouble.Store(nil)
	case errors.Is(err, hubwire.ErrNoMailbox):
		signal(s.rosterDue)
	}
	return err
}

// Cast sends a packet that the hub does not store. It is lost unless the member is connected.
func (f *Feature) Cast(to string, packet []byte) error {
	s, err := f.connection()
	if err != nil {
		return err
	}
	return s.conn.Cast(to, packet)
}
