package protocol

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	seeds = flag.Int("link.seeds", 300, "how many random histories to try")
	seed  = flag.Uint64("link.seed", 0, "the first of them")
)

// disk is what a machine's ledger holds.
type disk struct {
	State
	written []Record // all that it ever wrote; those up to Acked count as deleted
	taken   []Record
}

func (d disk) clone() disk { return disk{d.State, slices.Clone(d.written), slices.Clone(d.taken)} }

// machine is a link with its ledger and its side of the hub.
type machine struct {
	*world
	link Link
	// now is the ledger with its lazy writes, and synced is what a crash would leave of it.
	now, synced disk
	peer        *machine
	online      bool
	// publishing is its packet that the hub has yet to answer.
	publishing *Packet
	// mailbox and direct hold the packets for it.
	mailbox, direct []Packet
	sent            [2]int
}

type world struct {
	t     *testing.T
	rand  *rand.Rand
	clock time.Time
	store string
	ends  [2]*machine
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, rand: rand.New(rand.NewPCG(seed, 0)), clock: time.Unix(1e9, 0), store: "first"}
	a, b := &machine{world: w}, &machine{world: w}
	a.peer, b.peer, w.ends = b, a, [2]*machine{a, b}
	a.connect()
	b.connect()
	return w
}

func (m *machine) Tag(number int64) Tag {
	if number <= m.now.Acked {
		m.t.Fatalf("read record %d, which was deleted", number)
	}
	return m.now.written[number-1].Tag
}

func (m *machine) After(number int64) []Record {
	if number < m.link.Acked {
		m.t.Fatalf("read the records after %d, which were deleted", number)
	}
	rest := m.now.written[number:]
	return slices.Clone(rest[:min(len(rest), 1+m.rand.IntN(4))])
}

// commit ends a batch as the sidecar does: it stores, and then sends.
func (m *machine) commit() {
	for n := 0; ; n++ {
		p, route, ok := m.link.Next(m.clock, m)
		if !ok {
			break
		}
		m.sent[route]++
		switch {
		case n > maxDirect+2 || route == Mailbox && m.publishing != nil:
			m.t.Fatalf("too many packets at once: %+v", m.link)
		case route == Mailbox:
			m.publishing = &p
		case m.peer.online:
			m.peer.direct = append(m.peer.direct, p)
		}
	}
	if reached(m.link.Due(), m.clock) {
		m.t.Fatalf("the link would wake again at once: %+v", m.link)
	}
	m.now.State = m.link.State
	if m.now.Last != m.synced.Last || m.now.Cursor != m.synced.Cursor || m.now.Forked {
		m.synced = m.now // its slices only grow
	}
}

func (m *machine) write() {
	m.now.written = append(m.now.written, Record{Tag: Tag(m.rand.Int64()), Kind: "test"})
	m.link.Wrote(m.clock, m.rand.IntN(4) == 0)
	m.commit()
}

func (m *machine) receive(p Packet, route Route) {
	m.now.taken = append(m.now.taken, m.link.Receive(m.clock, p, route, m)...)
	m.commit()
}

func (m *machine) connect() {
	m.online, m.publishing = true, nil
	m.link.Connect(m.clock, m.store)
	m.commit()
}

func (m *machine) disconnect() {
	m.online, m.publishing, m.direct = false, nil, nil
	m.link.Disconnect()
}

func (m *machine) restart(from disk) {
	m.disconnect()
	m.now, m.synced, m.link = from.clone(), from.clone(), Link{State: from.State}
}

// answer ends a publish. The hub may store a packet and yet not say so, or the other way round.
func (m *machine) answer(stores, says bool) {
	if m.publishing == nil {
		return
	}
	if stores {
		m.peer.mailbox = append(m.peer.mailbox, *m.publishing)
	}
	m.publishing = nil
	m.link.Published(m.clock, says)
	m.commit()
}

// fetch delivers one packet: the oldest, unless the network is at fault.
func (m *machine) fetch(route Route, faulty bool) bool {
	queue := &m.mailbox
	if route == Direct {
		queue = &m.direct
	}
	if len(*queue) == 0 || !m.online {
		return false
	}
	at, lost, repeated := 0, false, false
	if faulty {
		at, lost, repeated = m.rand.IntN(len(*queue)), m.rand.IntN(3) == 0, m.rand.IntN(3) == 0
	}
	p := (*queue)[at]
	if !repeated {
		*queue = slices.Delete(*queue, at, at+1)
	}
	if !lost {
		m.receive(p, route)
	}
	return true
}

func (w *world) advance(d time.Duration) {
	w.clock = w.clock.Add(d)
	for _, m := range w.ends {
		if reached(m.link.Due(), w.clock) {
			m.commit()
		}
	}
}

// carry delivers everything, faultlessly and in no time.
func (w *world) carry() {
	for busy := true; busy; {
		busy = false
		for _, m := range w.ends {
			busy = m.publishing != nil || busy
			m.answer(true, true)
			busy = m.fetch(Direct, false) || m.fetch(Mailbox, false) || busy
		}
	}
}

// settle runs without faults until no timer is left.
func (w *world) settle() {
	for range 100 {
		w.carry()
		due := earliest(w.ends[0].link.Due(), w.ends[1].link.Due())
		if due.IsZero() {
			return
		}
		w.advance(due.Sub(w.clock))
	}
}

