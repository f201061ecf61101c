package resident_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

const operatorHello = `{"id":1,"op":"hello","args":{"protocol":1,"kind":"cli"}}`

// plainBinary has no race detector, whose own memory would swamp any cap.
var plainBinary = sync.OnceValues(func() (string, error) { return rig.Build() })

// servingCapped starts a parallel test with a sidecar that dies if it takes so many more MiB.
func servingCapped(t *testing.T, mebibytes uint64) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	var err error
	r.Binary, err = plainBinary()
	rig.Must(t, err)
	r.Env = append(r.Env, "GOMAXPROCS=2") // the runtime's share grows with the processors
	r.Serve()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.SidecarPID()))
	rig.Must(t, err)
	_, data, _ := strings.Cut(string(status), "VmData:")
	kibibytes, err := strconv.ParseUint(strings.Fields(data)[0], 10, 64)
	rig.Must(t, err)
	limitSidecar(r, unix.RLIMIT_DATA, kibibytes<<10+mebibytes<<20)
	return r
}

// bystanders mounts two agents, and returns a check that mail passes between them.
func bystanders(r *rig.Rig) (wantServed func()) {
	from, to := r.Resident("bystander"), r.Resident("onlooker")
	return func() {
		r.T.Helper()
		if sent, got := from.Send(frame.Note, "onlooker", "still here"), to.Mail(); sent.MsgID != got.Envelope.ID {
			r.T.Fatalf("%s was sent, and %s arrived", sent.MsgID, got.Envelope.ID)
		}
	}
}

func noteTo(role, text string) frame.Envelope {
	return frame.Envelope{Kind: frame.Note, To: frame.To(role), Body: frame.Body{Text: text}}
}

func TestAStalledReaderDelaysOnlyItself(t *testing.T) {
	const memory, notes, size = 40, 256, 256 << 10 // more mail than memory
	r := servingCapped(t, memory)
	wantServed, stalled := bystanders(r), dialWire(t, r)
	stalled.ok(`{"id":1,"op":"hello","args":{"protocol":1,"capabilities":["inject"],"mount":{"role":"stalled","session":"S"},"origin":{"seat":"1"}}}`)
	hello := frame.Hello{Mount: frame.Mount{Role: "sender", Session: "T"}, Origin: frame.Origin{Seat: "2"}}
	sender, err := host.Dial(r.Context(), host.Options{Place: r.Place, Hello: hello})
	rig.Must(t, err)
	defer sender.Close()
	var ids []string
	for range notes {
		var sent frame.Sent
		rig.Must(t, sender.Request(r.Context(), frame.OpSend, noteTo("stalled", strings.Repeat("x", size)), &sent))
		ids = append(ids, sent.MsgID)
	}
	wantServed()

	for _, id := range ids {
		var assign frame.Assign
		rig.Must(t, stalled.SetDeadline(time.Now().Add(rig.Patience)))
		rig.Must(t, frame.JSON.Unmarshal(stalled.hear().Args, &assign))
		wantEqual(t, "the next message", assign.Envelope.ID, id)
		wantEqual(t, "its size", len(assign.Envelope.Body.Text), size)
	}
}

func TestAClientThatAsksWithoutReadingIsHeldUp(t *testing.T) {
	r := servingCapped(t, 32)
	wantServed, asker := bystanders(r), dialWire(t, r)
	asker.ok(operatorHello)
	request := prefixed(`{"id":2,"op":"tools"}`)
	const requests = 50_000 // their answers would be over 200 MiB
	flood, written := bytes.Repeat(request, requests), 0
	for progress := -1; progress != 0; written += progress {
		rig.Must(t, asker.SetWriteDeadline(time.Now().Add(300*time.Millisecond)))
		var err error
		if progress, err = asker.Write(flood[written:]); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("the flood was not held up: %v", err)
		}
	}
	wantServed()
	for range written / len(request) {
		wantEqual(t, "the answer's error", asker.hear().Error, nil)
	}
}

func TestAFloodOfMailStopsAtTheInboxLimit(t *testing.T) {
	r := servingCapped(t, 32)
	wantServed, flooder := bystanders(r), r.Operator()
	r.Resident("target").Kill()
	const senders, each = 200, 55
	refusals := make(chan error, senders*each)
	var flood sync.WaitGroup
	defer flood.Wait()
	for ctx, n := r.Context(), 0; n < senders; n++ {
		flood.Go(func() {
			for range each {
				if err := flooder.Request(ctx, frame.OpSend, noteTo("target", "flood"), nil); err != nil {
					refusals <- err
				}
			}
		})
	}
	wantServed()
	flood.Wait()
	wantEqual(t, "unread", r.Role("target").Unread, frame.MaxUnread)
	wantEqual(t, "refusals", len(refusals), senders*each-frame.MaxUnread)
	for range len(refusals) {
		wantRefusal(t, <-refusals, frame.InboxFull, strconv.Itoa(frame.MaxUnread))
	}
	wantServed()
}

