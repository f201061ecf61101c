package codex

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// errLeft keeps a thread from running a turn that nobody would see.
var errLeft = errors.New("its terminal has left the thread; the mail comes with the next prompt")

// Observe implements [hook.Adapter]. Codex runs no hook when a turn fails, and
// its daemon none for a minute after a terminal has closed.
func (a *Adapter) Observe(ctx context.Context, s hook.SeatState) hook.Declaration {
	switch {
	case s.State != frame.Idle && a.TurnIsOver(s, s.Turn):
		return hook.Declaration{Kind: hook.Halted, Failure: lastFailure(s.Transcript, s.Turn)}
	case s.State == frame.Idle && a.route == shared && a.terminalHasClosed(ctx, s):
		return hook.Declaration{Kind: hook.Unloaded}
	}
	return hook.Declaration{}
}

// Wake implements [hook.Adapter].
func (a *Adapter) Wake(ctx context.Context, s hook.SeatState, prompt string) error {
	switch {
	case a.oneShot():
		return hook.ErrOneShot
	case s.Left:
		return errLeft
	case !s.Hooked && a.route != private: // nothing tells whether it is idle
		return hook.ErrNoHooks
	case a.route == alone:
		return a.queue(ctx, s, prompt)
	}
	server, err := dialServer(ctx, a.socket)
	if err != nil {
		return err
	}
	defer server.close()
	if a.route == shared {
		if err := checkAttached(ctx, server, s); err != nil {
			return err
		}
	}
	return server.startTurn(ctx, s.Session, prompt)
}

// queue wakes a Codex that has no socket. It looks in its queue every ten seconds.
func (a *Adapter) queue(ctx context.Context, s hook.SeatState, prompt string) error {
	if s.Interrupted {
		return errors.New("its turn was interrupted, and Codex holds its queue until the next prompt")
	}
	queue := exec.CommandContext(ctx, a.program, "queue", "--thread", s.Session, "--message", prompt)
	queue.Env = peer.Environ(a.codex.PID)
	if out, err := queue.CombinedOutput(); err != nil {
		return fmt.Errorf("codex queue failed: %w: %s", err, safetext.Excerpt(string(out), 300))
	}
	return nil
}

// CanInterrupt implements [hook.Interrupter].
func (a *Adapter) CanInterrupt() bool { return a.socket != "" }

// Interrupt implements [hook.Interrupter].
func (a *Adapter) Interrupt(ctx context.Context, s hook.SeatState) error {
	server, err := dialServer(ctx, a.socket)
	if err != nil {
		return err
	}
	defer server.close()
	return server.call(ctx, "turn/interrupt", threadParams{Thread: s.Session, Turn: s.Turn}, new(struct{}))
}
