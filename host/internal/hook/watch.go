package hook

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

const (
	// round is how often the watcher looks for what no hook or push tells it:
	// an interrupted turn, a sidecar that is back, a predecessor that has ended.
	round = time.Second
	// firstRetry outlasts the ten seconds that a private Codex may take to
	// notice a ring. Further rings come at twice the distance each.
	firstRetry = 20 * time.Second
	lastRetry  = 10 * time.Minute
)

var errUnanswered = errors.New("its host ignores the wake-up; the mail comes with the next prompt")

// watcher wakes the idle sessions of a host process, over one connection.
type watcher struct {
	*Link
	conn  *host.Conn
	rings map[string]ring // by seat
	// lines are the connections on which interrupts arrive, by seat.
	lines map[string]*host.Conn

	mu      sync.Mutex
	seats   map[string]frame.Seat
	changed chan struct{}
}

// ring is the last attempt to wake a session.
type ring struct {
	heard   int64 // the session's [Memory.Heard] then; a later one is the answer
	message string
	at      time.Time
	retry   time.Duration
	failure error
}

// Watch wakes the process's sessions when mail waits for them, and keeps the
// sidecar up to date between hooks, until ctx ends. Codex starts an MCP server
// for each thread; one of them at a time does this for all.
func (l *Link) Watch(ctx context.Context) error {
	lock, err := l.store.lock(ctx, "watcher", round)
	if err != nil {
		return err
	}
	defer lock.Close()
	for wait := round / 16; ; wait = min(2*wait, 5*round) {
		w := &watcher{
			Link: l, rings: map[string]ring{}, lines: map[string]*host.Conn{},
			seats: map[string]frame.Seat{}, changed: make(chan struct{}, 1),
		}
		if w.follow(ctx) == nil {
			w.run(ctx)
			wait = round / 16
		}
		if !pause(ctx, wait) {
			return ctx.Err()
		}
	}
}

func (w *watcher) follow(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	options := w.options
	options.Hello, options.OnPush = frame.Hello{Kind: frame.KindCLI}, w.pushed
	if w.conn, err = host.Dial(ctx, options); err != nil {
		return err
	}
	if err = w.conn.Request(ctx, frame.OpFollow, frame.Follow{PID: w.process.PID}, nil); err != nil {
		w.conn.Close()
	}
	return err
}

func (w *watcher) pushed(p host.Push) {
	var seat frame.Seat
	if p.Op != frame.OpResident || p.Decode(&seat) != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seats[seat.Seat] = seat; seat.Session == "" {
		delete(w.seats, seat.Seat)
	}
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// run makes rounds until the connection or ctx ends.
func (w *watcher) run(ctx context.Context) {
	defer w.conn.Close()
	defer w.keepLines(ctx, nil)
	// A sidecar that has just started knows the claims, but not what their sessions are doing.
	for fresh := true; ; fresh = false {
		for _, seat := range w.store.seats() {
			w.tend(ctx, seat, fresh)
		}
		w.mu.Lock()
		held := maps.Clone(w.seats)
		w.mu.Unlock()
		w.keepLines(ctx, held)
		maps.DeleteFunc(w.rings, func(seat string, _ ring) bool { return held[seat].Wake == "" })
		for _, seat := range held {
			if seat.Wake != "" {
				w.wake(ctx, seat)
			}
		}
		select {
		case <-w.changed:
		case <-time.After(round):
		case <-w.conn.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

// tend declares what the hooks of a seat have not.
func (w *watcher) tend(ctx context.Context, seat string, fresh bool) {
	behind := false
	// A failure here or below leaves the seat behind, for the next round.
	_ = w.store.update(ctx, seat, func(m *Memory) error {
		if m.Session == "" || w.dormant(m) {
			return nil
		}
		if m.State != frame.Idle {
			if moment := w.adapter.Observe(*m); moment != Unknown {
				m.Behind = m.Take(Declaration{Moment: moment, Session: m.Session}, time.Now(), m.recorder())
			}
		}
		m.Behind = m.Behind || fresh
		behind = m.Behind
		return nil
	})
	if behind {
		w.declare(ctx, seat, nil)
	}
}

// declare reports a seat's state, with the reason why it cannot be woken if that is new.
func (w *watcher) declare(ctx context.Context, seat string, unwakeable *string) {
	// Waiting for a hung sidecar with the seat locked would hold up its hooks.
	if ping(ctx, w.conn, callPatience) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	_ = w.store.update(ctx, seat, func(m *Memory) error {
		if m.Session == "" {
			return nil
		}
		activity := m.activity(Unknown)
		if m.State == frame.Idle && unwakeable != nil {
			activity.Unwakeable = unwakeable
		}
		return w.report(ctx, m, activity)
	})
}

// wake rings for a seat with waiting mail, unless the last ring may yet be answered.
func (w *watcher) wake(ctx context.Context, seat frame.Seat) {
	// Reading waits for a hook that is just fetching the mail.
	m := w.store.read(ctx, seat.Seat)
	if m.Session != seat.Session || m.State != frame.Idle || !m.Hooked {
		return
	}
	// A call that outlasted its turn has just returned this mail, and the host wakes the session for that.
	if len(m.Handed) > 0 && time.Since(time.UnixMilli(m.Heard)) < callPatience {
		return
	}
	last, rung := w.rings[seat.Seat]
	next := ring{heard: m.Heard, message: seat.Wake, at: time.Now(), retry: firstRetry}
	if rung && last.heard == m.Heard && (last.failure == nil || last.message == seat.Wake) {
		if time.Since(last.at) < last.retry {
			return
		}
		next.retry = min(2*last.retry, lastRetry)
	} else if rung && time.Since(last.at) < round {
		return // whatever goes wrong, never spin
	}
	ringing, cancel := context.WithTimeout(ctx, firstRetry)
	defer cancel()
	// Claude Code drops a prompt that repeats an earlier one.
	next.failure = w.adapter.Wake(ringing, m, doorbellPrefix+rand.Text()[:6]+".")
	if next.failure == nil && next.retry > firstRetry && last.failure == nil {
		w.declare(ctx, seat.Seat, new(errUnanswered.Error()))
	} else if next.failure != nil {
		w.declare(ctx, seat.Seat, new(next.failure.Error()))
	}
	w.rings[seat.Seat] = next
}
