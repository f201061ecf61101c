// Package protocol decides what one end of a link sends and takes. It does no
// disk or network work and reads no clock. docs/link.md describes the protocol.
//
// The caller stores the [State], with the effect of the records that were
// taken, before it sends any packet that [Link.Next] returned after them.
package protocol

import (
	"slices"
	"time"
)

const (
	// maxDirect is how many direct packets may be unacknowledged at once.
	maxDirect = 16
	// directTimeout is how long a direct packet may go unacknowledged before its records go to the mailbox.
	directTimeout = 250 * time.Millisecond
	// answerDelay is how long a cursor waits for records to travel with.
	answerDelay = 20 * time.Millisecond
	askInterval = time.Second
	firstProbe  = time.Second
	lastProbe   = 10 * time.Minute
	firstRetry  = 100 * time.Millisecond
	lastRetry   = 30 * time.Second
)

// Route is how a packet travels.
type Route uint8

const (
	// Mailbox is the other machine's stream on the hub, which keeps a packet until it is fetched.
	Mailbox Route = iota
	// Direct passes through the hub unstored, and arrives only if the other machine is connected.
	Direct
)

// State is what must outlast the process.
type State struct {
	// Last is the number of the last record that was written for the peer.
	Last int64
	// Acked is the last one that the peer has stored. Those up to it may be deleted.
	Acked    int64
	AckedTag Tag
	// AtHub is the last one that the hub has taken into Store. It is never less than Acked.
	AtHub int64
	Store string
	// Cursor is the last of the peer's records that is stored here.
	Cursor    int64
	CursorTag Tag
	// Forked is true once the peer has shown something that this ledger does not remember.
	Forked bool
}

// Log holds the records after Acked.
type Log interface {
	Tag(number int64) Tag
	// After returns those that follow a number, as many as fit one packet.
	After(number int64) []Record
}

// Link is this machine's end of the link with one other.
type Link struct {
	State
	// Echoed is the latest probe that the peer has answered.
	Echoed int64

	connected bool
	// present is true from when the peer is heard until a direct packet goes unanswered.
	present bool
	direct  []flight // direct packets with records, oldest first
	// lazy counts the last records, if they may wait for the next direct packet.
	lazy int64

	publishing bool
	// through is what AtHub becomes if the hub takes the packet that is being published.
	through int64
	retry   backoff
	probe   backoff

	// owed says, for each route, when a packet must leave even if it has no records.
	owed       [2]time.Time
	mustProbe  [2]bool
	unanswered int // packets taken since the cursor was last sent
	echo       int64
	mustAsk    bool
	askedAt    time.Time
}

// flight is a packet that awaits the peer's cursor.
type flight struct {
	through  int64
	deadline time.Time
}

// backoff is a wait that doubles. Its zero value is not waiting.
type backoff struct {
	until time.Time
	gap   time.Duration
}

func (b *backoff) extend(now time.Time, first, last time.Duration) {
	b.gap = min(max(2*b.gap, first), last)
	b.until = now.Add(b.gap)
}

func reached(at, now time.Time) bool { return !at.IsZero() && !now.Before(at) }

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Connect tells the link that the hub can be reached, and which store it has.
func (l *Link) Connect(now time.Time, store string) {
	*l = Link{State: l.State, connected: true}
	if store != l.Store {
		l.Store, l.AtHub = store, l.Acked
	}
	// With nothing outstanding, a probe only finds out whether either ledger is behind, which can wait for a peer that is away.
	if l.AtHub > l.Acked {
		l.Probe(now, Mailbox)
	} else {
		l.Probe(now, Direct)
	}
}

// Disconnect stops the link's sending until the next [Link.Connect].
func (l *Link) Disconnect() { l.connected = false }

// Wrote counts a record that was added to the log. A lazy one causes no direct packet of its own for a moment.
func (l *Link) Wrote(now time.Time, lazy bool) {
	l.Last++
	if lazy {
		l.lazy++
		l.owe(Direct, now.Add(answerDelay))
	} else {
		l.lazy = 0
	}
}

// Probe has the peer asked for its cursor. Echoed will then be at least now, in nanoseconds.
func (l *Link) Probe(now time.Time, route Route) {
	l.mustProbe[route] = true
	l.owe(route, now)
}

func (l *Link) owe(route Route, at time.Time) { l.owed[route] = earliest(l.owed[route], at) }

// Receive takes in a packet, and returns those of its records that come next. The cursor has then moved past them.
func (l *Link) Receive(now time.Time, p Packet, route Route, log Log) []Record {
	if l.Forked || l.isBehind(p, log) {
		l.Forked = true
		return nil
	}
	l.present, l.retry = true, backoff{}
	l.Echoed = max(l.Echoed, p.Echo)
	if p.Cursor > l.Acked {
		l.Acked, l.AckedTag, l.AtHub = p.Cursor, p.CursorTag, max(l.AtHub, p.Cursor)
		l.direct = slices.DeleteFunc(l.direct, func(f flight) bool { return f.through <= l.Acked })
		l.probe = backoff{}
	}
	if p.Resend && p.Cursor == l.Acked {
		l.AtHub, l.through, l.direct = l.Acked, 0, nil
	}
	if p.Probe != 0 {
		l.echo = max(l.echo, p.Probe)
		l.owe(route, now)
	} else if len(p.Records) == 0 {
		return nil
	}
	return l.take(now, p, route)
}

