package machines

import (
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// The pause between two dials grows from the first to the second.
const (
	shortestPause = 100 * time.Millisecond
	longestPause  = 10 * time.Second
)

// cardRest gathers a burst of changes into one card.
const cardRest = 100 * time.Millisecond

// dialer keeps a joined machine connected.
type dialer struct {
	stop func()
	// tried is closed once the first dial has succeeded or failed, and done once the dialer has stopped.
	tried, done chan struct{}
}

// session is one connection to the hub.
type session struct {
	*Feature
	self Self
	conn *hubwire.Conn
	// trouble is what the hub said of its store, until a packet has been stored.
	trouble atomic.Pointer[string]

	rosterLock *semaphore.Weighted
	roster     roster
	// rosterDue holds a value when the roster is known to have changed.
	rosterDue chan struct{}
	// mark starts the packets that this session sends to itself. It is random, so that nobody else can send one.
	mark string
	// unmarked is true if a mark could not be sent, as when the mailbox was full.
	unmarked atomic.Bool

	// surveyLock guards surveyed, the hub's revision up to which this machine has all cards, and nextSurvey.
	surveyLock *semaphore.Weighted
	surveyed   int64
	nextSurvey time.Time
	// stale is true if the last survey failed.
	stale atomic.Bool
}

// startDialer connects a machine that has joined and is not forked. It runs on the writer.
func (f *Feature) startDialer() {
	f.mu.Lock()
	defer f.mu.Unlock()
	id := f.keys.Joined
	if id == nil || f.forked != "" || f.Ctx.Err() != nil {
		return
	}
	ctx, stop := context.WithCancel(f.Ctx)
	d := &dialer{stop: stop, tried: make(chan struct{}), done: make(chan struct{})}
	f.dialer, f.problem = d, nil
	f.Workers.Go(func() {
		tried := sync.OnceFunc(func() { close(d.tried) })
		defer close(d.done)
		defer tried()
		for wait := shortestPause; ; wait = min(wait*3/2, longestPause) {
			lasted, err := f.connect(ctx, id, tried)
			if ctx.Err() != nil {
				return
			}
			f.noteProblem(id, err)
			tried()
			if lasted > time.Second {
				wait = shortestPause
			}
			pause.For(ctx, wait/2+mathrand.N(wait/2)) // so that machines do not all dial at once
		}
	})
}

// stopDialer returns once there is no connection, and none will be made.
func (f *Feature) stopDialer() {
	f.mu.Lock()
	d := f.dialer
	f.dialer = nil
	f.mu.Unlock()
	if d != nil {
		d.stop()
		<-d.done
	}
}

// awaitFirstDial waits until it is known whether the hub can be reached, or ctx ends.
func (f *Feature) awaitFirstDial(ctx context.Context) {
	f.mu.Lock()
	d := f.dialer
	f.mu.Unlock()
	if d != nil {
		select {
		case <-d.tried:
		case <-ctx.Done():
		}
	}
}

// noteProblem records why there is no connection, and tells the person once of a cause that will not pass by itself.
func (f *Feature) noteProblem(id *identity, err error) {
	problem := *frame.AsError(err)
	switch problem.Code {
	case frame.CodeInternal:
		problem.Code = frame.CodeMachineUnreachable
		if f.ownHubIsDown(id) {
			problem = *frame.Errorf(problem.Code, "the hub, which belongs on this machine, is not running").WithFix("a person can run `bedsit hub up`")
		}
	case frame.Unauthorized:
		problem = *frame.Errorf(frame.Unauthorized, "the hub no longer admits this machine, which was removed or replaced").
			WithFix("run `bedsit invite %s` on the hub's machine and `bedsit join` here, or else `bedsit leave --force`", id.Name)
	}
	f.mu.Lock()
	before := f.problem
	f.problem = &problem
	f.mu.Unlock()
	if before != nil && before.Code == problem.Code {
		return
	}
	f.Log.Warn().Str("code", string(problem.Code)).Msg(problem.Message)
	unasked := f.changing.TryAcquire(1) // a join or a leave gives its own answer
	if unasked {
		f.changing.Release(1)
	}
	_ = f.Ledger.Do(func(tx *ledger.Tx) error { // it writes nothing
		f.MarkChanged()
		if unasked && problem.Code != frame.CodeMachineUnreachable {
			f.Sidecar.Publish(tx, frame.Event{Kind: frame.EventMachine, ID: id.Name, Outcome: string(problem.Code), Text: problem.Message, NeedsYou: true})
		}
		return nil
	})
}

// connect runs one session to its end, and returns how long it was connected.
func (f *Feature) connect(ctx context.Context, id *identity, connected func()) (time.Duration, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	conn, err := hubwire.Dial(ctx, id.Hub, id.Name, id.Secret.Signer())
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	s := &session{
		Feature: f, self: id.self(), conn: conn, mark: rand.Text(), rosterDue: make(chan struct{}, 1),
		rosterLock: semaphore.NewWeighted(1), surveyLock: semaphore.NewWeighted(1),
		roster: roster{marked: map[string]bool{}, drained: map[string]bool{}},
	}
	news := make(chan *nats.Msg, 1)
	if _, err := conn.NATS.ChanSubscribe(hubwire.News, news); err != nil {
		return 0, err
	}
	mailbox, err := conn.Open(ctx)
	if err != nil {
		return 0, err
	}
	if mailbox.Trouble != "" {
		s.trouble.Store(&mailbox.Trouble)
	}
	cards := &cardSender{session: s}
	f.forgetWhoIsOnline()
	if err := cards.send(ctx, true); err != nil {
		return 0, err
	}
	if err := s.syncRoster(ctx); err != nil {
		return 0, err
	}
	if err := s.fetchWanted(ctx); err != nil {
		return 0, err
	}
	defer func() { // if the batch fails, every feature loads its state again
		_ = f.setSession(nil, func(tx *ledger.Tx) { f.Disconnected.Emit(tx, struct{}{}) })
	}()
	if err := f.setSession(s, func(tx *ledger.Tx) { f.Connected.Emit(tx, Connection{Store: mailbox.Store}) }); err != nil {
		return 0, err
	}
	f.Log.Info().Str("hub", id.Hub.URL).Str("machine", id.Name).Msg("connected")
	connected()
	began := time.Now()
	group.Go(func() error { return s.receive(ctx, mailbox) })
	group.Go(func() error { s.keepFresh(ctx, cards, news); return nil })
	err = group.Wait()
	return time.Since(began), err
}

func (f *Feature) setSession(s *session, announce func(*ledger.Tx)) error {
	f.mu.Lock()
	f.session, f.problem = s, nil
	f.mu.Unlock()
	return f.Ledger.Do(func(tx *ledger.Tx) error {
		announce(tx)
		f.MarkChanged()
		return nil
	})
}

// keepFresh sends this machine's card and fetches what has changed. A request that fails is made
// again within a minute. It does not end the session, since a cluster carries mail without the hub.
func (s *session) keepFresh(ctx context.Context, cards *cardSender, news <-chan *nats.Msg) {
	minute := time.NewTicker(hubwire.CardEvery)
	defer minute.Stop()
	cardDue := s.cardDue
	var rested <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-cardDue:
			_ = cards.send(ctx, false)
			cardDue, rested = nil, time.After(cardRest)
		case <-rested:
			cardDue = s.cardDue
		case <-s.rosterDue:
			_ = s.syncRoster(ctx)
		case <-news:
			_ = s.syncRoster(ctx)
			if s.conn.Clustered() { // the hub may have started again, with no cards
				_ = cards.send(ctx, true)
			}
		case <-minute.C:
			_ = errors.Join(s.syncRoster(ctx), cards.send(ctx, true), s.fetchWanted(ctx))
		}
	}
}
