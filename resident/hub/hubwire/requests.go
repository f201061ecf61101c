package hubwire

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/bedsit-dev/bedsit/frame"
)

// Op is a request to the hub.
type Op string

// The requests, by who may make them.
const (
	// These are signed with the hub's own key, which only its machine has.
	OpPing   Op = "ping"   // nothing → nothing
	OpInvite Op = "invite" // Invite → Invited
	OpRemove Op = "remove" // Remove → nothing

	// OpJoin is signed with a token's key.
	OpJoin Op = "join" // Member, with its keys → Member

	// The rest are signed by a member.
	OpOpen   Op = "open"   // nothing → Opened
	OpCard   Op = "card"   // frame.Card → nothing
	OpRoster Op = "roster" // RosterQuery → Roster
	OpCards  Op = "cards"  // CardsQuery → Cards
	OpLeave  Op = "leave"  // nothing → nothing
)

// Limits that keep every message below NATS's default of 1 MiB.
const (
	MaxPacket = 900 << 10
	MaxCard   = 256 << 10
)

// CardEvery is how often a machine sends its card even if nothing has changed.
const CardEvery = time.Minute

// Invite tells the hub of a token.
type Invite struct {
	Key  string `json:"key"`
	Name string `json:"name"`
	// Uses is 0 for one machine of that name, and otherwise how many numbered ones may join.
	Uses     int           `json:"uses,omitempty"`
	Lifetime time.Duration `json:"lifetime"`
}

// Invited answers an [Invite].
type Invited struct {
	// Replaces is true if a member has the name, which it will lose when the token is used.
	Replaces bool `json:"replaces,omitempty"`
}

// Remove takes a machine off the roster, and voids the tokens for its name.
type Remove struct {
	Name string `json:"name"`
	// Known is true if the asker counts it as a member, as it may from an earlier hub.
	Known bool `json:"known,omitempty"`
}

// Member is an entry of the roster. Each key has one, so a name may have several.
type Member struct {
	Name string             `json:"name"`
	Key  string             `json:"key,omitempty"`
	Box  []byte             `json:"box,omitempty"`
	Gone frame.MachineState `json:"gone,omitempty"`
	// Replaced is true if it was removed because another key joined under its name.
	Replaced bool `json:"replaced,omitempty"`
	// Joined and Changed are the roster's versions at those times.
	Joined  int64 `json:"joined,omitempty"`
	Changed int64 `json:"changed,omitempty"`
}

// Opened says that a machine's mailbox is ready to be read from its start.
type Opened struct {
	// Store changes whenever the mailbox had to be made anew.
	Store string `json:"store"`
	// Trouble is set if the hub has just started again because its store failed. The server answers no publish that it could not write.
	Trouble string `json:"trouble,omitempty"`
}

// RosterQuery asks for the entries that changed after a version.
type RosterQuery struct {
	After int64 `json:"after,omitempty"`
	// Stored is the version up to which the asker's ledger has every entry, so that the hub may forget those who are gone.
	Stored int64 `json:"stored,omitempty"`
}

// Roster is a page of entries, in the order of their changes.
type Roster struct {
	Members []Member `json:"members,omitempty"`
	More    bool     `json:"more,omitempty"`
}

// CardsQuery asks how some members are, or with no names all of them.
type CardsQuery struct {
	Names []string `json:"names,omitempty"`
	// After is the last name of the page before.
	After string `json:"after,omitempty"`
	// Known is a [Cards.Revision] up to which the asker has the cards.
	Known int64 `json:"known,omitempty"`
}

// Cards is a page of sightings, by name.
type Cards struct {
	Sightings []Sighting `json:"sightings,omitempty"`
	Revision  int64      `json:"revision"`
	More      bool       `json:"more,omitempty"`
}

// Sighting is what the hub last heard from a member.
type Sighting struct {
	Name   string `json:"name"`
	Key    string `json:"key"`
	Online bool   `json:"online,omitempty"`
	// Age is how long ago that was, so that no clocks are compared. It is 0 if the hub has heard nothing since it started.
	Age time.Duration `json:"age,omitempty"`
	// Card is left out if the asker has it.
	Card json.RawMessage `json:"card,omitempty"`
}

// Reply is the hub's answer to any request.
type Reply struct {
	Data  json.RawMessage `json:"data,omitempty"`
	Error *frame.Error    `json:"error,omitempty"`
}

// The headers of a message.
const (
	// HeaderKey is the sender's public key.
	HeaderKey       = "Bedsit-Key"
	headerSignature = "Bedsit-Signature"
)

// signedPart includes the subjects, so that a signature cannot be moved to another request or reply.
func signedPart(m *nats.Msg) []byte {
	return append(fmt.Appendf(nil, "bedsit hub message\n%s\n%s\n", m.Subject, m.Reply), m.Data...)
}

// Sign adds the signer's key and signature to a request or a reply. Subject
// rights are not enough, since a reply subject can lead the server to write anywhere.
func (s Signer) Sign(m *nats.Msg) *nats.Msg {
	signature := base64.RawURLEncoding.EncodeToString(ed25519.Sign(s.Private, signedPart(m)))
	m.Header = nats.Header{HeaderKey: {s.Key}, headerSignature: {signature}}
	return m
}

// SignedBy returns the key that signed a message, or "".
func SignedBy(m *nats.Msg) string {
	key := m.Header.Get(HeaderKey)
	signature, err := base64.RawURLEncoding.DecodeString(m.Header.Get(headerSignature))
	if err != nil || !Verify(key, signedPart(m), signature) {
		return ""
	}
	return key
}
