package launch

import (
	"context"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Landing lands an agent's worktree when its task is done. Package land implements it.
type Landing interface {
	// Permit returns once the caller may have its agents' work landed in the project around dir, which can take the person's answer.
	Permit(ctx context.Context, c *core.Call, dir string) error
	// Plan checks that the worktree at dir can land. The job that gives a role its task there then calls follow.
	Plan(ctx context.Context, c *core.Call, dir string) (follow func(tx *ledger.Tx, role, task string), err error)
}

// StopLaunched ends a role's agent if by, a role or the operator, may stop it, and waits until it is gone. It is false for any other.
func (s *Feature) StopLaunched(ctx context.Context, role, by string) (stopped bool, err error) {
	var r Record
	var stopping <-chan error
	err = s.Ledger.Do(func(tx *ledger.Tx) error {
		var found bool
		r, found = Latest(tx, role)
		if found && r.Ended.IsZero() && (by == frame.Operator || slices.Contains(r.Above, by)) {
			stopping = s.stopLaunch(tx, r, by)
		}
		return nil
	})
	if stopping == nil || err != nil {
		return false, err
	}
	select {
	case err = <-stopping:
	case <-ctx.Done():
	}
	for err == nil && r.Ended.IsZero() && pause.For(ctx, 10*time.Millisecond) {
		err = s.Ledger.Do(func(tx *ledger.Tx) error {
			r = r.Reload(tx)
			return nil
		})
	}
	return !r.Ended.IsZero(), err
}
