// Package hubwire is what a hub and its machines agree on: keys, tokens, subjects and
// requests, and the machine's end of a connection. It links NATS's client, and not its server.
package hubwire

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/bedsit-dev/bedsit/frame"
)

// Secret is 32 random bytes: the seed of an Ed25519 key, or a private key for NaCl box.
type Secret [32]byte

// NewSecret returns a fresh one.
func NewSecret() (s Secret) {
	rand.Read(s[:])
	return s
}

// Format keeps a secret out of logs and errors.
func (Secret) Format(f fmt.State, _ rune) { fmt.Fprint(f, "(secret)") }

// MarshalText is for the files and tokens that hold a secret.
func (s Secret) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, s[:]), nil
}

// UnmarshalText reverses [Secret.MarshalText].
func (s *Secret) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) != len(s) {
		return errors.New("a key is malformed")
	}
	*s = Secret(raw)
	return nil
}

// Signer is an Ed25519 key pair.
type Signer struct {
	// Key is the public half, written as a NATS user's nkey.
	Key     string
	Private ed25519.PrivateKey
}

// Signer returns the key pair of which s is the seed.
func (s Secret) Signer() Signer {
	private := ed25519.NewKeyFromSeed(s[:])
	return Signer{Key: keyOf(private.Public().(ed25519.PublicKey)), Private: private}
}

func keyOf(public ed25519.PublicKey) string {
	key, _ := nkeys.Encode(nkeys.PrefixByteUser, public) // it fails only for an unknown prefix
	return string(key)
}

func publicOf(key string) (ed25519.PublicKey, bool) {
	public, err := nkeys.Decode(nkeys.PrefixByteUser, []byte(key))
	return public, err == nil && len(public) == ed25519.PublicKeySize
}

// IsKey reports whether text is a public key.
func IsKey(text string) bool {
	_, ok := publicOf(text)
	return ok
}

// Verify reports whether the holder of key signed message.
func Verify(key string, message, signature []byte) bool {
	public, ok := publicOf(key)
	return ok && ed25519.Verify(public, message, signature)
}

// Address says where a hub is, and how to know it.
type Address struct {
	// URL is the hub's HOST:PORT, or the URLs of the cluster that it uses.
	URL string `json:"url"`
	// Key is the hub's public key.
	Key string `json:"key"`
	// Cluster is true if an existing NATS cluster carries the mail.
	Cluster bool `json:"cluster,omitempty"`
	// Creds is the path of this machine's credentials for that cluster.
	Creds string `json:"creds,omitempty"`
}

// Token lets its holder ask to join a hub, and do nothing else.
type Token struct {
	Hub Address `json:"hub"`
	// Name is what the machine will be called. It is empty if the hub numbers the machines.
	Name   string `json:"name,omitempty"`
	Secret Secret `json:"secret"`
}

const tokenPrefix = "bedsit1_"

// MaxToken is the length of the longest token.
const MaxToken = 8 << 10

// Encode returns the token as one word that a shell leaves alone.
func (t Token) Encode() string {
	data, _ := json.Marshal(t) // all of it can be encoded
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseToken reverses [Token.Encode]. It ignores white space, which a terminal or a chat may have added.
func ParseToken(text string) (t Token, err error) {
	malformed := frame.Errorf(frame.InviteInvalid, "this is not a whole token, which is one long word that starts with %s", tokenPrefix).
		WithFix("copy it again from `bedsit invite`")
	if len(text) > MaxToken {
		return Token{}, malformed
	}
	encoded, ok := strings.CutPrefix(strings.Join(strings.Fields(text), ""), tokenPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ok || err != nil || json.Unmarshal(data, &t) != nil || t.Hub.URL == "" || !IsKey(t.Hub.Key) || t.Secret == (Secret{}) {
		return Token{}, malformed
	}
	t.Hub.Creds = "" // a token does not choose which file is read
	return t, nil
}
