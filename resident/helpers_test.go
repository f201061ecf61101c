package resident_test

import (
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// serving starts a parallel test with a sidecar.
func serving(t *testing.T) *rig.Rig {
	t.Parallel()
	return rig.Serving(t)
}

func inBothCodecs(t *testing.T, test func(t *testing.T, r *rig.Rig)) {
	t.Parallel()
	for _, codec := range []frame.Codec{frame.JSON, frame.MessagePack} {
		t.Run(codec.String(), func(t *testing.T) {
			r := serving(t)
			r.JSON = codec == frame.JSON
			test(t, r)
		})
	}
}

func wantRefusal(t *testing.T, err error, code frame.Code, mentions ...string) {
	t.Helper()
	if frame.CodeOf(err) != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	wantText(t, err.Error(), mentions...)
}

func wantText(t *testing.T, text string, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			t.Errorf("%q lacks %q", safetext.Cut(text, 2000), mention)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// manual mounts a role that sees every push and confirms only what the test does.
func manual(r *rig.Rig, role string) *rig.Agent {
	return r.Mounted(fake.Command{Role: role, Mail: fake.Withhold})
}

// confirmed takes an agent's next message, and returns once the sidecar has the receipt.
func confirmed(r *rig.Rig, a *rig.Agent) frame.Assign {
	r.T.Helper()
	assign := a.Mail()
	rig.Must(r.T, a.Request(r.Context(), frame.OpAck, frame.Ack{TaskID: assign.TaskID}, nil))
	return assign
}

func finish(a *rig.Agent, summary string) {
	rig.Call[frame.Completed](a, frame.ToolComplete, frame.CompleteArgs{Outcome: frame.OutcomeDone, Summary: summary})
}

func trySend(a *rig.Agent, kind frame.MailKind, to, text string) error {
	_, err := rig.Try[frame.SendResult](a, frame.ToolSend, frame.SendArgs{To: frame.Names(to), Kind: kind, Text: text})
	return err
}

func logged(r *rig.Rig, q frame.LogQuery) []frame.Entry {
	r.T.Helper()
	var page frame.Page
	rig.Must(r.T, r.Ask(frame.OpLog, q, &page))
	return page.Entries
}

// wire is a client that writes its own bytes. It is the test's own process, so
// once it has mounted, that rig has no operator.
type wire struct {
	t *testing.T
	net.Conn
	reader *frame.Reader
}

func dialWire(t *testing.T, r *rig.Rig) *wire {
	t.Helper()
	conn, err := net.Dial("unix", r.Place.Socket)
	rig.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	rig.Must(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	return &wire{t, conn, frame.NewReader(conn)}
}

func prefixed(body string) []byte {
	n := len(body)
	return append([]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}, body...)
}

func (w *wire) say(body string) {
	w.t.Helper()
	_, err := w.Write(prefixed(body))
	rig.Must(w.t, err)
}

func (w *wire) hear() frame.Message {
	w.t.Helper()
	m, err := w.reader.Read()
	rig.Must(w.t, err)
	return m
}

// ask returns the data or the refusal of the next reply, passing over notifications.
func (w *wire) ask(body string) (string, error) {
	w.t.Helper()
	for w.say(body); ; {
		if m := w.hear(); m.Error != nil {
			return "", m.Error
		} else if m.ReplyTo != nil {
			return string(m.Data), nil
		}
	}
}

func (w *wire) ok(body string) string {
	w.t.Helper()
	data, err := w.ask(body)
	rig.Must(w.t, err)
	return data
}

func (w *wire) wantClosed() {
	w.t.Helper()
	if m, err := w.reader.Read(); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		w.t.Fatalf("the connection is still open: %+v, %v", m, err)
	}
}
