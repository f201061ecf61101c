package events

import (
	"fmt"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

const (
	// kept is how many events a reader can fall behind without missing one.
	kept     = 10_000
	pageSize = 500
)

// journal holds the latest events, whose numbers follow each other with no gap.
type journal struct {
	// start is the number before this sidecar's first event.
	start int64
	count int64
	// ring holds the nth event, counted from zero, at n % kept.
	ring []frame.Event
}

func (j *journal) add(e frame.Event) {
	if j.count < kept {
		j.ring = append(j.ring, e)
	} else {
		j.ring[j.count%kept] = e
	}
	j.count++
}

// page answers a query. If the reader's place is no longer kept, the first event says so.
func (j *journal) page(q frame.EventsQuery) frame.Events {
	last := j.start + j.count
	beforeOldest := last - int64(len(j.ring))
	page := frame.Events{Events: []frame.Event{}, Next: beforeOldest}
	skip := func(why string) {
		page.Events = append(page.Events, frame.Event{Seq: beforeOldest, TS: frame.Timestamp(time.Now()), Kind: frame.EventSkipped, Text: why})
	}
	switch {
	case q.After == 0 && q.Latest > 0:
		page.Next = max(last-int64(q.Latest), beforeOldest)
	case q.After == 0:
	case q.After < j.start || q.After > last:
		skip("the sidecar has restarted, so events may be missing here")
	case q.After < beforeOldest:
		skip(fmt.Sprintf("%d events are missing here, since only the latest %d are kept", beforeOldest-q.After, kept))
	default:
		page.Next = q.After
	}
	for ; page.Next < last && len(page.Events) < pageSize; page.Next++ {
		page.Events = append(page.Events, j.ring[(page.Next-j.start)%kept])
	}
	page.More = page.Next < last
	return page
}
