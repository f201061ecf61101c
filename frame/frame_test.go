package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/bedsit-dev/bedsit/frame/safetext"
)

func eachCodec(t *testing.T, test func(*testing.T, Codec)) {
	for _, c := range []Codec{JSON, MessagePack} {
		t.Run(c.String(), func(t *testing.T) { test(t, c) })
	}
}

func framed(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func readBody(body []byte) (Message, error) { return NewReader(bytes.NewReader(framed(body))).Read() }

func TestMessagesSurviveAnySplitOfTheStream(t *testing.T) {
	hello := Hello{
		Protocol: 1, Capabilities: []Capability{CanInject}, Mount: Mount{Role: "réviseur", Session: "S", PID: 5150},
		Origin: Origin{Reason: Fork, Agent: &Agent{"sub", "a", "p"}, Permissions: Permissions{Modes: Modes{RuntimeAuto, Plan}, AtMost: &Modes{Runtime: FullAccess}}},
	}
	eachCodec(t, func(t *testing.T, c Codec) {
		for _, size := range []int{0, readBuffer - 60, readBuffer, 9 * readBuffer, MaxText} {
			envelope := Envelope{Kind: Note, To: To("b"), Body: Body{Text: strings.Repeat("x", size) + "\"\\\x00é"}}
			stream, err := c.Append(nil, Request{ID: 1, Op: OpHello, Args: hello})
			stream, err2 := c.Append(stream, Reply{ReplyTo: 1 << 40, OK: true, Data: envelope})
			if err != nil || err2 != nil {
				t.Fatal(err, err2)
			}
			for _, source := range []io.Reader{bytes.NewReader(stream), iotest.OneByteReader(bytes.NewReader(stream))} {
				r := NewReader(source)
				first, err := r.Read()
				second, err2 := r.Read()
				var gotHello Hello
				var gotEnvelope Envelope
				if err := errors.Join(err, err2, c.Unmarshal(first.Args, &gotHello), c.Unmarshal(second.Data, &gotEnvelope)); err != nil {
					t.Fatal(err)
				}
				if r.Codec() != c || *first.ID != 1 || *second.ReplyTo != 1<<40 || !reflect.DeepEqual(gotHello, hello) || gotEnvelope != envelope {
					t.Fatalf("a text of %d bytes came back changed, or the hello did: %+v", size, gotHello)
				}
				if _, err := r.Read(); !errors.Is(err, io.EOF) {
					t.Fatalf("after the last frame: %v", err)
				}
			}
		}
	})
}

func TestBothCodecsUseTheSameKeys(t *testing.T) {
	for _, v := range []any{
		Hello{Origin: Origin{Permissions: Permissions{Modes: Broadest()}}},
		Greeting{Args: Welcome{HostCapabilities: []string{"a"}, DeliveredTasks: []string{"b"}}},
		Overview{Roles: []RoleInfo{{Modes: Narrowest()}}}, Status{}, Activity{Prompt: new("")}, Allow{Allowance: Allowance{From: "a"}},
	} {
		var viaJSON, viaPack any
		text, _ := JSON.Marshal(v)
		packed, _ := MessagePack.Marshal(v)
		if err := errors.Join(JSON.Unmarshal(text, &viaJSON), MessagePack.Unmarshal(packed, &viaPack)); err != nil {
			t.Fatal(err)
		}
		a, _ := JSON.Marshal(viaJSON)
		if b, _ := JSON.Marshal(viaPack); !bytes.Equal(a, b) {
			t.Errorf("%T:\n json    %s\n msgpack %s", v, a, b)
		}
	}
}

// inArgs wraps a MessagePack value as {"args": value}.
func inArgs(value ...byte) []byte { return append([]byte("\x81\xa4args"), value...) }

func badBodies() map[string][]byte {
	return map[string][]byte{
		"empty":                {},
		"not an object":        []byte(`[1]`),
		"null":                 []byte(`null`),
		"cut JSON":             []byte(`{"op":"hel`),
		"JSON and more":        []byte(`{} {}`),
		"id as a string":       []byte(`{"id":"1"}`),
		"deep JSON":            []byte(`{"args":` + strings.Repeat("[", MaxNesting) + strings.Repeat("]", MaxNesting) + `}`),
		"endless JSON nesting": []byte(`{"x":` + strings.Repeat("[", MaxFrame-8)),
		"too many JSON values": []byte(`{"x":[` + strings.Repeat("0,", MaxElements) + `0]}`),
		"a packed array":       {0x91, 1},
		"array of 2^32-1":      inArgs(0xdd, 0xff, 0xff, 0xff, 0xff),
		"map of 2^32-1":        inArgs(0xdf, 0xff, 0xff, 0xff, 0xff),
		"string of 4 GiB":      inArgs(0xdb, 0xff, 0xff, 0xff, 0xff),
		"bytes of 4 GiB":       inArgs(0xc6, 0xff, 0xff, 0xff, 0xff),
		"cut length":           inArgs(0xdb, 0),
		"extension type":       inArgs(0xd4, 1, 1),
		"reserved type":        inArgs(0xc1),
		"packed and more":      inArgs(1, 1),
		"deep packed":          inArgs(append(bytes.Repeat([]byte{0x91}, MaxNesting), 1)...),
		"endless packed":       inArgs(bytes.Repeat([]byte{0x91}, MaxFrame-8)...),
		"too many packed":      inArgs(append([]byte{0xdd, 0, 0x10, 0, 0}, make([]byte, 1<<20)...)...),
	}
}

func TestBadBodiesAreRefused(t *testing.T) {
	for name, body := range badBodies() {
		if _, err := readBody(body); CodeOf(err) != BadFrame {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNestingUpToTheLimitIsAccepted(t *testing.T) {
	for _, body := range [][]byte{
		[]byte(`{"args":` + strings.Repeat("[", MaxNesting-1) + `"\\\"[[[{"` + strings.Repeat("]", MaxNesting-1) + `}`),
		inArgs(append(bytes.Repeat([]byte{0x91}, MaxNesting-1), 1)...),
	} {
		if _, err := readBody(body); err != nil {
			t.Errorf("%q: %v", body, err)
		}
	}
}

func TestTheFrameLimitHoldsBothWays(t *testing.T) {
	if _, err := NewReader(bytes.NewReader([]byte{0, 0x80, 0, 1})).Read(); CodeOf(err) != FrameTooLarge {
		t.Errorf("one byte over: %v", err)
	}
	if _, err := readBody([]byte(`{"op":"` + strings.Repeat("x", MaxFrame-9) + `"}`)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	eachCodec(t, func(t *testing.T, c Codec) {
		if out, err := c.Append([]byte("kept"), Request{Args: strings.Repeat("x", MaxFrame)}); CodeOf(err) != FrameTooLarge || string(out) != "kept" {
			t.Errorf("got %d bytes and %v", len(out), err)
		}
		if _, err := c.Append(nil, Request{Args: make([]int, MaxElements)}); CodeOf(err) != BadFrame {
			t.Errorf("too many values: %v", err)
		}
	})
}

func TestMemoryFollowsTheBytesThatArrived(t *testing.T) {
	stream := append([]byte{0, 0x80, 0, 0}, make([]byte, 5000)...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := NewReader(bytes.NewReader(stream)).Read()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || used > 100_000 {
		t.Errorf("5,000 bytes of an announced 8 MiB took %d bytes: %v", used, err)
	}
}

func TestOnlyAnAgentObjectDeclaresASubagent(t *testing.T) {
	type oddID struct {
		Kind string `json:"kind"`
		ID   int    `json:"id"`
	}
	eachCodec(t, func(t *testing.T, c Codec) {
		for _, test := range []struct {
			agent any
			sub   bool
		}{
			{Agent{Kind: "sub"}, true}, {oddID{"sub", 7}, true}, {Agent{Kind: "main"}, false},
			{"sub", false}, {nil, false}, {[]string{"sub", "a", "b"}, false}, {3, false}, {struct{}{}, false},
		} {
			raw, _ := c.Marshal(struct {
				Agent any    `json:"agent"`
				Seat  string `json:"seat"`
			}{test.agent, "after"})
			var origin Origin
			if err := c.Unmarshal(raw, &origin); err != nil || origin.Agent.IsSub() != test.sub || origin.Seat != "after" {
				t.Errorf("%v: %+v, %v", test.agent, origin, err)
			}
		}
	})
}

func TestUnknownFieldsAreRefusedOnlyWhenStrict(t *testing.T) {
	eachCodec(t, func(t *testing.T, c Codec) {
		raw, _ := c.Marshal(struct {
			To   []string `json:"to"`
			Typo int      `json:"typo"`
		}{[]string{"a", " b,a"}, 1})
		var args SendArgs
		if err := c.UnmarshalStrict(raw, &args); err == nil || !strings.Contains(err.Error(), "typo") {
			t.Errorf("strict: %v", err)
		}
		if err := c.Unmarshal(raw, &args); err != nil || !reflect.DeepEqual(args.To.List(), []string{"a", "b"}) {
			t.Errorf("lenient: %q, %v", args.To, err)
		}
	})
}

func TestALoneSurrogateDecodes(t *testing.T) {
	var data ReportData
	if err := JSON.Unmarshal(Raw(`{"head":"cut \ud83d"}`), &data); err != nil || data.Head != "cut \ufffd" {
		t.Errorf("%q, %v", data.Head, err)
	}
}

func TestTextCannotControlATerminal(t *testing.T) {
	for in, want := range map[string]string{
		"plain\ttext\né": "plain\ttext\né", "a\r\nb\rc": "a\nb\\rc", "\x1b[2J\x07": `\x1b[2J\a`,
		"\u009b\u202e\u2028\x7f": `\u009b\u202e\u2028\x7f`, "\x9b": "\ufffd",
	} {
		if got := safetext.Printable(in); got != want {
			t.Errorf("safetext.Printable(%q) = %q, want %q", in, got, want)
		}
	}
	if got := safetext.Excerpt(" two\n lines é", 12); got != "two lines…" {
		t.Errorf("Excerpt = %q", got)
	}
}

func TestModesOnlyNarrow(t *testing.T) {
	for _, test := range []struct {
		modes, ceiling, within Modes
		code                   Code
	}{
		{Modes{}, Modes{}, Broadest(), ""},
		{Modes{}, Modes{Runtime: RuntimeAuto}, Modes{RuntimeAuto, InteractionDefault}, RuntimeEscalationDenied},
		{Modes{RuntimeAuto, Plan}, Modes{Runtime: AutoAcceptEdits}, Modes{AutoAcceptEdits, Plan}, RuntimeEscalationDenied},
		{Modes{ApprovalRequired, InteractionDefault}, Modes{FullAccess, Plan}, Narrowest(), InteractionEscalationDenied},
		{Narrowest(), Broadest(), Narrowest(), ""},
	} {
		if within, code := test.modes.Within(test.ceiling), test.modes.Escalation(test.ceiling); within != test.within || code != test.code {
			t.Errorf("%v under %v: %v, %q", test.modes, test.ceiling, within, code)
		}
	}
}

func addSeeds(f *testing.F, wrap func([]byte) []byte) {
	for _, body := range badBodies() {
		f.Add(wrap(body[:min(len(body), 100)]))
	}
	for _, c := range []Codec{JSON, MessagePack} {
		for _, args := range []any{
			Hello{Origin: Origin{Agent: &Agent{Kind: "sub"}}}, Envelope{Causality: &Causality{Hop: 300}}, Call{Env: []string{"a"}}, WaitArgs{Timeout: 0.5},
		} {
			body, _ := c.Marshal(Request{ID: 1, Op: OpHello, Args: args})
			f.Add(wrap(body))
		}
	}
}

// FuzzReader: whatever arrives is a message or a refusal, and no message's arguments crash a decoder.
func FuzzReader(f *testing.F) {
	addSeeds(f, framed)
	f.Fuzz(func(t *testing.T, stream []byte) {
		for r := NewReader(bytes.NewReader(stream)); ; {
			m, err := r.Read()
			if err != nil {
				if CodeOf(err) == "" && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
					t.Fatalf("an error without a code: %v", err)
				}
				return
			}
			for _, args := range []any{new(Hello), new(Envelope), new(Call), new(Activity), new(Report), new(SendArgs), new(WaitArgs), new(LogQuery)} {
				_ = r.Codec().Unmarshal(m.Args, args)
			}
		}
	})
}

// FuzzScan: the library ends a value that the scan accepts exactly where the scan does.
func FuzzScan(f *testing.F) {
	addSeeds(f, bytes.Clone)
	f.Fuzz(func(t *testing.T, body []byte) {
		if scanMessagePack(body) != nil {
			return
		}
		rest := bytes.NewReader(body)
		if err := msgpack.NewDecoder(rest).Skip(); err != nil || rest.Len() > 0 {
			t.Fatalf("%d bytes left, %v", rest.Len(), err)
		}
	})
}
