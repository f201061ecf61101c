package hook

import (
	"context"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

// interruptConn is the connection on which a session's interrupts arrive. For a
// session without one, the sidecar tells the caller that its host cannot be interrupted.
type interruptConn struct {
	session string
	conn    *host.Conn // nil if the session was refused
}

// needsInterrupts reports whether a seat's turns can be stopped, and its session has no connection for that yet.
func (w *watcher) needsInterrupts(seat string, s SeatState) bool {
	interrupter, ok := w.adapter.(Interrupter)
	if !ok || !interrupter.CanInterrupt() || s.Left {
		return false
	}
	// A session that starts again may have a new generation.
	return w.interrupts[seat].session != s.Session || s.Behind && s.Reason != ""
}

// openInterrupts reports the activity on a connection that it keeps. The seat must be locked.
func (w *watcher) openInterrupts(ctx context.Context, seat string, s *SeatState, activity frame.Activity) error {
	link := *w.Link
	link.options.Hello.Capabilities = []frame.Capability{frame.CanInterrupt}
	link.options.OnPush = func(p host.Push) {
		if p.Op == frame.OpInterrupt {
			w.interrupt(seat)
		}
	}
	conn, _, err := link.sync(ctx, s, activity)
	if err != nil && !host.IsFinal(err) {
		return err // the next round tries again
	}
	w.interrupts[seat].close()
	w.interrupts[seat] = interruptConn{s.Session, conn}
	return nil
}

func (w *watcher) interrupt(seat string) {
	ctx, cancel := context.WithTimeout(context.Background(), firstRetry)
	defer cancel()
	s := w.store.read(ctx, seat)
	if s.Session != "" && s.State != frame.Idle {
		_ = w.adapter.(Interrupter).Interrupt(ctx, s) // the turn may have ended meanwhile
	}
}

// closeInterrupts closes the connections of all seats but these.
func (w *watcher) closeInterrupts(except []string) {
	for seat, open := range w.interrupts {
		if !slices.Contains(except, seat) {
			open.close()
			delete(w.interrupts, seat)
		}
	}
}

func (c interruptConn) close() {
	if c.conn != nil {
		c.conn.Close()
	}
}
