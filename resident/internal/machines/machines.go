// Package machines is this machine's membership of a hub: its keys, its connection,
// the other members and their cards. It carries packets, and does not look into them.
//
// Until the machine joins, the package opens no socket and starts no goroutine.
package machines

import (
	"context"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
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
	// Describing asks each feature to fill in its part of this machine's card. It is asked again
	// at most once a second, after a batch that called [core.Sidecar.MarkChanged].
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
}

// Register adds the membership to a sidecar.
func Register(sidecar *core.Sidecar) *Feature {
	return &Feature{Sidecar: sidecar}
}

func notJoined() *frame.Error {
	return frame.Errorf(frame.NotJoined, "this machine has not joined a hub").
		WithFix("a person can start one with `bedsit hub up`, or join one with `bedsit join`")
}

// Self returns this machine, and false if it has not joined. It is valid from the first [core.Sidecar.Loading] on.
func (f *Feature) Self() (Self, bool) { return Self{}, false }

// Member returns the machine that last had this name, even if it is gone.
func (f *Feature) Member(name string) (Member, bool) { return Member{}, false }

// Members returns the other machines that are members now, by name.
func (f *Feature) Members() []Member { return nil }

// Peer returns what is known of a present member, without asking the hub. It refuses
// with [frame.NotJoined], [frame.MachineForked], or [frame.UnknownMachine] and the nearest names.
func (f *Feature) Peer(name string) (Peer, error) { return Peer{}, notJoined() }

// Refresh is [Feature.Peer] after asking the hub for changes in membership and for
// the machine's card. It waits at most a second, and then makes do with what is known.
func (f *Feature) Refresh(ctx context.Context, name string) (Peer, error) { return f.Peer(name) }

// Shares reports whether other machines may see and reach the roles of a project. It reads the settings.
func (f *Feature) Shares(project string) bool { return false }

// Publish returns once the hub has stored a packet of at most 900 KiB in a member's mailbox.
// It fails at once while there is no connection. Its error is worded for a person.
func (f *Feature) Publish(ctx context.Context, to string, packet []byte) error { return notJoined() }

// Cast sends a packet that the hub does not store. It is lost unless the member is connected.
func (f *Feature) Cast(to string, packet []byte) error { return notJoined() }

// DeclareForked records that this ledger is behind what a peer has seen. The
// machine disconnects, and stays out until it joins again, which gives it new keys.
func (f *Feature) DeclareForked(tx *ledger.Tx, why string) {}
