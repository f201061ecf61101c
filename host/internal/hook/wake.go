package hook

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

const (
	// firstRetry outlasts the ten seconds that the slowest host takes to notice
	// a wake-up. Further ones come at twice the distance each.
	firstRetry = 20 * time.Second
	lastRetry  = 10 * time.Minute
	// minWakeGap keeps the watcher from spinning, whatever goes wrong.
	minWakeGap = time.Second
)

var errUnanswered = errors.New("its host ignores the wake-up; the mail comes with the next prompt")

// wakeUp is the last attempt to wake a session.
type wakeUp struct {
	heard   int64 // the session's [SeatState.Heard] then; a later one is the answer
	message string
	at      time.Time
	retry   time.Duration
	failure error
}

// wakePrompt differs each time, since a host may drop a prompt that repeats an earlier one.
func wakePrompt() string { return wakePrefix + rand.Text()[:6] + "." }

// Tell wakes a session, whose next hook gives the model the text. As a prompt,
// the text could be taken for a command, or for the name of a file to attach.
func (l *Link) Tell(ctx context.Context, session, text string) error {
	return l.store.update(ctx, l.client.Origin(session).Seat, func(s *SeatState) error {
		if s.Session != session {
			return nil
		}
		s.Remarks = append(s.Remarks, text)
		return l.adapter.Wake(ctx, *s, wakePrompt())
	})
}

// wake prompts a seat that has waiting mail, unless the last prompt may yet be answered.
func (w *watcher) wake(ctx context.Context, claim frame.Seat) {
	// Reading waits for a hook that is just fetching the mail.
	s := w.store.read(ctx, claim.Seat)
	if s.Session != claim.Session || s.State != frame.Idle || slices.Contains(s.withheld(), claim.Wake) {
		return
	}
	last, tried := w.wakeUps[claim.Seat]
	next := wakeUp{heard: s.Heard, message: claim.Wake, at: time.Now(), retry: firstRetry}
	sameMail := last.message == claim.Wake
	unanswered := last.heard == s.Heard && (last.failure == nil || sameMail)
	// Without hooks the model must fetch the mail itself. Each further prompt would cost a turn.
	if tried && !s.Hooked && sameMail && !unanswered {
		return
	}
	switch {
	case tried && unanswered && time.Since(last.at) < last.retry:
		return
	case tried && unanswered:
		next.retry = min(2*last.retry, lastRetry)
	case tried && sameMail && time.Since(last.at) < minWakeGap:
		return
	}
	waking, cancel := context.WithTimeout(ctx, firstRetry)
	defer cancel()
	next.failure = w.adapter.Wake(waking, s, wakePrompt())
	if next.failure != nil {
		w.declare(ctx, claim.Seat, new(next.failure.Error()))
	} else if next.retry > firstRetry && last.failure == nil {
		w.declare(ctx, claim.Seat, new(errUnanswered.Error()))
	}
	w.wakeUps[claim.Seat] = next
}
