package link

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link/protocol"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
)

const refusalKind = "refusal"

// maxRefusal bounds each text of a refusal.
const maxRefusal = 4096

// refusal answers a record that was consumed without effect.
type refusal struct {
	Kind string      `json:"kind"`
	Ref  string      `json:"ref"`
	Why  frame.Error `json:"why"`
}

// arrival is a packet that has been opened.
type arrival struct {
	protocol.Packet
	route protocol.Route
	keys  keys
}

// receive opens packets, and applies them in one transaction.
func (s *Links) receive(ctx context.Context, packets []machines.Packet) error {
	var arrivals []arrival
	for _, p := range packets {
		a, err := s.unseal(p)
		if err != nil {
			s.Log.Debug().Err(err).Str("machine", p.From).Msg("dropped a packet")
			continue
		}
		arrivals = append(arrivals, a)
	}
	if len(arrivals) == 0 {
		return ctx.Err()
	}
	return s.Ledger.Do(func(tx *ledger.Tx) error {
		for _, a := range arrivals {
			s.apply(tx, a)
		}
		return nil
	})
}

func (s *Links) unseal(p machines.Packet) (a arrival, err error) {
	a.route = protocol.Direct
	if p.Stored {
		a.route = protocol.Mailbox
	}
	var known bool
	a.keys, known = s.keysOf(p.From)
	if !known {
		return a, protocol.ErrSeal
	}
	a.Packet, err = a.keys.sealer.Open(p.Data)
	return a, err
}

func (s *Links) apply(tx *ledger.Tx, a arrival) {
	l := s.open(tx, a.From)
	if l == nil || !slices.Equal(l.ends, a.keys.ends) { // the link for which it was sealed has just ended
		return
	}
	s.touch(l)
	acked := l.Acked
	records := l.Receive(time.Now(), a.Packet, a.route, log{tx, l.machine})
	if l.Acked > acked {
		stored := l.sent(tx, l.Acked)
		tx.ExecLazy(`DELETE FROM link_records WHERE machine = ? AND number <= ?`, l.machine, l.Acked)
		for _, record := range stored {
			hear := s.kinds[record.Kind].stored
			if hear != nil {
				hear(tx, l.machine, record.Ref)
			}
		}
	}
	for _, record := range records {
		l.changed(s.kinds[record.Kind].lazy && a.route == protocol.Direct) // the hub forgets a packet once this job is done
		if record.Kind == "" {
			l.keepPart(tx, record.Body)
			continue
		}
		err := s.consume(tx, l, record)
		if err != nil && record.Kind != refusalKind {
			s.refusals.Append(tx, l.machine, "", refusal{safetext.Cut(record.Kind, maxRef), safetext.Cut(record.Ref, maxRef), bounded(frame.AsError(err))})
		}
	}
}

// consume hands a record to its handler. If that fails the batch, the record is refused when it comes again.
func (s *Links) consume(tx *ledger.Tx, l *link, record protocol.Record) error {
	body, fits := l.takeBody(tx, record.Body)
	kind, known := s.kinds[record.Kind]
	switch {
	case tx.Err() != nil:
		return nil
	case !known:
		return frame.Errorf(frame.MachineTooOld, "the bedsit on %s does not know the kind of record %q", s.selfName(), safetext.Cut(record.Kind, 40)).
			WithFix("a person can upgrade it there")
	case !fits:
		return frame.Errorf(frame.FrameTooLarge, "a record may be at most %d bytes long", MaxBody)
	case s.harmful[record.Tag] != nil:
		tx.AfterCommit(func() { delete(s.harmful, record.Tag) })
		return frame.Errorf(frame.CodeInternal, "the sidecar on %s could not store it", s.selfName()).WithFix("its log says why")
	}
	defer func() {
		fault := recover()
		if fault != nil {
			tx.Fail(fmt.Errorf("panic: %v\n%s", fault, debug.Stack()))
		}
		if tx.Err() != nil && !isDiskFault(tx.Err()) {
			s.harmful[record.Tag] = tx.Err()
		}
	}()
	return kind.receive(tx, l.machine, body)
}

func (s *Links) selfName() string {
	self, _ := s.machines.Self()
	return self.Name
}

func (s *Links) hearRefusal(tx *ledger.Tx, by string, r refusal) error {
	hear := s.kinds[r.Kind].refused
	if hear != nil {
		why := bounded(&r.Why)
		hear(tx, by, r.Ref, &why)
	}
	return nil
}

func bounded(e *frame.Error) frame.Error {
	cut := func(text string) string { return safetext.Cut(text, maxRefusal) }
	return frame.Error{Code: frame.Code(cut(string(e.Code))), Message: cut(e.Message), Field: cut(e.Field), Fix: cut(e.Fix)}
}
