package core

import (
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// maxEventText is how many bytes of its text an event keeps.
const maxEventText = 300

// Publish numbers an event and hands it to [Sidecar.Published] once the batch
// is stored, and wakes the watchers. It keeps the start of the text, as one printable line.
func (s *Sidecar) Publish(tx *ledger.Tx, e frame.Event) {
	e.Text = safetext.Excerpt(e.Text, maxEventText)
	tx.AfterCommit(func() { s.publish(e) })
}

func (s *Sidecar) publish(e frame.Event) frame.Event {
	s.feed.seq++
	e.Seq, e.TS, e.NeedsYou = s.feed.seq, frame.Timestamp(time.Now()), e.NeedsYou || needsPerson(e)
	s.feed.changed = true
	if e.NeedsYou {
		s.feed.alert = new(e)
	}
	s.Published.Emit(e)
	return e
}

func needsPerson(e frame.Event) bool {
	switch e.Kind {
	case frame.EventApproval, frame.EventTurnFailed:
		return true
	case frame.EventNote:
		return e.Role == frame.Operator && e.From != frame.Operator
	case frame.EventLanding:
		outcome := frame.LandOutcome(e.Outcome)
		return !outcome.OK() && outcome != frame.LandQueued
	}
	return false
}

// LastSeq is the number of the latest event. After the start, only a job may call it.
func (s *Sidecar) LastSeq() int64 { return s.feed.seq }

// Alert returns the latest event that needed the person, or nil. Only a job may call it.
func (s *Sidecar) Alert() *frame.Event { return s.feed.alert }