func TestAnnouncingALargeFrameCostsNoMemory(t *testing.T) {
	r := servingCapped(t, 32)
	wantServed := bystanders(r)
	announcement := prefixed(strings.Repeat(" ", frame.MaxFrame))[:5000]
	for range 100 {
		w := dialWire(t, r)
		w.ok(operatorHello)
		_, err := w.Write(announcement)
		rig.Must(t, err)
	}
	wantServed()
}

func TestFramesPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	r := servingCapped(t, 64)
	wantServed := bystanders(r)
	const packedArgs, jsonArgs, room = "\x81\xa4args", `{"args":`, frame.MaxFrame - 16
	nesting, values := strconv.Itoa(frame.MaxNesting), strconv.Itoa(frame.MaxElements)
	for _, test := range []struct {
		name, mention string
		bytes         []byte
		code          frame.Code
	}{
		{"a byte too long, with no body sent", "8 MiB", []byte{0, 0x80, 0, 1}, frame.FrameTooLarge},
		{"4 GiB long", "8 MiB", []byte{0xff, 0xff, 0xff, 0xff}, frame.FrameTooLarge},
		{"JSON a level too deep", nesting, prefixed(jsonArgs + strings.Repeat("[", frame.MaxNesting) + strings.Repeat("]", frame.MaxNesting) + "}"), frame.BadFrame},
		{"JSON nested to the end", nesting, prefixed(jsonArgs + strings.Repeat("[", room)), frame.BadFrame},
		{"JSON of tiny values", values, prefixed(jsonArgs + "[" + strings.Repeat("0,", room/2) + "0]}"), frame.BadFrame},
		{"MessagePack a level too deep", nesting, prefixed(packedArgs + strings.Repeat("\x91", frame.MaxNesting) + "\x00"), frame.BadFrame},
		{"MessagePack nested to the end", nesting, prefixed(packedArgs + strings.Repeat("\x91", room)), frame.BadFrame},
		{"MessagePack of tiny values", values, prefixed(packedArgs + "\xdd\x00\x70\x00\x00" + strings.Repeat("\x80", 0x700000)), frame.BadFrame},
		{"an array of 2^32 values", "longer", prefixed(packedArgs + "\xdd\xff\xff\xff\xff"), frame.BadFrame},
		{"a map of 2^32 pairs", "longer", prefixed(packedArgs + "\xdf\xff\xff\xff\xff"), frame.BadFrame},
		{"a string of 4 GiB", "longer", prefixed(packedArgs + "\xdb\xff\xff\xff\xff"), frame.BadFrame},
		{"binary of 4 GiB", "longer", prefixed(packedArgs + "\xc6\xff\xff\xff\xff"), frame.BadFrame},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := dialWire(t, r)
			_, err := w.Write(test.bytes)
			rig.Must(t, err)
			wantRefusal(t, cmp.Or(w.hear().Error, &frame.Error{}), test.code, test.mention)
			w.wantClosed()
		})
	}
	wantServed()
}

func TestRequestsAreServedUpToEachLimitAndRefusedPastItUnderAMemoryCap(t *testing.T) {
	r := servingCapped(t, 96)
	wantServed, w := bystanders(r), dialWire(t, r)
	r.Resident("away").Kill()
	w.ok(`{"id":1,"op":"hello","args":{"protocol":1,"mount":{"role":"asker","session":"S"}}}`)
	send := func(fields string) string {
		return `{"id":2,"op":"send","args":{"kind":"note","to":{"role":{"role":"away"}},` + fields + `}}`
	}
	text := func(size int) string { return strconv.Quote(strings.Repeat("x", size)) }
	var task frame.Sent
	rig.Must(t, frame.JSON.Unmarshal([]byte(w.ok(`{"id":2,"op":"send","args":{"kind":"task","to":{"role":{"role":"asker"}},"body":{"text":"t"}}}`)), &task))
	for _, test := range []struct {
		limit   int
		request func(size int) string
	}{
		{frame.MaxText, func(size int) string { return send(`"body":{"text":` + text(size) + `}`) }},
		{frame.MaxOpID, func(size int) string { return send(`"body":{"text":"t"},"op_id":` + text(size)) }},
		{frame.MaxImage, func(size int) string {
			return send(`"body":{"image":{"mime":"image/png","data_base64":"` + base64.StdEncoding.EncodeToString(pngOf(t, size)) + `"}}`)
		}},
		{frame.MaxDetails, func(size int) string {
			return `{"id":2,"op":"report","args":{"kind":"complete","data":{"task_id":"` + task.TaskID + `","outcome":"done","details":` + text(size) + `}}}`
		}},
	} {
		for _, size := range []int{test.limit + 1, frame.MaxFrame * 7 / 10} {
			_, err := w.ask(test.request(size))
			wantRefusal(t, err, frame.Invalid, "limit of "+strconv.Itoa(test.limit))
		}
		w.ok(test.request(test.limit))
	}

	wait := `{"id":3,"op":"call","args":{"tool":"wait","args":{"from":"away"}}}`
	for range 64 {
		w.say(wait)
	}
	_, err := w.ask(wait)
	wantRefusal(t, err, frame.Invalid, "limit of 64 calls")
	wantServed()
}
