package resident_test

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

var connectionCount = flag.Int("connections", 3000, "how many connections TestConnections opens")

// wrapped returns a command that runs cmd through another program.
func wrapped(cmd *exec.Cmd, name string, args ...string) *exec.Cmd {
	outer := exec.Command(name, append(args, cmd.Args...)...)
	outer.Dir, outer.Env = cmd.Dir, cmd.Env
	return outer
}

func TestOneProcessCannotTakeAllDescriptors(t *testing.T) {
	t.Parallel()
	const descriptors = 128
	r := rig.New(t)
	r.ServeWith(wrapped(r.Command("serve"), "sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, descriptors), "sh"))
	var hoard []*wire
	var refusal *frame.Error
	for range 2 * descriptors {
		w := dialWire(t, r)
		_, _ = w.Write(prefixed(operatorHello)) // a refusal may close the connection first
		hoard, refusal = append(hoard, w), w.hear().Error
	}
	if refusal == nil {
		t.Fatal("no connection was refused")
	}
	wantText(t, refusal.Message, "limit of", "connections")
	bystanders(r)()

	for _, w := range hoard {
		w.Close()
	}
	r.Eventually("the process is served again", func() bool { return r.Ask(frame.OpStatus, nil, nil) == nil })
}

func TestWithNoDescriptorsLeftOnlyNewcomersWait(t *testing.T) {
	r := serving(t)
	wantServed, victim, newcomer, operator := bystanders(r), r.Resident("victim"), r.Host(), r.Operator()
	wantServed()
	states := func() (states string) {
		var now frame.Overview
		rig.Must(t, operator.Request(r.Context(), frame.OpOverview, nil, &now))
		for _, role := range now.Roles {
			states += fmt.Sprintf("%s is %s; ", role.Role, role.State)
		}
		return states
	}

	restore := limitSidecar(r, unix.RLIMIT_NOFILE, 3)
	mounted, ctx := make(chan error, 1), r.Context()
	go func() {
		mounted <- newcomer.Do(ctx, fake.Command{Do: fake.DoStart, Role: "newcomer", Session: "N"}, nil)
	}()
	r.Eventually("the sidecar finds that it has none", func() bool { return strings.Contains(r.Log(), "cannot accept") })
	wantServed()
	wantEqual(t, "the roster", states(), "bystander is idle; onlooker is idle; victim is idle; ")
	victim.Kill()

	restore()
	rig.Must(t, <-mounted)
	r.AwaitState("victim", frame.Offline)
	wantEqual(t, "the roster", states(), "bystander is idle; newcomer is idle; onlooker is idle; victim is offline; ")
	wantServed()
}

// visit is one way for a connection to come and go: it writes, reads so many frames, and hangs up.
type visit struct {
	frames  []string
	rest    string
	answers int
}

func everyKindOfVisit() []visit {
	const (
		holder = `{"id":1,"op":"hello","args":{"protocol":1,"capabilities":["inject"],"mount":{"role":"visitor","session":"S"}}}`
		ping   = `{"id":9,"op":"status"}`
	)
	return []visit{
		{},
		{rest: "\x00\x00\x01\x00{"},
		{rest: "GET / HTTP/1.1\r\n\r\n", answers: 1},
		{frames: []string{operatorHello}},
		{frames: []string{operatorHello, ping}, answers: 2},
		{frames: []string{`{"id":1,"op":"hello","args":{"protocol":1,"origin":{"agent":{"kind":"sub"}}}}`}, answers: 1},
		{frames: []string{holder, `{"id":2,"op":"call","args":{"tool":"wait"}}`, ping}, answers: 2},
		{frames: []string{holder, `{"id":2,"op":"detach","args":{"reason":"quit"}}`}, answers: 2},
		{frames: []string{holder, `{"id":2,"op":"tools"}`}, rest: "\x00\x00", answers: 1},
		{frames: []string{operatorHello, fmt.Sprintf(`{"id":2,"op":"follow","args":{"pid":%d}}`, os.Getpid())}, answers: 2},
	}
}

func (v visit) pay(socket string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	var bytes []byte
	for _, body := range v.frames {
		bytes = append(bytes, prefixed(body)...)
	}
	if err = conn.SetDeadline(time.Now().Add(rig.Patience)); err == nil {
		_, err = conn.Write(append(bytes, v.rest...))
	}
	for reader, n := frame.NewReader(conn), 0; n < v.answers && err == nil; n++ {
		_, err = reader.Read()
	}
	return err
}

func TestConnectionsLeaveNoGoroutineOrDescriptorBehind(t *testing.T) {
	r := servingCapped(t, 32)
	observer, visits := r.Operator(), everyKindOfVisit()
	// held returns what the sidecar holds once it has only the observer's connection.
	held := func() (goroutines, descriptors int) {
		var status frame.Status
		r.Eventually("the connections are gone", func() bool {
			rig.Must(t, observer.Request(r.Context(), frame.OpStatus, nil, &status))
			return status.Connections == 1
		})
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", r.SidecarPID()))
		rig.Must(t, err)
		return status.Goroutines, len(open)
	}
	connect := func(count int) {
		for n := range count {
			rig.Must(t, visits[n%len(visits)].pay(r.Place.Socket))
		}
	}

	connect(len(visits))
	goroutines, descriptors := held()
	connect(*connectionCount)
	var nowGoroutines, nowDescriptors int
	defer func() {
		t.Logf("after %d connections: %d goroutines (from %d) and %d descriptors (from %d)", *connectionCount, nowGoroutines, goroutines, nowDescriptors, descriptors)
	}()
	r.Eventually("the sidecar holds no more than before", func() bool {
		nowGoroutines, nowDescriptors = held()
		return nowGoroutines <= goroutines && nowDescriptors <= descriptors
	})
}