// misbehave takes one random step. rewind is an earlier state of the mailboxes.
func (w *world) misbehave(rewind *[2][]Packet) {
	m, n := w.ends[w.rand.IntN(2)], w.rand.IntN(100)
	switch {
	case n < 20:
		m.write()
	case n < 40:
		m.answer(w.rand.IntN(6) > 0, w.rand.IntN(6) > 0)
	case n < 75:
		m.fetch(Route(w.rand.IntN(2)), w.rand.IntN(3) == 0)
	case n < 87:
		w.advance(time.Duration(w.rand.Int64N(int64(time.Millisecond) << w.rand.IntN(14))))
	case n < 94 && !m.online:
		m.connect()
	case n == 94:
		m.disconnect()
	case n == 95:
		m.restart(m.synced)
	case n == 96:
		*rewind = [2][]Packet{slices.Clone(w.ends[0].mailbox), slices.Clone(w.ends[1].mailbox)}
	case n == 97 || n == 98:
		for i, end := range w.ends {
			end.disconnect()
			end.mailbox = slices.Clone(rewind[i])
			if n == 98 {
				w.store, end.mailbox = fmt.Sprint(w.rand.Int()), nil
			}
		}
	}
}

func sameTag(a, b Record) bool { return a.Tag == b.Tag }

func isPrefix(start, all []Record) bool {
	return len(start) <= len(all) && slices.EqualFunc(start, all[:len(start)], sameTag)
}

func (w *world) requireAllDelivered() {
	w.t.Helper()
	for _, m := range w.ends {
		if !slices.EqualFunc(m.peer.now.taken, m.now.written, sameTag) || m.link.Acked != m.link.Last || !m.link.Due().IsZero() {
			w.t.Fatalf("%d written and %d taken, and the link is %+v", len(m.now.written), len(m.peer.now.taken), m.link)
		}
	}
}

func eachSeed(t *testing.T, test func(w *world)) {
	t.Parallel()
	for n := range uint64(*seeds) {
		func() {
			defer func() {
				if t.Failed() {
					t.Logf("to repeat: -link.seed %d -link.seeds 1", *seed+n)
				}
			}()
			test(newWorld(t, *seed+n))
		}()
	}
}

func TestEveryRecordArrivesOnceAndInOrder(t *testing.T) {
	eachSeed(t, func(w *world) {
		var rewind [2][]Packet
		for range 100 + w.rand.IntN(500) {
			w.misbehave(&rewind)
			for _, m := range w.ends {
				if m.link.Forked || !isPrefix(m.peer.now.taken, m.now.written) || m.link.Acked > m.peer.synced.Cursor {
					t.Fatalf("%d written and %d taken, and the link is %+v", len(m.now.written), len(m.peer.now.taken), m.link)
				}
			}
		}
		for _, m := range w.ends {
			if !m.online {
				m.connect()
			}
		}
		w.settle()
		w.requireAllDelivered()
	})
}

func TestARestoredLedgerIsFoundOutOrHasLostNothing(t *testing.T) {
	eachSeed(t, func(w *world) {
		var rewind [2][]Packet
		run := func() {
			for range w.rand.IntN(150) {
				w.misbehave(&rewind)
			}
		}
		restored, other := w.ends[0], w.ends[1]
		run()
		backup := restored.synced.clone()
		run()
		before := restored.now.written
		restored.restart(backup)
		run()
		for _, m := range w.ends {
			m.connect()
		}
		w.settle()
		restored.write()
		other.write()
		w.settle()
		switch {
		case other.link.Forked:
			t.Fatal("the machine that was not restored has stopped")
		case !isPrefix(other.now.taken, before) && !isPrefix(other.now.taken, restored.now.written):
			t.Fatal("the peer has taken records of both histories")
		case !restored.link.Forked:
			w.requireAllDelivered()
		}
	})
}

func TestMailOutlastsAWipeThoughTheEndsNeverMeet(t *testing.T) {
	w := newWorld(t, 0)
	a, b := w.ends[0], w.ends[1]
	b.disconnect()
	for range 10 {
		a.write()
	}
	w.carry()
	a.disconnect()
	w.store, b.mailbox = "second", nil
	for _, m := range []*machine{a, b, a} {
		m.connect()
		w.advance(answerDelay)
		w.carry()
		w.advance(answerDelay)
		w.carry()
		m.disconnect()
	}
	if len(b.now.taken) != 10 || a.link.Acked != 10 {
		t.Errorf("%d of 10 arrived, and %d are acknowledged", len(b.now.taken), a.link.Acked)
	}
}

func TestAPeerThatIsAwayCostsFewPackets(t *testing.T) {
	w := newWorld(t, 0)
	a, b := w.ends[0], w.ends[1]
	w.settle()
	b.disconnect()
	a.write()
	for end := w.clock.Add(24 * time.Hour); w.clock.Before(end); w.carry() {
		w.advance(a.link.Due().Sub(w.clock))
	}
	a.restart(a.now)
	a.connect()
	w.carry()
	withRecords := slices.DeleteFunc(slices.Clone(b.mailbox), func(p Packet) bool { return len(p.Records) == 0 })
	if len(withRecords) != 1 || len(b.mailbox) > 160 {
		t.Errorf("a day left %d packets in the mailbox, %d of them with the record", len(b.mailbox), len(withRecords))
	}
}

func TestTwoMachinesThatAreConnectedNeedNoMailbox(t *testing.T) {
	w := newWorld(t, 0)
	w.settle()
	for range 100 {
		w.ends[0].write()
		w.carry()
	}
	w.settle()
	w.requireAllDelivered()
	if a, b := w.ends[0].sent, w.ends[1].sent; a[Mailbox]+b[Mailbox] != 0 || b[Direct] > 20 {
		t.Errorf("100 records took %v packets, and %v back", a, b)
	}
}
