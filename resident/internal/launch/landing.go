package launch

import (
	"context"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Landing lands an agent's worktree when its task is done. Package land implements it.
type Landing interface {
	// Permit returns once the caller may have its agents' work landed in the project around dir, which can take the person's answer.
	Permit(ctx context.Context, c *core.Call, dir string) error
	// Plan checks that the worktree at dir can land.
	Plan(ctx context.Context, c *core.Call, dir string) (LandingPlan, error)
}

// A LandingPlan is a landing that is to follow an agent's task.
type LandingPlan struct {
	// Follow is called by the job that gives the role its task.
	Follow func(tx *ledger.Tx, role, task string)
	// Missing says, in a sentence each, what the worktree still lacks in order to land.
	Missing []string
}

// StopIn ends the mounted agents in a worktree that by, a role or the operator, may stop, and what the last agent
// that has ended there left running. It waits until all are gone, and names those that were alive.
func (s *Feature) StopIn(ctx context.Context, worktree, by string) (stopped []string, err error) {
	var records []Record
	var stops []<-chan error
	err = s.Ledger.Do(func(tx *ledger.Tx) error {
		stays := func(r Record) bool {
			return r.Worktree != worktree || r.State == frame.LaunchStarting || by != frame.Operator && !slices.Contains(r.Above, by)
		}
		over := slices.DeleteFunc(Ended(tx), stays)
		records = slices.DeleteFunc(Live(tx), stays)
		stops = s.stopEach(tx, append(over[max(0, len(over)-1):], records...), by)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		stopped = append(stopped, r.Role)
	}
	_, err = s.awaitStops(ctx, records, stops)
	return stopped, err
}
