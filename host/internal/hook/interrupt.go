package hook

import (
	"context"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

// keepLines holds one connection for each seat whose turn can be stopped. For
// any other session the sidecar tells the caller that its host cannot do that.
func (w *watcher) keepLines(ctx context.Context, held map[string]frame.Seat) {
	for seat, line := range w.lines {
		if _, ok := held[seat]; !ok {
			line.Close()
			delete(w.lines, seat)
		}
	}
	interrupter, can := w.adapter.(Interrupter)
	for seat := range held {
		if can && interrupter.CanInterrupt() && w.lines[seat] == nil {
			w.openLine(ctx, seat, interrupter)
		}
	}
}

func (w *watcher) openLine(ctx context.Context, seat string, interrupter Interrupter) {
	link := *w.Link
	link.options.Hello.Capabilities = []frame.Capability{frame.CanInterrupt}
	link.options.OnPush = func(p host.Push) {
		if p.Op != frame.OpInterrupt {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, firstRetry)
		defer cancel()
		if m := w.store.read(ctx, seat); m.Session != "" && m.State != frame.Idle {
			_ = interrupter.Interrupt(ctx, m) // the turn may have ended meanwhile
		}
	}
	dialling, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Under the lock, or this hello could take back a seat that has just been given up.
	_ = w.store.update(dialling, seat, func(m *Memory) error {
		if !m.Hooked || m.Left {
			return nil
		}
		line, _, err := link.tell(dialling, m, m.activity(Unknown))
		if err == nil {
			w.lines[seat] = line
		}
		return err // the next round tries again
	})
}
