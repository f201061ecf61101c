package host_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Here the test's own process mounts, so its commands are an agent's shell and not the operator.
func mount(t *testing.T, r *rig.Rig, config host.Config) *host.Session {
	t.Helper()
	config.Place, config.Hello.Mount = r.Place, frame.Mount{Role: "me", Session: "A"}
	s, err := host.Mount(r.Context(), config)
	rig.Must(t, err)
	t.Cleanup(s.Close)
	return s
}

type lines struct {
	sync.Mutex
	text strings.Builder
}

func (l *lines) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func TestReplacementsDuringAnOutageAreDeclaredAfterIt(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	s := mount(t, r, host.Config{})
	r.Signal(syscall.SIGKILL)
	for _, next := range []string{"B", "C"} {
		brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		if err := s.Switch(brief, next, frame.New); !errors.Is(err, host.ErrLost) {
			t.Fatalf("a switch with no sidecar: %v", err)
		}
		cancel()
	}
	r.Serve()
	r.Eventually("C is resident", func() bool { return s.Welcome().SessionID == "C" })
	r.Crash()
	r.AwaitState("me", frame.Idle)
	if role := r.Role("me"); role.Session != "C" || role.Generation != 2 {
		t.Errorf("after two restarts: %+v", role)
	}
}

func TestARefusalIsFinalAndLoggedOnce(t *testing.T) {
	t.Parallel()
	r, log := rig.Serving(t), &lines{}
	s := mount(t, r, host.Config{Log: zerolog.New(log)})
	successor, err := host.Dial(r.Context(), host.Options{Place: r.Place, Hello: frame.Hello{
		Mount: frame.Mount{Session: "B"}, Origin: frame.Origin{Reason: frame.Resume},
	}})
	rig.Must(t, err)
	successor.Close()
	r.Crash()
	<-s.Done()
	_, err = s.Send(r.Context(), frame.Envelope{})
	s.Close()
	if logged := log.text.String(); frame.CodeOf(err) != frame.NotResident || strings.Count(logged, "staying inert") != 1 {
		t.Errorf("got %v, and logged %s", err, logged)
	}
}

func TestMailComesOnceAndAgainOnlyAfterAnError(t *testing.T) {
	t.Parallel()
	r, got, verdicts := rig.Serving(t), make(chan string), make(chan error)
	s := mount(t, r, host.Config{OnMail: func(a frame.Assign) error { got <- a.Envelope.Body.Text; return <-verdicts }})
	take := func(want string, verdict error) {
		t.Helper()
		if text := <-got; text != want {
			t.Fatalf("got %q, want %q", text, want)
		}
		if want == "one" {
			r.Crash() // before the receipt, so it is pushed again
		}
		verdicts <- verdict
	}
	send := func(text string) {
		_, err := s.Send(r.Context(), frame.Envelope{Kind: frame.Note, To: frame.To("me"), Body: frame.Body{Text: text}})
		rig.Must(t, err)
	}
	send("one")
	take("one", nil)
	send("two")
	take("two", errors.New("no room"))
	r.Eventually("the trouble shows", func() bool { return strings.Contains(r.Role("me").Attention, "no room") })
	_, err := s.Declare(r.Context(), frame.Activity{State: frame.Busy})
	rig.Must(t, err)
	take("two", nil)
	r.Eventually("nothing is owed", func() bool { return r.Role("me").Unread == 0 })
}

func TestACancelledWaitTakesNoMail(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	s := mount(t, r, host.Config{})
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := host.Call[frame.Waited](brief, s, host.ToolCall{Tool: frame.ToolWait}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	_, err := s.Send(r.Context(), frame.Envelope{Kind: frame.Note, To: frame.To("me"), Body: frame.Body{Text: "hello"}})
	rig.Must(t, err)
	if result, err := host.Call[frame.Waited](r.Context(), s, host.ToolCall{Tool: frame.ToolWait}); err != nil || len(result.Receipts) != 1 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestAClientStartsTheSidecarUnlessItIsKeptDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	options := host.Options{Place: r.Place, Hello: frame.Hello{Kind: frame.KindCLI}}
	if _, err := host.Dial(r.Context(), options); !errors.Is(err, host.ErrUnreachable) {
		t.Errorf("without a binary: %v", err)
	}
	options.Binary = r.Binary
	conn, err := host.Dial(r.Context(), options)
	rig.Must(t, err)
	r.OK("down")
	<-conn.Done()
	if _, err := host.Dial(r.Context(), options); !errors.Is(err, host.ErrDown) {
		t.Errorf("after down: %v", err)
	}
}
