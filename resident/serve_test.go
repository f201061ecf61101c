package resident_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

const stockHello = `{"id":1,"op":"hello","args":{"protocol":1,"kind":"agent","capabilities":["inject"],"mount":{"role":"scribe","session":"S"}}}`

func TestTwentyUpsGiveOneSidecar(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var ups sync.WaitGroup
	for range 20 {
		ups.Go(func() {
			if ran, err := fake.Capture(r.Command("up")); err != nil || ran != (fake.Ran{Stdout: r.Place.Socket + "\n"}) {
				t.Errorf("%+v, %v", ran, err)
			}
		})
	}
	ups.Wait()
	log, err := os.ReadFile(r.Place.Log())
	rig.Must(t, err)
	wantEqual(t, "sidecars that served", strings.Count(string(log), `"serving"`), 1)
}

func TestAwkwardStateFoldersWork(t *testing.T) {
	for name, folder := range map[string]string{"long": strings.Repeat("deep-folder/", 30), "odd": "mes données/é ?#%'\"$x"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			var err error
			r.Place, err = socket.At(filepath.Join(r.Dir, folder))
			rig.Must(t, err)
			wantEqual(t, "up", r.OK("up"), r.Place.Socket+"\n")
			a := r.Resident("lead")
			r.OK("send", "lead", "hello")
			wantText(t, a.Mail().Text, "hello")
			for path, want := range map[string]os.FileMode{r.Place.Home: 0o700, filepath.Dir(r.Place.Socket): 0o700, r.Place.Socket: 0o600} {
				if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want || len(r.Place.Socket) >= 104 {
					t.Errorf("%s: %v, %v", path, info.Mode(), err)
				}
			}
		})
	}
}

func TestOnlyAStaleSocketIsReplaced(t *testing.T) {
	r := serving(t)
	r.Signal(syscall.SIGKILL)
	_, err := os.Stat(r.Place.Socket)
	rig.Must(t, err)
	r.OK("up")

	second := rig.New(t)
	for path, says := range map[string]string{r.Place.Socket: "another program listens", r.Place.Ledger(): "not a socket", "/" + strings.Repeat("x", 110): "103"} {
		serve := second.Command("serve")
		serve.Env = append(serve.Env, socket.EnvSocket+"="+path)
		ran, err := fake.Capture(serve)
		rig.Must(t, err)
		wantText(t, ran.Stderr, says)
	}
	r.OK("ls")
}

func TestUpNamesALedgerThatItCannotUse(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	rig.Must(t, errors.Join(r.Place.MakeHome(), os.WriteFile(r.Place.Ledger(), []byte(strings.Repeat("junk", 1000)), 0o600)))
	for _, command := range []string{"up", "ls"} {
		ran := r.Run(command)
		wantEqual(t, "exit code", ran.Code, 1)
		wantText(t, ran.Stderr, r.Place.Ledger(), "damaged")
	}
}

func TestSIGTERMAnswersWhatItAcceptedThenSaysGoodbye(t *testing.T) {
	r := serving(t)
	w := dialWire(t, r)
	w.ok(stockHello)
	for range 200 {
		w.say(`{"id":2,"op":"send","args":{"kind":"note","to":{"role":{"role":"operator"}},"body":{"text":"x"}}}`)
	}
	dialWire(t, r) // a peer that never speaks must not hold up the stop
	w.hear()
	wantEqual(t, "exit code", r.Signal(syscall.SIGTERM), 0)
	answered := 1
	for m := w.hear(); m.Op != frame.OpBye; m = w.hear() {
		wantEqual(t, "ok", m.OK, true)
		answered++
	}
	if _, err := os.Stat(r.Place.Socket); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the socket is still there: %v", err)
	}
	r.Serve()
	wantEqual(t, "messages stored", len(logged(r, frame.LogQuery{Limit: 1000})), answered)
}

func TestANewerBinaryReplacesAnOlderSidecarAndNeverTheReverse(t *testing.T) {
	r := serving(t)
	a := manual(r, "lead")
	r.OK("send", "lead", "kept")
	first := a.Mail()

	older := r.Binary
	var err error
	r.Binary, err = rig.Build("-ldflags=-s -w -X github.com/bedsit-dev/bedsit/frame.Version=99.0.0")
	rig.Must(t, err)
	r.OK("ls")
	r.Binary = older
	r.OK("up")
	var status frame.Status
	rig.Must(t, r.Ask(frame.OpStatus, nil, &status))
	wantEqual(t, "version", status.Version, "99.0.0")
	wantRefusal(t, r.Ask(frame.OpStop, frame.Stop{ForVersion: frame.Version}, nil), frame.Forbidden, "not newer")
	wantEqual(t, "the message, again", a.Mail().Envelope.ID, first.Envelope.ID)
	wantHolder(t, r, a.Welcome.SessionID, 1)
}

