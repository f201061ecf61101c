package link

import (
	"context"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link/protocol"
)

// flush ends each batch. It stores the links that were touched, and has their packets sent after the sync.
func (s *Links) flush(tx *ledger.Tx, _ struct{}) {
	if len(s.touched) == 0 {
		return
	}
	now := time.Now()
	s.touched = slices.DeleteFunc(s.touched, func(l *link) bool { return s.links[l.machine] != l }) // it has ended
	for _, l := range s.touched {
		l.save(tx, now)
	}
	s.touched = slices.DeleteFunc(s.touched, func(l *link) bool {
		wake := func() { s.Ledger.Always(func() { s.touch(l) }) }
		if !l.syncBy.IsZero() && !tx.Synced() {
			l.wakeAt(l.syncBy, wake)
			return false
		}
		l.touched, l.syncBy = false, time.Time{}
		s.sendDue(tx, l, now)
		l.wakeAt(l.Due(), wake)
		return true
	})
}

func (s *Links) sendDue(tx *ledger.Tx, l *link, now time.Time) {
	if l.Forked {
		s.machines.DeclareForked(tx, "it does not remember all that it has exchanged with "+l.machine)
	}
	for {
		packet, route, ok := l.Next(now, log{tx, l.machine})
		if !ok {
			return
		}
		tx.AfterCommit(func() { s.send(l, packet, route) })
	}
}

// wakeAt has wake called at a time, or never if that is zero.
func (l *link) wakeAt(at time.Time, wake func()) {
	switch {
	case at.IsZero() && l.timer != nil:
		l.timer.Stop()
	case at.IsZero():
	case l.timer == nil:
		l.timer = time.AfterFunc(time.Until(at), wake)
	default:
		l.timer.Reset(time.Until(at))
	}
}

// send seals and sends off the writer. A link's direct packets keep their order.
func (s *Links) send(l *link, packet protocol.Packet, route protocol.Route) {
	if route == protocol.Mailbox {
		attempt := l.attempt
		s.Background(func(ctx context.Context) { s.publish(ctx, l, attempt, packet) })
		return
	}
	if s.casts == nil {
		s.casts = make(chan cast, maxCasts)
		s.Background(s.castAll)
	}
	select {
	case s.casts <- cast{l, packet}:
	default: // the connection is stuck; like any lost packet, it is made up for through the mailbox
	}
}

// cast is a direct packet that waits to be sent.
type cast struct {
	link   *link
	packet protocol.Packet
}

// maxCasts is enough for a probe to each of many machines at once.
const maxCasts = 2048

func (s *Links) castAll(ctx context.Context) {
	for {
		select {
		case c := <-s.casts:
			sealed, err := c.link.sealer.Seal(c.packet)
			if err == nil {
				_ = s.machines.Cast(c.link.machine, sealed) // only the peer's answer counts
			}
		case <-ctx.Done():
			return
		}
	}
}

func (s *Links) publish(ctx context.Context, l *link, attempt int, packet protocol.Packet) {
	sealed, err := l.sealer.Seal(packet)
	if err == nil {
		err = s.machines.Publish(ctx, l.machine, sealed)
	}
	s.Ledger.Always(func() {
		if l.attempt != attempt { // that was over an earlier connection, perhaps to another store
			return
		}
		l.Published(time.Now(), err == nil)
		l.trouble = ""
		if err != nil {
			l.trouble = err.Error()
		}
		s.touch(l)
	})
}
