package resident

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const keptEvents = 200

// view tells onlookers of changes, so that none of them has to poll.
type view struct {
	revision int64
	changed  bool
	// next is closed at the next change; it is nil while nobody watches.
	next      chan struct{}
	events    []frame.Event
	followers map[claim.Process][]*follower
}

// follower is a connection that follows a process's claims, with what it was last told of each seat.
type follower struct {
	conn *conn
	told map[string]frame.Seat
}

func (v *view) publish() {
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

// changed tells watchers of a change that no job made. It must not be called from a job.
func (s *sidecar) changed() { s.ledger.Always(func() { s.view.changed = true }) }

// event logs and remembers why a claim changed or was refused. A refused stock
// plugin redials every second for ever, so a refusal is told only once.
func (s *sidecar) event(tx *ledger.Tx, kind frame.EventKind, role, text string) {
	tx.AfterCommit(func() {
		e := frame.Event{TS: frame.Timestamp(time.Now()), Kind: kind, Role: role, Text: safetext.Printable(text)}
		level := zerolog.InfoLevel
		if kind == frame.EventRefused || kind == frame.EventHeld {
			if slices.ContainsFunc(s.view.events, func(old frame.Event) bool { return old.Text == e.Text }) {
				return
			}
			level = zerolog.WarnLevel
		}
		line := s.Log.WithLevel(level).Str("event", string(kind))
		if role != "" {
			line = line.Str("role", role)
		}
		line.Msg(e.Text)
		s.view.events, s.view.changed = append(latest(s.view.events, keptEvents-1), e), true
	})
}

func latest[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }

func watch(s *sidecar, ctx context.Context, c *call, known frame.Revision) (now frame.Revision, err error) {
	for {
		var next chan struct{}
		err := c.do(func(*ledger.Tx, caller) error {
			if s.view.next == nil {
				s.view.next = make(chan struct{})
			}
			now.Revision, next = s.view.revision, s.view.next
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

func follow(r *request) error {
	args, err := decode[frame.Follow](r)
	if err != nil {
		return err
	}
	s, c := r.conn.s, r.conn
	at := c.ancestor(args.PID)
	if at < 0 {
		return frame.Invalidf("pid", "process %d is not an ancestor of this one", args.PID)
	}
	_ = r.run(anyone, func(*ledger.Tx, caller) (any, error) {
		process := c.lineage[at]
		s.view.drop(c)
		if s.view.followers == nil {
			s.view.followers = map[claim.Process][]*follower{}
		}
		s.view.followers[process] = append(s.view.followers[process], &follower{c, map[string]frame.Seat{}})
		for _, role := range s.claims.HeldBy(process) {
			s.presenceOf(role.Name).reachable = true // its host's own child is here, and can wake it
			s.mail.Touch(role.Name)
		}
		return nil, nil
	})
	return nil
}

func (v *view) tellFollowers(tx *ledger.Tx, p claim.Process, seat frame.Seat) {
	for _, f := range v.followers[p] {
		if f.told[seat.Seat] != seat {
			f.told[seat.Seat] = seat
			f.conn.push(tx, frame.OpResident, seat)
		}
	}
}

func (v *view) drop(c *conn) {
	for _, p := range c.lineage {
		if followers := slices.DeleteFunc(v.followers[p], func(f *follower) bool { return f.conn == c }); len(followers) > 0 {
			v.followers[p] = followers
		} else {
			delete(v.followers, p)
		}
	}
}
