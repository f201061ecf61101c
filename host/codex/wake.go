package codex

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// errLeft keeps a thread from running a turn that nobody would see.
var errLeft = errors.New("its terminal has left the thread; the mail comes with the next prompt")

// Wake implements [hook.Adapter].
func (a *Adapter) Wake(ctx context.Context, m hook.Memory, prompt string) error {
	switch {
	case a.process.Has("exec", "e"):
		return hook.ErrOneShot
	case m.Left:
		return errLeft
	case a.shared:
		return wakeSeat(ctx, m, prompt)
	case m.Interrupted:
		return errors.New("its turn was interrupted, and Codex holds its queue until the next prompt")
	}
	// A private process has no socket. It looks in the queue every ten seconds.
	queue := exec.CommandContext(ctx, a.process.Executable(), "queue", "--thread", m.Session, "--message", prompt)
	queue.Env = a.process.Environ()
	if out, err := queue.CombinedOutput(); err != nil {
		return fmt.Errorf("codex queue failed: %w: %s", err, frame.Excerpt(string(out), 300))
	}
	return nil
}

func wakeSeat(ctx context.Context, m hook.Memory, prompt string) error {
	d, err := dialDaemon(ctx)
	if err != nil {
		return fmt.Errorf("no Codex daemon shows who is attached: %w", err)
	}
	defer d.close()
	if err := d.checkAttached(ctx, m); err != nil {
		return err
	}
	return d.startTurn(ctx, m.Session, prompt)
}

// Interrupt implements [hook.Interrupter].
func (a *Adapter) Interrupt(ctx context.Context, m hook.Memory) error {
	d, err := dialDaemon(ctx)
	if err != nil {
		return err
	}
	defer d.close()
	return d.call(ctx, "turn/interrupt", threadParams{Thread: m.Session, Turn: m.Turn}, new(struct{}))
}

// CanInterrupt implements [hook.Interrupter]. Only the shared daemon has a socket to ask on.
func (a *Adapter) CanInterrupt() bool { return a.process.Option("--listen") == "unix://" }