// isBehind reports whether the packet proves that this ledger has forgotten something.
func (l *Link) isBehind(p Packet, log Log) bool {
	if p.Acked > l.Cursor || p.Cursor > l.Last {
		return true
	}
	return p.Cursor >= l.Acked && p.CursorTag != l.tag(p.Cursor, log) // a lower cursor is from an old packet
}

func (l *Link) tag(number int64, log Log) Tag {
	if number == l.Acked {
		return l.AckedTag
	}
	return log.Tag(number)
}

func (l *Link) take(now time.Time, p Packet, route Route) []Record {
	if p.After > l.Cursor {
		if now.Sub(l.askedAt) >= askInterval {
			l.mustAsk, l.askedAt = true, now
			l.owe(route, now)
		}
		return nil
	}
	l.unanswered++
	if l.unanswered >= maxDirect/2 {
		l.owe(route, now)
	} else {
		l.owe(route, now.Add(answerDelay))
	}
	seen := l.Cursor - p.After
	if seen >= int64(len(p.Records)) {
		return nil
	}
	before := p.AfterTag
	if seen > 0 {
		before = p.Records[seen-1].Tag
	}
	if before != l.CursorTag { // the peer is the one that is behind, and the cursor will show it that
		return nil
	}
	fresh := p.Records[seen:]
	l.Cursor, l.CursorTag, l.mustAsk = l.Cursor+int64(len(fresh)), fresh[len(fresh)-1].Tag, false
	return fresh
}

// Next returns a packet to send now, if there is one. One for the mailbox must be followed by [Link.Published].
func (l *Link) Next(now time.Time, log Log) (p Packet, route Route, ok bool) {
	if !l.connected || l.Forked {
		return Packet{}, 0, false
	}
	l.expire(now)
	// While the mailbox holds records, a direct packet would overtake them.
	goDirect := l.present && max(l.AtHub, l.through) <= l.Acked
	sent := l.Acked
	if len(l.direct) > 0 {
		sent = l.direct[len(l.direct)-1].through
	}
	switch {
	case goDirect && sent < l.Last-l.lazy && len(l.direct) < maxDirect:
		p = l.packet(now, Direct, sent, log.After(sent), log)
		l.lazy = 0
		l.direct = append(l.direct, flight{sent + int64(len(p.Records)), now.Add(directTimeout)})
		return p, Direct, true
	case reached(l.owed[Direct], now):
		return l.packet(now, Direct, sent, nil, log), Direct, true
	case l.publishing || now.Before(l.retry.until):
		return Packet{}, 0, false
	case !goDirect && l.AtHub < l.Last:
		p = l.packet(now, Mailbox, l.AtHub, log.After(l.AtHub), log)
	case reached(l.owed[Mailbox], now):
		p = l.packet(now, Mailbox, l.AtHub, nil, log)
	default:
		return Packet{}, 0, false
	}
	l.publishing, l.through, l.retry.until = true, p.After+int64(len(p.Records)), time.Time{}
	return p, Mailbox, true
}

// expire acts on the waits that are over.
func (l *Link) expire(now time.Time) {
	if len(l.direct) > 0 && reached(l.direct[0].deadline, now) {
		l.present, l.direct = false, nil
	}
	if reached(l.owed[Direct], now) {
		l.lazy = 0
	}
	if reached(l.retry.until, now) {
		l.retry.until = time.Time{}
	}
	switch {
	case l.AtHub == l.Acked:
		l.probe = backoff{}
	case l.probe.until.IsZero():
		l.probe.extend(now, firstProbe, lastProbe)
	case reached(l.probe.until, now):
		l.probe.extend(now, firstProbe, lastProbe)
		l.Probe(now, Mailbox)
	}
}

func (l *Link) packet(now time.Time, route Route, after int64, records []Record, log Log) Packet {
	p := Packet{
		After: after, AfterTag: l.tag(after, log), Records: records, Acked: l.Acked,
		Cursor: l.Cursor, CursorTag: l.CursorTag, Resend: l.mustAsk, Echo: l.echo,
	}
	if l.mustProbe[route] {
		p.Probe = now.UnixNano()
	}
	l.owed[route], l.mustProbe[route], l.unanswered = time.Time{}, false, 0
	if route == Mailbox || l.owed[Mailbox].IsZero() { // a direct packet misses a peer that is away
		l.mustAsk, l.echo = false, 0
	}
	return p
}

// Published tells the link whether the hub took its packet for the mailbox.
func (l *Link) Published(now time.Time, taken bool) {
	if taken {
		l.AtHub, l.retry = max(l.AtHub, l.through), backoff{}
	} else {
		l.retry.extend(now, firstRetry, lastRetry)
		l.owe(Mailbox, now)
	}
	l.publishing, l.through = false, 0
}

// Due returns when [Link.Next] must be called again if nothing else happens, or zero for never.
// It holds once Next has returned nothing.
func (l *Link) Due() time.Time {
	if !l.connected || l.Forked {
		return time.Time{}
	}
	due := earliest(l.owed[Direct], l.probe.until)
	if len(l.direct) > 0 {
		due = earliest(due, l.direct[0].deadline)
	}
	if !l.retry.until.IsZero() {
		return earliest(due, l.retry.until)
	} else if l.publishing {
		return due
	}
	return earliest(due, l.owed[Mailbox])
}
