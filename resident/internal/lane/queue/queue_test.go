package queue_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/bedsit-dev/bedsit/resident/internal/lane/queue"
)

// A caller enters in the background and stays until it is told to quit.
type caller struct {
	lane    queue.Lane
	quit    func()
	running bool
	place   int
	holders []int
	err     error
}

func enter(q *queue.Queue[int], id int, lane queue.Lane) *caller {
	ctx, cancel := context.WithCancel(context.Background())
	c := &caller{lane: lane, quit: func() { cancel(); synctest.Wait() }}
	go func() {
		var leave func()
		leave, c.err = q.Enter(ctx, lane, id, func(place int, holders []int) { c.place, c.holders = place, holders })
		c.running = c.err == nil
		if c.running {
			<-ctx.Done()
			leave()
		}
	}()
	synctest.Wait()
	return c
}

func TestWaitersSeeTheHolderAndMoveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, lane := queue.New[int](func() {}), queue.Lane{Key: "repo", Width: 1}
		first, second, third := enter(q, 1, lane), enter(q, 2, lane), enter(q, 3, lane)
		defer third.quit()
		if third.place != 2 || !slices.Equal(third.holders, []int{1}) {
			t.Fatalf("the third sees %+v", third)
		}
		second.quit()
		if !errors.Is(second.err, context.Canceled) || third.running || third.place != 1 {
			t.Fatalf("after the second gave up: %+v, %+v", second, third)
		}
		first.quit()
		if !third.running {
			t.Fatal("the third did not get the free lane")
		}
	})
}

func TestAFullQueueRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, lane := queue.New[int](func() {}), queue.Lane{Key: "repo", Width: queue.Capacity + 1}
		for id := range queue.Capacity {
			defer enter(q, id, lane).quit()
		}
		if extra := enter(q, 0, lane); !errors.Is(extra.err, queue.ErrFull) {
			t.Fatalf("got %+v", extra)
		}
	})
}

func TestTurnsAreFairAndLanesNeverOverfull(t *testing.T) {
	lanes := []queue.Lane{{Key: "a", Width: 1}, {Key: "b", Width: 2}, {Key: "b", Width: 3}, {Key: "", Width: 1}}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			q := queue.New[int](func() {})
			var callers []*caller
			defer func() {
				for _, c := range callers {
					c.quit()
				}
			}()
			for id := range rapid.IntRange(1, 20).Draw(t, "steps") {
				if i := rapid.IntRange(0, 2*len(callers)+1).Draw(t, "leaver"); i < len(callers) {
					callers[i].quit()
					callers = slices.Delete(callers, i, i+1)
				} else {
					callers = append(callers, enter(q, id, rapid.SampledFrom(lanes).Draw(t, "lane")))
				}
				checkTurns(t, callers)
			}
		})
	})
}

func checkTurns(t *rapid.T, callers []*caller) {
	for i, c := range callers {
		beside, blocked := 0, false
		for j, other := range callers {
			if j == i || !other.lane.Shares(c.lane) {
				continue
			}
			blocked = true
			if other.running {
				beside++
			} else if j < i && c.running {
				t.Fatalf("%d overtook %d", i, j)
			}
		}
		if c.running && beside >= c.lane.Width {
			t.Fatalf("%d runs beside %d others in a lane of %d", i, beside, c.lane.Width)
		}
		if !c.running && !blocked {
			t.Fatalf("%d waits for an empty lane", i)
		}
	}
}
