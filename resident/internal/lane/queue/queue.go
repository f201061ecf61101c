// Package queue decides whose turn it is: first come, first served, in lanes
// that each admit a set number at once.
package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// Capacity is how many may wait or run at once, in all lanes together.
const Capacity = 256

// ErrFull is Enter's answer at Capacity.
var ErrFull = errors.New("the queue is full")

// A Lane is shared by everyone who gives the same key. The empty key shares
// with every lane.
type Lane struct {
	Key   string
	Width int // how many may run at once; where sharers differ, the least counts
}

// Shares reports whether runs in the two lanes take turns.
func (l Lane) Shares(other Lane) bool {
	return l.Key == other.Key || l.Key == "" || other.Key == ""
}

// An Entry is one caller in the queue.
type Entry[T any] struct {
	Value T
	Lane  Lane
	Place int       // 0 while it runs, 1 when it is next
	Since time.Time // when it began to run, or else to wait
}

// A Queue holds the entries of all lanes in their order of arrival.
type Queue[T any] struct {
	onChange func()

	mu      sync.Mutex
	entries []*Entry[T]
	changed chan struct{} // closed and replaced at each change
}

// New returns an empty queue that calls onChange, with no lock held, after each change.
func New[T any](onChange func()) *Queue[T] {
	return &Queue[T]{onChange: onChange, changed: make(chan struct{})}
}

// Enter returns when it is the caller's turn, which lasts until it calls leave.
// Until then it calls waiting with its place and its lane's holders whenever
// the queue changes.
func (q *Queue[T]) Enter(ctx context.Context, lane Lane, value T, waiting func(place int, holders []T)) (leave func(), err error) {
	me := &Entry[T]{Value: value, Lane: lane, Place: 1, Since: time.Now()}
	q.change(func() {
		if len(q.entries) >= Capacity {
			err = ErrFull
			return
		}
		q.entries = append(q.entries, me)
	})
	if err != nil {
		return nil, err
	}
	leave = func() {
		q.change(func() { q.entries = slices.DeleteFunc(q.entries, func(e *Entry[T]) bool { return e == me }) })
	}
	for {
		place, holders, changed := q.look(me)
		if place == 0 {
			return leave, nil
		}
		waiting(place, holders)
		select {
		case <-changed:
		case <-ctx.Done():
			leave()
			return nil, ctx.Err()
		}
	}
}

// Entries returns a copy of the queue, oldest first.
func (q *Queue[T]) Entries() []Entry[T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	entries := make([]Entry[T], len(q.entries))
	for i, e := range q.entries {
		entries[i] = *e
	}
	return entries
}

func (q *Queue[T]) look(me *Entry[T]) (place int, holders []T, changed <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.entries {
		if e.Place == 0 && e.Lane.Shares(me.Lane) {
			holders = append(holders, e.Value)
		}
	}
	return me.Place, holders, q.changed
}

func (q *Queue[T]) change(edit func()) {
	q.mu.Lock()
	edit()
	for i, e := range q.entries {
		if e.Place == 0 {
			continue
		}
		e.Place = placeBehind(q.entries[:i], e.Lane)
		if e.Place == 0 {
			e.Since = time.Now()
		}
	}
	close(q.changed)
	q.changed = make(chan struct{})
	q.mu.Unlock()
	q.onChange()
}

// placeBehind needs only the earlier entries, because a later one that shares
// the lane never overtakes.
func placeBehind[T any](earlier []*Entry[T], lane Lane) int {
	running, waiting, width := 0, 0, lane.Width
	for _, e := range earlier {
		switch {
		case !e.Lane.Shares(lane):
		case e.Place == 0:
			running++
			width = min(width, e.Lane.Width)
		default:
			waiting++
		}
	}
	if waiting == 0 && running < width {
		return 0
	}
	return waiting + 1
}