func TestABadFirstFrameCostsOnlyItsConnection(t *testing.T) {
	r := serving(t)
	bystander, late := r.Resident("lead"), dialWire(t, r)
	opened := time.Now()
	_, err := late.Write(prefixed(stockHello)[:20])
	rig.Must(t, err)
	for _, test := range []struct {
		bytes []byte
		code  frame.Code
	}{
		{[]byte("GET / HTTP/1.1\r\n\r\n"), frame.FrameTooLarge},
		{prefixed(""), frame.BadFrame},
		{prefixed(`{"id":1,"op":`), frame.BadFrame},
		{prefixed(`{"x":` + strings.Repeat("[", 50_000)), frame.BadFrame},
		{prefixed("\x81\xa4args\xdd\xff\xff\xff\xff"), frame.BadFrame},
		{prefixed("\x81\xa4args" + strings.Repeat("\x91", 50_000)), frame.BadFrame},
		{prefixed(`{"id":1,"op":"tools"}`), frame.Invalid},
		{prefixed(`{"id":1,"op":"hello","args":{"protocol":1,"mount":"x"}}`), frame.Invalid},
		{prefixed(`{"id":1,"op":"hello","args":{"protocol":1,"mount":{"role":"\u001b[2J","session":"S"}}}`), frame.Invalid},
		{prefixed(`{"id":1,"op":"hello","args":{"protocol":1,"mount":{"role":"a","session":"\u001b[2J"}}}`), frame.Invalid},
		{prefixed(`{"id":1,"op":"hello","args":{"protocol":1,"mount":{"role":"a","session":"../../x"}}}`), frame.Invalid},
		{prefixed(`{"id":1,"op":"hello","args":{"protocol":1,"origin":{"agent":{"kind":"sub","id":"\u001b[2J"}}}}`), frame.Subagent},
	} {
		w := dialWire(t, r)
		_, err := w.Write(test.bytes)
		rig.Must(t, err)
		if m := w.hear(); m.Error == nil || m.Error.Code != test.code || strings.Contains(m.Error.Message, "\x1b") {
			t.Errorf("%q: got %v, want %s", test.bytes[:min(len(test.bytes), 60)], m.Error, test.code)
		}
		w.wantClosed()
	}

	w := dialWire(t, r)
	_, err = w.ask(`{"id":1,"op":"hello","args":{"protocol":2}}`)
	wantRefusal(t, err, frame.ProtocolVersion)
	wantEqual(t, "the last frame", w.hear().Op, frame.OpBye)

	late.wantClosed()
	if waited := time.Since(opened); waited < frame.HelloTimeout-time.Second {
		t.Errorf("a slow hello was dropped after %v", waited)
	}
	r.Resident("other").Send(frame.Note, "lead", "still here")
	wantText(t, bystander.Mail().Text, "still here")
}

func TestAMistakeAfterTheHelloKeepsTheConnection(t *testing.T) {
	w := dialWire(t, serving(t))
	w.ok(stockHello)
	for body, code := range map[string]frame.Code{
		stockHello: frame.Invalid, `{"id":0,"op":"dance"}`: frame.UnknownOp, `{"id":3,"op":"send","args":7}`: frame.Invalid,
		`{"id":4,"op":"send"}`: frame.Invalid, `{"id":5,"op":"call","args":{"tool":"dance"}}`: frame.Invalid,
	} {
		_, err := w.ask(body)
		wantRefusal(t, err, code)
	}
	w.say(`{"op":"dance"}`) // a notification is never answered
	wantText(t, w.ok(`{"id":6,"op":"session_register","args":{"session_id":"S","later":[1]},"later":1}`), `"registered":"S"`)
}

func TestAnotherUserIsRefused(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can be two users")
	}
	// Root gets past the socket's mode, so what refuses it is the check of the peer.
	const nobody = 65534
	dir, err := os.MkdirTemp("", "other")
	rig.Must(t, err)
	defer os.RemoveAll(dir)
	r := rig.New(t)
	r.Place, err = socket.At(dir)
	binary := filepath.Join(dir, "bedsit")
	rig.Must(t, errors.Join(err, os.Chown(dir, nobody, nobody), exec.Command("cp", r.Binary, binary).Run()))
	serve := r.Command("serve")
	serve.Path, serve.Dir, serve.SysProcAttr = binary, dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	rig.Must(t, serve.Start())
	defer func() { _, _ = serve.Process.Kill(), serve.Wait() }()
	r.Eventually("it listens", func() bool {
		conn, err := net.Dial("unix", r.Place.Socket)
		return err == nil && conn.Close() == nil
	})
	w := dialWire(t, r)
	wantRefusal(t, w.hear().Error, frame.Unauthorized, "not uid 0")
	w.wantClosed()
	wantText(t, r.Run("ls").Stderr, "served by another user")
}

func TestASidecarWhoseFolderWasDeletedSparesItsSuccessor(t *testing.T) {
	r := serving(t)
	rig.Must(t, os.RemoveAll(r.Place.Home))
	r.OK("up")
	r.Resident("lead")
	r.Signal(syscall.SIGTERM)
	wantEqual(t, "state", r.Role("lead").State, frame.Idle)
	wantEqual(t, "problems", r.Run("log").Code, 0)
}
