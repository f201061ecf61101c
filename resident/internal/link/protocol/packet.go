package protocol

import (
	"crypto/rand"
	"errors"
	"fmt"

	"golang.org/x/crypto/nacl/box"

	"github.com/bedsit-dev/bedsit/frame"
)

const (
	// Version is the first byte of every packet.
	Version = 1
	// MaxPart is the longest body of one record, and about the most that a packet carries.
	MaxPart = 256 << 10
	// MaxRecords is the most records in one packet.
	MaxRecords = 1024
	// maxPacket is what a NATS server takes by default.
	maxPacket = 1 << 20

	nonceSize = 24
)

// Tag is a record's random mark. It tells two records of the same number apart, as after a restore.
type Tag int64

// Record is one entry in a link's log.
type Record struct {
	Tag Tag `json:"tag"`
	// Kind is empty if the body goes on in the next record.
	Kind string `json:"kind,omitempty"`
	Ref  string `json:"ref,omitempty"`
	Body []byte `json:"body,omitempty"`
}

// Packet is what one machine sends to another.
type Packet struct {
	From string `json:"from"`
	To   string `json:"to"`

	// After and AfterTag name the record that comes before Records.
	After    int64    `json:"after,omitempty"`
	AfterTag Tag      `json:"after_tag,omitempty"`
	Records  []Record `json:"records,omitempty"`
	// Acked is the last of the sender's records that the recipient has acknowledged.
	Acked int64 `json:"acked,omitempty"`

	// Cursor and CursorTag name the last of the recipient's records that the sender has stored.
	Cursor    int64 `json:"cursor,omitempty"`
	CursorTag Tag   `json:"cursor_tag,omitempty"`
	// Resend asks for everything after Cursor.
	Resend bool `json:"resend,omitempty"`

	// Probe asks for an answer, which returns it as Echo.
	Probe int64 `json:"probe,omitempty"`
	Echo  int64 `json:"echo,omitempty"`
}

// ErrSeal is returned for a packet that was not sealed with the keys at hand.
var ErrSeal = errors.New("the packet does not open with that machine's key")

// Sealer seals the packets for one other machine, and opens those from it.
type Sealer struct {
	self, peer string
	shared     [32]byte
}

// NewSealer takes this machine's name and private key, and the other's name and public key.
func NewSealer(self string, private *[32]byte, peer string, public *[32]byte) *Sealer {
	s := &Sealer{self: self, peer: peer}
	box.Precompute(&s.shared, public, private)
	return s
}

// Seal returns the packet as it travels.
func (s *Sealer) Seal(p Packet) ([]byte, error) {
	p.From, p.To = s.self, s.peer
	plain, err := frame.MessagePack.Marshal(&p)
	if err != nil {
		return nil, err
	}
	return s.seal(plain), nil
}

func (s *Sealer) seal(plain []byte) []byte {
	var nonce [nonceSize]byte
	rand.Read(nonce[:])
	sealed := make([]byte, 0, 1+nonceSize+box.Overhead+len(plain))
	sealed = append(append(sealed, Version), nonce[:]...)
	return box.SealAfterPrecomputation(sealed, plain, &nonce, &s.shared)
}

// Open returns the packet, if the other machine sealed it for this one.
func (s *Sealer) Open(sealed []byte) (Packet, error) {
	if len(sealed) <= 1+nonceSize || len(sealed) > maxPacket {
		return Packet{}, fmt.Errorf("no packet is %d bytes long", len(sealed))
	}
	if sealed[0] != Version {
		return Packet{}, fmt.Errorf("the packet has version %d, and this bedsit reads version %d", sealed[0], Version)
	}
	plain, ok := box.OpenAfterPrecomputation(nil, sealed[1+nonceSize:], (*[nonceSize]byte)(sealed[1:]), &s.shared)
	if !ok {
		return Packet{}, ErrSeal
	}
	var p Packet
	if err := frame.MessagePack.Unmarshal(plain, &p); err != nil {
		return Packet{}, fmt.Errorf("the packet is malformed: %w", err)
	}
	// Both directions share one key, so only the names show that this is not one of our own packets, sent back.
	if p.From != s.peer || p.To != s.self {
		return Packet{}, errors.New("the packet was sealed between other machines")
	}
	if min(p.After, p.Acked, p.Cursor) < 0 || len(p.Records) > MaxRecords {
		return Packet{}, errors.New("the packet's numbers are out of range")
	}
	return p, nil
}
