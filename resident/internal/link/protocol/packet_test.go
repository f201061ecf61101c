package protocol

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/nacl/box"

	"github.com/bedsit-dev/bedsit/frame"
)

type keyPair struct{ public, private *[32]byte }

// keysFrom makes the same keys every time.
func keysFrom(fill byte) (k keyPair) {
	k.public, k.private, _ = box.GenerateKey(bytes.NewReader(bytes.Repeat([]byte{fill}, 32)))
	return k
}

var (
	laptopKeys, boxKeys, thirdKeys = keysFrom(1), keysFrom(2), keysFrom(3)

	onLaptop = NewSealer("laptop", laptopKeys.private, "box", boxKeys.public)
	onBox    = NewSealer("box", boxKeys.private, "laptop", laptopKeys.public)

	sample = Packet{
		From: "laptop", To: "box", After: 1, AfterTag: 2, Acked: 1, Cursor: 3, CursorTag: 4, Resend: true, Probe: 5, Echo: 6,
		Records: []Record{{Tag: 7, Body: []byte("a sec")}, {Tag: 8, Kind: "mail", Ref: "id", Body: []byte("ret")}},
	}
)

func seal(t testing.TB, s *Sealer, p Packet) []byte {
	t.Helper()
	sealed, err := s.Seal(p)
	if err != nil {
		t.Fatal(err)
	}
	return sealed
}

// Mail may wait in a mailbox while its recipient is upgraded, so these bytes must always open.
const version1 = "01d10fe3a7afd6488f21332742dbea695db083822f90cabec90cd6087f6a8bb4e6c76386ec1de14df5ab0e5e26192b1ff72a5ce7f0610150743a22e5" +
	"77f85d94ad8e1d7425c22e3af7c1108bf6afd92eec93cb133af47175db3f86970afa90e342428d66ec6a2cbe606866835744d840b5f2cb2de09ea964" +
	"d51a421be3bf723b74d19ba120abe6151d7d03ccfaf16dda996bc4d5a437c011a5806ec9f46420d0b518da8bca5a6fbfc2be4c2e1a0d03f7e2cbd9b8" +
	"ebc6b5c2564811"

func TestVersion1StaysReadable(t *testing.T) {
	sealed, _ := hex.DecodeString(version1)
	if p, err := onBox.Open(sealed); err != nil || !reflect.DeepEqual(p, sample) {
		t.Errorf("got %+v, %v; today's is %x", p, err, seal(t, onLaptop, sample))
	}
}

func TestOnlyThePeersOwnPacketOpens(t *testing.T) {
	sealed := seal(t, onLaptop, sample)
	if p, err := onBox.Open(sealed); err != nil || !reflect.DeepEqual(p, sample) || bytes.Contains(sealed, []byte("a sec")) {
		t.Fatalf("got %+v, %v from %q", p, err, sealed)
	}
	bad := map[string][]byte{
		"sent back":        seal(t, onBox, sample),
		"another's key":    seal(t, NewSealer("laptop", thirdKeys.private, "box", boxKeys.public), sample),
		"another's name":   seal(t, NewSealer("other", laptopKeys.private, "box", boxKeys.public), sample),
		"for another":      seal(t, NewSealer("laptop", laptopKeys.private, "other", boxKeys.public), sample),
		"a negative place": seal(t, onLaptop, Packet{After: -1}),
		"too many records": seal(t, onLaptop, Packet{Records: make([]Record, MaxRecords+1)}),
		"a huge header":    onLaptop.seal([]byte("\x81\xa7records\xdd\xff\xff\xff\xff")),
	}
	for name, packet := range bad {
		if _, err := onBox.Open(packet); err == nil {
			t.Errorf("%s: it opened", name)
		}
	}
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		_, flipped := onBox.Open(changed)
		if _, cut := onBox.Open(sealed[:i]); flipped == nil || cut == nil {
			t.Fatalf("it opened though changed or cut at byte %d", i)
		}
	}
}

func TestUnknownFieldsAreIgnored(t *testing.T) {
	plain, _ := frame.MessagePack.Marshal(map[string]any{
		"from": "laptop", "to": "box", "later": []int{1}, "records": []any{map[string]any{"tag": 1, "later": "x"}},
	})
	if p, err := onBox.Open(onLaptop.seal(plain)); err != nil || len(p.Records) != 1 || p.Records[0].Tag != 1 {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestTheLargestPacketFitsTheHub(t *testing.T) {
	// A packet takes records until they hold MaxPart bytes, so the last can be a whole part more.
	p := Packet{Records: make([]Record, MaxRecords)}
	for i := range p.Records {
		p.Records[i] = Record{Tag: 1 << 62, Kind: strings.Repeat("k", 32), Ref: "r", Body: make([]byte, MaxPart/MaxRecords)}
	}
	p.Records[0].Body = make([]byte, MaxPart)
	rand.Read(p.Records[0].Body)
	if size := len(seal(t, onLaptop, p)); size > 900<<10 {
		t.Errorf("it has %d bytes", size)
	}
}

// FuzzOpen tries bytes as a packet and as what a member has sealed, and gives whatever opens to a link.
func FuzzOpen(f *testing.F) {
	for _, p := range []Packet{sample, {From: "laptop", To: "box", Records: sample.Records, Cursor: 2, CursorTag: 2}} {
		plain, _ := frame.MessagePack.Marshal(p)
		f.Add([]byte(plain))
	}
	f.Add(seal(f, onLaptop, sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = onBox.Open(data)
		p, err := onBox.Open(onLaptop.seal(data))
		if err != nil {
			return
		}
		m := newWorld(t, 0).ends[0]
		for tag := range Tag(3) {
			m.now.written = append(m.now.written, Record{Tag: tag + 1})
			m.link.Last++
		}
		m.receive(p, Mailbox)
		m.receive(p, Direct)
		m.advance(time.Minute)
		if l := m.link; l.Acked < 0 || l.Acked > l.AtHub || l.AtHub > l.Last || l.Cursor != int64(len(m.now.taken)) || len(m.now.taken) > len(p.Records) {
			t.Errorf("%+v led to %+v", p, l)
		}
	})
}
