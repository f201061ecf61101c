package hook

import (
	"context"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

// wakeWithMail fetches the mail of an idle seat and puts it in the inbox of a [MailCarrier].
func (w *watcher) wakeWithMail(ctx context.Context, carrier MailCarrier, claim frame.Seat) error {
	if err := carrier.CheckInbox(ctx); err != nil {
		return err
	}
	return w.store.update(ctx, claim.Seat, func(s *SeatState) error {
		if s.Session != claim.Session || s.State != frame.Idle {
			return nil
		}
		briefed := s.Briefed
		answer, given, _ := w.respond(s, Declaration{Kind: WakePrompt, Session: s.Session}) // without mail, the next round tries again
		if answer.Text == "" {
			return nil
		}
		handOver(s, given, false)
		err := w.carry(s, answer.Text, given)
		if err != nil {
			s.Handed = slices.DeleteFunc(s.Handed, func(h handed) bool { return slices.Contains(given, h.ID) })
			s.State, s.Briefed = frame.Idle, briefed
		}
		return err
	})
}

// carry puts text, which holds these handed messages, in the host's inbox.
func (l *Link) carry(s *SeatState, text string, ids []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := l.adapter.Wake(ctx, *s, text); err != nil {
		return err
	}
	for i, h := range s.Handed {
		s.Handed[i].InInbox = h.InInbox || slices.Contains(ids, h.ID)
	}
	s.TurnBefore, s.Turn, s.Ends = s.Turn, "", 0 // no hook names the new turn yet
	s.Notices = nil                              // the host shows the mail
	return nil
}

// inboxWorks reports whether the host is a [MailCarrier] that has not sat on any mail.
func (l *Link) inboxWorks(s *SeatState) bool {
	_, carries := l.adapter.(MailCarrier)
	return carries && !slices.ContainsFunc(s.Handed, handed.overdue)
}

// overdue reports whether a message has been in the inbox for so long that the host has probably held or dropped it.
func (h handed) overdue() bool { return h.InInbox && time.Since(time.UnixMilli(h.At)) > firstRetry }

// stalledInInbox reports whether the seat counts as busy only for a turn that never started.
func (s *SeatState) stalledInInbox() bool {
	return s.State == frame.Busy && s.Turn == "" && slices.ContainsFunc(s.Handed, func(h handed) bool {
		return h.overdue() && h.At >= s.Heard
	})
}

// giveUpOnInbox declares that the seat is idle after all, and that its mail waits for a prompt.
func (w *watcher) giveUpOnInbox(ctx context.Context, seat string) {
	// If this fails, the next round tries again.
	_ = w.store.update(ctx, seat, func(s *SeatState) error {
		if s.stalledInInbox() {
			s.State = frame.Idle
		}
		return nil
	})
	w.declare(ctx, seat, new(errUnanswered.Error()))
}
