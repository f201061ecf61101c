package machines

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// receive hands on packets until the connection ends. The hub keeps each until it has been handed on.
func (s *session) receive(ctx context.Context, mailbox *hubwire.Mailbox) error {
	for {
		packets, err := mailbox.Next()
		if err == nil {
			err = s.sort(ctx, packets)
		}
		if err == nil {
			err = mailbox.Ack(packets)
		}
		if err != nil {
			return err
		}
		if s.unmarked.Load() {
			signal(s.rosterDue)
		}
	}
}

// sort hands on the packets of members, and drops those of others. A packet that
// changes who is a member is dealt with only after those before it have been handed on.
func (s *session) sort(ctx context.Context, packets []hubwire.Packet) error {
	var batch []Packet
	for _, p := range packets {
		_, known := s.memberWithKey(p.Key)
		if !known {
			if err := s.handOn(ctx, batch); err != nil {
				return err
			}
			batch = nil
			if err := s.learnFrom(ctx, p); err != nil {
				return err
			}
		}
		member, known := s.memberWithKey(p.Key)
		if known && member.Gone == "" && member.Name == p.From {
			batch = append(batch, Packet{From: p.From, Data: p.Data, Stored: p.Stored()})
		}
	}
	return s.handOn(ctx, batch)
}

// handOn tries until the ledger takes the packets, so that none is passed by a later one.
func (s *session) handOn(ctx context.Context, batch []Packet) error {
	for len(batch) > 0 && s.Receive(ctx, batch) != nil {
		if !pause.For(s.conn.Ctx, time.Second) {
			return context.Cause(s.conn.Ctx)
		}
	}
	return nil
}

// learnFrom deals with a packet under a key that is no known member's: this machine's own mark, or a newcomer's first.
func (s *session) learnFrom(ctx context.Context, p hubwire.Packet) error {
	if p.From == s.self.Name {
		key, ours := strings.CutPrefix(string(p.Data), s.mark)
		if !ours {
			return nil
		}
		return s.withRoster(ctx, func(r *roster) error { r.drained[key] = true; return nil })
	}
	if err := s.syncRoster(ctx); err != nil || !p.Stored() {
		return err
	}
	// All that earlier holders of the name sent lay before this packet in the mailbox.
	return s.withRoster(ctx, func(r *roster) error {
		at := slices.IndexFunc(r.waiting, func(entry hubwire.Member) bool { return entry.Key == p.Key && entry.Name == p.From })
		for _, earlier := range r.waiting[:max(at, 0)] {
			if earlier.Name == p.From {
				r.drained[earlier.Key] = true
			}
		}
		return nil
	})
}
