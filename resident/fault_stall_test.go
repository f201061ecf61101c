package resident_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

const cliHello = `{"id":1,"op":"hello","args":{"protocol":1,"kind":"cli"}}`

func TestUnfinishedFramesShareABudgetAndAreDropped(t *testing.T) {
	r := serving(t)
	const senders, roomFor = 12, 8
	unfinished := prefixed(strings.Repeat(" ", frame.MaxFrame))[:frame.MaxFrame]
	var wires []*wire
	for range senders + 1 {
		w := dialWire(t, r)
		w.ok(cliHello)
		wires = append(wires, w)
	}
	_, err := wires[senders].Write(unfinished[:2])
	rig.Must(t, err)
	// No frame can be dropped before this moment, so each that is read by then is held at once.
	firstDrop := time.Now().Add(frame.FrameTimeout)
	taken := make(chan bool, senders)
	var writers sync.WaitGroup
	for _, w := range wires[:senders] {
		writers.Go(func() {
			if _, err := w.Write(unfinished); err == nil && time.Now().Before(firstDrop) {
				taken <- true
			}
		})
	}
	r.OK("ls")
	writers.Wait()
	if len(taken) > roomFor {
		t.Errorf("the sidecar held %d frames of 8 MiB at once", len(taken))
	}
	for _, w := range wires {
		w.wantClosed()
	}
	w := dialWire(t, r)
	w.ok(cliHello)
	w.ok(`{"id":2,"op":"ping"` + strings.Repeat(" ", frame.MaxFrame-100) + `}`)
}

func TestARequestEndsWithItsContextInMidWrite(t *testing.T) {
	r := serving(t)
	conn := r.Operator()
	defer r.Freeze(r.SidecarPID())()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := conn.Request(ctx, frame.OpPing, strings.Repeat("x", 4<<20), nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestPatienceOutlastsASlowAnswerAndNotAStoppedSidecar(t *testing.T) {
	r := serving(t)
	options := host.Options{Place: r.Place, Hello: frame.Hello{Kind: frame.KindCLI}, Patience: 3 * time.Second}
	conn, err := host.Dial(r.Context(), options)
	rig.Must(t, err)
	defer conn.Close()
	wait := host.ToolCall{Tool: frame.ToolWait, Args: frame.WaitArgs{Timeout: 4}}
	_, err = host.Call[frame.Waited](r.Context(), conn, wait)
	rig.Must(t, err)

	defer r.Freeze(r.SidecarPID())()
	_, callErr := host.Call[frame.Waited](r.Context(), conn, wait)
	_, dialErr := host.Dial(r.Context(), options)
	if !errors.Is(callErr, host.ErrSilent) || !errors.Is(dialErr, host.ErrSilent) {
		t.Errorf("the call: %v; the hello: %v", callErr, dialErr)
	}
}
