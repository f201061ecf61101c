package hook

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/host"
)

// round is how often the watcher looks for what no hook or push tells it:
// an interrupted turn, a receipt, a sidecar that is back, a predecessor that has ended.
const round = time.Second

// watcher wakes the idle sessions of a host process, over one connection.
type watcher struct {
	*Link
	conn       *host.Conn
	wakeUps    map[string]wakeUp        // by seat
	interrupts map[string]interruptConn // by seat

	mu     sync.Mutex
	claims map[string]frame.Seat // by seat
}

// Watch wakes the process's sessions when mail waits for them, and keeps the
// sidecar up to date between hooks, until ctx ends. A host may start several
// MCP servers; one of them at a time does this for all.
func (l *Link) Watch(ctx context.Context) error {
	lock, err := l.store.lock(ctx, "watcher", round)
	if err != nil {
		return err
	}
	defer lock.Close()
	if l.adapter != nil {
		go l.watchQuestions(ctx) //nolint:errcheck // if it fails, the prompts still show in the host's terminal
	}
	for wait := round / 16; ; wait = min(2*wait, 5*round) {
		w := &watcher{Link: l, wakeUps: map[string]wakeUp{}, interrupts: map[string]interruptConn{}, claims: map[string]frame.Seat{}}
		if w.follow(ctx) == nil {
			w.run(ctx)
			wait = round / 16
		}
		if !pause.For(ctx, wait) {
			return ctx.Err()
		}
	}
}

// ReportReceipts takes a last look at each transcript, for a host that is about to exit.
func (l *Link) ReportReceipts() {
	ctx, cancel := context.WithTimeout(context.Background(), shortPatience)
	defer cancel()
	link := *l
	link.options.Binary = "" // a sidecar is not worth starting for this
	for _, seat := range l.store.seats() {
		// At worst the mail is delivered again.
		_ = l.store.update(ctx, seat, func(s *SeatState) error {
			l.scan(s)
			failure := l.lastFailure(*s)
			if failure != "" {
				s.Take(Declaration{Kind: Halted, Session: s.Session, Failure: failure}, time.Now())
			} else if len(s.Receipts) == 0 {
				return nil
			}
			return link.report(ctx, s, s.activity())
		})
	}
}

// lastFailure returns why the seat's turn has died, if no hook has told.
func (l *Link) lastFailure(s SeatState) string {
	failer, ok := l.adapter.(QuietFailer)
	if !ok || s.State == frame.Idle {
		return ""
	}
	return failer.LastFailure(s)
}

func (w *watcher) follow(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	options := w.options
	options.Hello, options.OnPush = frame.Hello{Kind: frame.KindCLI}, w.pushed
	if w.conn, err = host.Dial(ctx, options); err != nil {
		return err
	}
	if err = w.conn.Request(ctx, frame.OpFollow, frame.Follow{PID: w.client.Process().PID}, nil); err != nil {
		w.conn.Close()
	}
	return err
}

func (w *watcher) pushed(p host.Push) {
	var claim frame.Seat
	if p.Op != frame.OpResident || p.Decode(&claim) != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if claim.Session == "" {
		delete(w.claims, claim.Seat)
	} else {
		w.claims[claim.Seat] = claim
	}
	w.poke()
}

// run makes rounds until the connection or ctx ends.
func (w *watcher) run(ctx context.Context) {
	defer w.conn.Close()
	defer w.closeInterrupts(nil)
	// A sidecar that has just started knows the claims, but not what their sessions are doing.
	for firstRound := true; ; firstRound = false {
		seats := w.store.seats()
		w.closeInterrupts(seats)
		for _, seat := range seats {
			w.poll(ctx, seat, firstRound)
		}
		w.mu.Lock()
		claims := maps.Clone(w.claims)
		w.mu.Unlock()
		maps.DeleteFunc(w.wakeUps, func(seat string, _ wakeUp) bool { return claims[seat].Wake == "" && w.store.read(ctx, seat).Hooked })
		for _, claim := range claims {
			if claim.Wake != "" && w.adapter != nil {
				w.wake(ctx, claim)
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

// poll declares what the hooks of a seat have not.
func (w *watcher) poll(ctx context.Context, seat string, firstRound bool) {
	s := w.store.read(ctx, seat)
	if s.Session == "" || w.dormant(&s) {
		return
	}
	var observed Declaration
	if w.adapter != nil {
		observed = w.adapter.Observe(ctx, s) // this may take a while, so the seat is not locked
	}
	observed.Session = s.Session
	if observed.Kind != NoEvent || len(s.Handed) > 0 {
		// A failure here or below leaves the work for the next round.
		_ = w.store.update(ctx, seat, func(now *SeatState) error {
			if now.Heard == s.Heard && w.take(now, observed) && (observed.Kind != NoEvent || len(now.Receipts) > 0) {
				now.Behind = true
			}
			s = *now
			return nil
		})
	}
	if s.Behind || firstRound || w.needsInterrupts(seat, s) {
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
	_ = w.store.update(ctx, seat, func(s *SeatState) error {
		if s.Session == "" {
			return nil
		}
		activity := s.activity()
		if s.State == frame.Idle {
			activity.Unwakeable = unwakeable
		}
		if w.needsInterrupts(seat, *s) {
			return w.openInterrupts(ctx, seat, s, activity)
		}
		return w.report(ctx, s, activity)
	})
}
