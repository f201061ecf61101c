package resident

import (
	"context"

	"github.com/bedsit-dev/bedsit/frame"
)

// frameBudget is the memory for large frames that are still arriving. When it is used up, further ones wait their turn.
const frameBudget = 8 * frame.MaxFrame

// frameGuard ends a connection whose frame does not arrive in time, and charges the frame to the shared budget.
type frameGuard struct {
	conn *conn

	// These last from Begin to End.
	ctx        context.Context
	cancel     context.CancelFunc
	stopHangUp func() bool
	reserved   int64
}

func (g *frameGuard) Begin() {
	g.ctx, g.cancel = context.WithTimeout(g.conn.Ctx, frame.FrameTimeout)
	g.stopHangUp = context.AfterFunc(g.ctx, g.conn.HangUp)
}

func (g *frameGuard) Reserve(size int) error {
	err := g.conn.s.frameBudget.Acquire(g.ctx, int64(size))
	if err == nil {
		g.reserved = int64(size)
	}
	return err
}

func (g *frameGuard) End() {
	if !g.stopHangUp() && g.conn.Ctx.Err() == nil {
		g.conn.s.Log.Warn().Int("pid", g.conn.PID).Msg("dropped a connection whose frame did not arrive in time")
	}
	g.cancel()
	g.conn.s.frameBudget.Release(g.reserved)
	g.reserved = 0
	g.conn.s.idleMemory.noteWork()
}
