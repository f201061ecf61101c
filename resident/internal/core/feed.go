package core

import (
	"context"
	"slices"

	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// KeptEvents is how many of the latest logged events the sidecar remembers.
const KeptEvents = 200

// feed tells watchers of changes, so that none of them has to poll.
type feed struct {
	revision int64
	changed  bool
	// next is closed at the next change; it is nil while nobody watches.
	next chan struct{}
	// seq numbers the events. It starts from the clock, in microseconds, so that it rises across restarts.
	seq int64
	// alert is the latest event that needed the person.
	alert *frame.Event
	// events are the latest of those that were logged.
	events []frame.Event
}

// MarkChanged wakes the watchers after this batch. Only a job may call it.
func (s *Sidecar) MarkChanged() { s.feed.changed = true }

// Changed reports whether this batch will wake the watchers. It is for subscribers of [Sidecar.AfterBatch].
func (s *Sidecar) Changed() bool { return s.feed.changed }

// Revision counts the batches that have changed something. Only a job may call it.
func (s *Sidecar) Revision() int64 { return s.feed.revision }

// RecentEvents returns the last n events that were logged. Only a job may call it.
func (s *Sidecar) RecentEvents(n int) []frame.Event { return slices.Clone(latest(s.feed.events, n)) }

func (v *feed) wake() {
	if !v.changed {
		return
	}
	v.changed = false
	v.revision++
	if v.next != nil {
		close(v.next)
		v.next = nil
	}
}

// LogEvent logs and publishes why a claim changed or was refused. A refused stock
// plugin redials every second for ever, so a refusal is told only once.
func (s *Sidecar) LogEvent(tx *ledger.Tx, kind frame.EventKind, role, text string) {
	tx.AfterCommit(func() {
		e := frame.Event{Kind: kind, Role: role, Text: safetext.Printable(text)}
		level := zerolog.InfoLevel
		if kind == frame.EventRefused || kind == frame.EventHeld {
			if slices.ContainsFunc(s.feed.events, func(old frame.Event) bool { return old.Text == e.Text }) {
				return
			}
			level = zerolog.WarnLevel
		}
		line := s.Log.WithLevel(level).Str("event", string(kind))
		if role != "" {
			line = line.Str("role", role)
		}
		line.Msg(e.Text)
		s.feed.events = append(latest(s.feed.events, KeptEvents-1), s.publish(e))
	})
}

func latest[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }

// AwaitChange returns the revision as soon as it differs from the known one.
func (s *Sidecar) AwaitChange(ctx context.Context, c *Call, known frame.Revision) (now frame.Revision, err error) {
	for {
		var next chan struct{}
		err := c.Do(func(*ledger.Tx, Caller) error {
			if s.feed.next == nil {
				s.feed.next = make(chan struct{})
			}
			now.Revision, next = s.feed.revision, s.feed.next
			return nil
		})
		if err != nil || now != known {
			return now, err
		}
		select {
		case <-next:
		case <-ctx.Done():
			return now, ctx.Err()
		}
	}
}
