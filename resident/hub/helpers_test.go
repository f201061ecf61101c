package hub_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// member is a machine that the test plays itself, with no sidecar.
type member struct {
	*hubwire.Conn
	t       *testing.T
	name    string
	hub     hubwire.Address
	signer  hubwire.Signer
	mailbox *hubwire.Mailbox
	// errors are those that the server has sent.
	errors chan error
}

func parse(t *testing.T, text string) hubwire.Token {
	t.Helper()
	token, err := hubwire.ParseToken(text)
	rig.Must(t, err)
	return token
}

func enrol(h *rig.Hub, t *testing.T, name string) *member {
	t.Helper()
	token := parse(t, h.Invite(name))
	m := &member{t: t, name: name, hub: token.Hub, signer: hubwire.NewSecret().Signer(), errors: make(chan error, 100)}
	conn, err := hubwire.Dial(t.Context(), token.Hub, "", token.Secret.Signer())
	rig.Must(t, err)
	defer conn.Close()
	rig.Must(t, conn.Ask(t.Context(), hubwire.OpJoin, hubwire.Member{Key: m.signer.Key, Box: make([]byte, 32)}, nil))
	m.dial()
	return m
}

func (m *member) dial() {
	m.t.Helper()
	conn, err := hubwire.Dial(m.t.Context(), m.hub, m.name, m.signer)
	rig.Must(m.t, err)
	conn.NATS.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { m.errors <- err })
	m.Conn = conn
}

func (m *member) open() {
	m.t.Helper()
	mailbox, err := m.Open(m.t.Context())
	rig.Must(m.t, err)
	m.mailbox = mailbox
}

// take returns the next count packets, without acknowledging them.
func (m *member) take(count int) (packets []hubwire.Packet) {
	m.t.Helper()
	defer time.AfterFunc(rig.Patience, m.Close).Stop()
	for len(packets) < count {
		more, err := m.mailbox.Next()
		rig.Must(m.t, err)
		packets = append(packets, more...)
	}
	return packets
}

// denied fails unless the server has refused what the member did last.
func (m *member) denied(what string) {
	m.t.Helper()
	select {
	case err := <-m.errors:
		if !strings.Contains(strings.ToLower(err.Error()), "permissions violation") {
			m.t.Errorf("%s: %v", what, err)
		}
	case <-time.After(rig.Patience):
		m.t.Fatalf("%s was not refused", what)
	}
}

func texts(packets []hubwire.Packet) string {
	var all []string
	for _, p := range packets {
		all = append(all, p.From+":"+string(p.Data))
	}
	return strings.Join(all, " ")
}

// refused runs a command that must fail with this code, and returns what it said.
func refused(t *testing.T, r *rig.Rig, code frame.Code, args ...string) string {
	t.Helper()
	ran := r.Run(args...)
	if ran.Code != 1 || !strings.Contains(ran.Stderr, string(code)+":") {
		t.Errorf("bedsit %.60q exited %d, want 1 and %s: %s%s", args, ran.Code, code, ran.Stdout, ran.Stderr)
	}
	return ran.Stderr
}

// contains ignores how a text is wrapped.
func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// keys is what machine.json holds.
type keys struct {
	Joined struct {
		Secret    string `json:"secret"`
		BoxSecret string `json:"box_secret"`
	} `json:"joined"`
}

func keysOf(t *testing.T, r *rig.Rig) (k keys) {
	t.Helper()
	_, err := hubwire.ReadFile(filepath.Join(r.Place.Home, hubwire.MachineFile), &k)
	rig.Must(t, err)
	return k
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(text), &value))
	return value
}

func awaitNote(r *rig.Rig, text string) {
	r.T.Helper()
	r.Eventually("the note "+text+" has come", func() bool {
		var page frame.Page
		rig.Must(r.T, r.Ask(frame.OpLog, frame.LogQuery{Role: frame.Operator}, &page))
		for _, entry := range page.Entries {
			if entry.To == frame.Operator && entry.Text == text {
				return true
			}
		}
		return false
	})
}

func awaitProblem(r *rig.Rig, code frame.Code) {
	r.T.Helper()
	r.Eventually("the machine's problem is "+string(code), func() bool {
		problem := r.Machines().Problem
		return problem != nil && problem.Code == code
	})
}
