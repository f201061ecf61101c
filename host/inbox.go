package host

import (
	"context"
	"sync"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/frame"
)

// inbox passes mail from a connection's reader to the goroutine that delivers
// it. The sidecar bounds it, by pushing only so much without a receipt.
type inbox struct {
	mu      sync.Mutex
	queue   []Push
	arrived chan struct{}
	// catchUp asks for a further round of delivery, after which the channel sent is closed.
	catchUp chan chan struct{}
}

func (in *inbox) add(p Push) {
	in.mu.Lock()
	in.queue = append(in.queue, p)
	in.mu.Unlock()
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

func (in *inbox) take() []Push {
	in.mu.Lock()
	defer in.mu.Unlock()
	queue := in.queue
	in.queue = nil
	return queue
}

// recent remembers at least as many ids as a role can be owed.
type recent struct{ young, old map[uuid.UUID]bool }

func (r *recent) has(id uuid.UUID) bool { return r.young[id] || r.old[id] }

func (r *recent) add(id uuid.UUID) {
	if r.young == nil || len(r.young) >= frame.MaxUnread {
		r.young, r.old = map[uuid.UUID]bool{}, r.young
	}
	r.young[id] = true
}

func (s *Session) deliver() {
	var delivered recent
	for {
		var caughtUp chan struct{}
		select {
		case <-s.ctx.Done():
			return
		case <-s.inbox.arrived:
		case caughtUp = <-s.inbox.catchUp:
		}
		for _, push := range s.inbox.take() {
			var assign frame.Assign
			// What was pushed to a session that has since been replaced is pushed again.
			if s.ctx.Err() != nil || push.Decode(&assign) != nil || assign.Generation < s.Welcome().Generation {
				continue
			}
			var refusal error
			if id, err := uuid.Parse(assign.Envelope.ID); err != nil || !delivered.has(id) {
				refusal = s.config.OnMail(assign)
				if refusal == nil {
					delivered.add(id)
				}
			}
			// If this is lost, the message comes again and is answered then.
			_ = s.attempt(s.ctx, false, func(c *Conn) error {
				if refusal != nil {
					return c.Notify(frame.OpAck, frame.Ack{TaskID: assign.Envelope.ID, Accepted: new(false), Reason: refusal.Error()})
				}
				return c.Ack(assign.Envelope.ID)
			})
		}
		if caughtUp != nil {
			close(caughtUp)
		}
	}
}

// CatchUp returns once the mail pushed so far has been through OnMail and its receipts
// are sent, so that an answer or a goodbye cannot overtake them. OnMail must not call it.
func (s *Session) CatchUp(ctx context.Context) error {
	err := s.attempt(ctx, true, func(c *Conn) error { return c.Request(ctx, frame.OpPing, nil, nil) })
	if err != nil || s.config.OnMail == nil {
		return err
	}
	for ask, caughtUp := s.inbox.catchUp, make(chan struct{}); ; {
		select {
		case ask <- caughtUp:
			ask = nil
		case <-caughtUp:
			return nil
		case <-s.ctx.Done():
			return s.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
