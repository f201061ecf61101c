package events

import (
	"slices"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

const (
	// quietTime is the least time between two notifications about one role.
	quietTime = time.Minute
	// maxHeld bounds what is held back about one role. The oldest give way.
	maxHeld = 64
)

// limiter passes on the events that need the person, at most one a minute for each role.
// What comes sooner is held back, and the latest of it follows when the minute is over.
// A timer runs only while something is held back.
type limiter struct {
	notify func(frame.Event)

	mu sync.Mutex
	// quiet holds the roles that have had a notification lately.
	quiet map[string]*quietRole
}

type quietRole struct {
	until time.Time
	held  []frame.Event
	timer *time.Timer
}

// newLimiter returns a limiter that calls notify, which must not block.
func newLimiter(notify func(frame.Event)) *limiter {
	return &limiter{notify: notify, quiet: map[string]*quietRole{}}
}

func (l *limiter) consider(e frame.Event) {
	if !e.NeedsYou && e.Kind != frame.EventApprovalEnded {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for role, q := range l.quiet {
		if len(q.held) == 0 && !time.Now().Before(q.until) {
			delete(l.quiet, role)
		}
	}
	role := e.Agent()
	q := l.quiet[role]
	switch {
	case e.Kind == frame.EventApprovalEnded:
		q.forget(e.ID)
	case role == frame.Sidecar && len(l.quiet) > 0:
		// bedsit's own notes mostly repeat the event that the person has just been called for.
	case q == nil:
		l.pass(e)
	default:
		if len(q.held) == 0 {
			q.timer = time.AfterFunc(time.Until(q.until), func() { l.release(role) })
		}
		q.held = append(q.held[max(len(q.held)-maxHeld+1, 0):], e)
	}
}

// forget drops an approval that has been answered. q may be nil.
func (q *quietRole) forget(id string) {
	if q == nil || len(q.held) == 0 {
		return
	}
	q.held = slices.DeleteFunc(q.held, func(e frame.Event) bool { return e.Kind == frame.EventApproval && e.ID == id })
	if len(q.held) == 0 {
		q.timer.Stop()
	}
}

func (l *limiter) release(role string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.quiet[role]
	// The timer may have fired just before it was stopped.
	if q != nil && len(q.held) > 0 && !time.Now().Before(q.until) {
		l.pass(q.held[len(q.held)-1])
	}
}

func (l *limiter) pass(e frame.Event) {
	l.quiet[e.Agent()] = &quietRole{until: time.Now().Add(quietTime)}
	l.notify(e)
}
