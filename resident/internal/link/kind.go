package link

import (
	"fmt"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// MaxBody is the longest that a record may be once encoded. Whatever came in one frame fits.
const MaxBody = frame.MaxFrame + 1<<20

// Handlers say what becomes of the records of one kind. They run on the
// writer, must not block, and may append records. Only Receive is required.
type Handlers[T any] struct {
	// Receive applies a record from another machine, in the transaction that
	// moves the cursor past it: once, and in the order of that machine's
	// appends of all kinds. The name of the machine is proved; the record is
	// only what that machine says. To refuse it, return an error, best a
	// [frame.Error], before writing anything.
	Receive func(tx *ledger.Tx, from string, record T) error
	// Refused hears that a machine has refused a record, or has not understood it.
	// The ref comes back from that machine, so check that it names something which was sent there.
	Refused func(tx *ledger.Tx, by, ref string, why *frame.Error)
	// Stored hears that a machine's ledger has consumed a record. Refused may come before or after it.
	Stored func(tx *ledger.Tx, by, ref string)
	// Lazy is true if a record need not cause a sync of its own on either machine,
	// as with [ledger.Tx.ExecLazy]. It may then wait some milliseconds for other records to travel with.
	Lazy bool
}

// Kind is a kind of record. T is encoded by its json tags, and unknown fields are ignored.
type Kind[T any] struct {
	links *Links
	name  string
}

// handlers is [Handlers] without the type of the record.
type handlers struct {
	receive func(tx *ledger.Tx, from string, body []byte) error
	refused func(tx *ledger.Tx, by, ref string, why *frame.Error)
	stored  func(tx *ledger.Tx, by, ref string)
	lazy    bool
}

// Declare adds a kind of record, before the sidecar starts. Its name is part of the protocol. It panics if the name is taken.
func Declare[T any](s *Links, name string, h Handlers[T]) Kind[T] {
	if _, taken := s.kinds[name]; taken || name == "" {
		panic("the kind of record " + name + " is declared twice")
	}
	receive := func(tx *ledger.Tx, from string, body []byte) error {
		var record T
		if err := frame.MessagePack.Unmarshal(body, &record); err != nil {
			return frame.Errorf(frame.Invalid, "a record of the kind %s is malformed: %v", name, err)
		}
		return h.Receive(tx, from, record)
	}
	s.kinds[name] = handlers{receive, h.Refused, h.Stored, h.Lazy}
	return Kind[T]{s, name}
}

// Append stores a record for a machine with the rest of the transaction, and
// returns its number for [Links.Where]. ref is a short name of the caller's
// choice, such as a message's id, by which it later hears of the record.
// A record without one, such as a receipt, is not shown as mail that waits.
//
// Call [machines.Feature.Peer] before accepting new work. Append itself never refuses:
// it drops a record for a machine that is no longer a member, and returns 0.
// A record longer than [MaxBody] fails the batch.
func (k Kind[T]) Append(tx *ledger.Tx, machine, ref string, record T) int64 {
	body, err := frame.MessagePack.Marshal(record)
	if err == nil && (len(body) > MaxBody || len(ref) > maxRef) {
		err = fmt.Errorf("a record of the kind %s is too long: %d bytes, with a ref of %d", k.name, len(body), len(ref))
	}
	tx.Fail(err)
	l := k.links.open(tx, machine)
	if err != nil || l == nil {
		return 0
	}
	k.links.touch(l)
	return l.append(tx, k.name, ref, body, k.links.kinds[k.name].lazy)
}

// Outstanding returns the number of each record of this kind that no machine has acknowledged yet, by its ref.
func (k Kind[T]) Outstanding(tx *ledger.Tx) map[string]int64 {
	numbers := map[string]int64{}
	for row := range tx.Rows(`SELECT ref, number FROM link_records JOIN links USING (machine) WHERE kind = ? AND number > acked`, k.name) {
		numbers[row.Text(0)] = row.Int64(1)
	}
	return numbers
}

// maxRef keeps a packet full of refs within what the hub takes.
const maxRef = 256

// End tells of a link that has ended. Nothing more will come over it, and nothing is sent again.
// Do not append to that machine in answer: a new link would take the record to a stranger.
type End struct {
	Machine string
	why     string
	// Outstanding lists, in order, the records that were not acknowledged. Some may have arrived.
	Outstanding []Sent
}

// Sent names a record that was appended.
type Sent struct{ Kind, Ref string }

// Why says why the link has ended, as a clause such as "box has left".
func (e End) Why() string { return e.why }

// Place is how far a record has come.
type Place string

// The places, in order.
const (
	Here      Place = "here"
	AtHub     Place = "hub"
	AtMachine Place = "machine"
)

// Where returns the place of a record, by the number that [Kind.Append] gave
// it. The number means nothing after the link's [End]. Only a job may call it.
func (s *Links) Where(machine string, number int64) Place {
	l := s.links[machine]
	switch {
	case l == nil || number > l.AtHub:
		return Here
	case number > l.Acked:
		return AtHub
	default:
		return AtMachine
	}
}
