package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// stopHere ends agents for the operator, or for a role that led to them, and
// waits until they and all that they started are gone. With no roles it ends all that it may.
func (s *Feature) stopHere(ctx context.Context, c *core.Call, roles []string) (_ []frame.Launched, err error) {
	var records []Record
	var marks map[string]bool
	if len(roles) == 0 {
		if marks, err = program.Marks(); err != nil {
			return nil, err
		}
	}
	var stops []<-chan error
	err = c.Do(func(tx *ledger.Tx, who core.Caller) error {
		if len(roles) == 0 {
			records = slices.DeleteFunc(append(Live(tx), Ended(tx)...), func(r Record) bool {
				return !r.ledBy(who) || !r.Ended.IsZero() && !marks[r.Mark()]
			})
		}
		for _, role := range roles {
			r, err := s.launchOf(tx, role)
			if err != nil {
				return err
			}
			if !r.ledBy(who) {
				return frame.Errorf(frame.Forbidden, "%s was launched by %s", role, r.Above[0]).
					WithFix("ask that, or your person, to stop it")
			}
			records = append(records, r)
		}
		stops = s.stopEach(tx, records, who.Role)
		return nil
	})
	if err != nil {
		return nil, err
	}
	records, err = s.awaitStops(ctx, records, stops)
	return outputsOf(records, c.Env), err
}

func (s *Feature) stopEach(tx *ledger.Tx, records []Record, by string) (stops []<-chan error) {
	for _, r := range records {
		stops = append(stops, s.stopLaunch(tx, r, by))
	}
	return stops
}

// awaitStops returns the records once the stops are over and each end is recorded.
func (s *Feature) awaitStops(ctx context.Context, records []Record, stops []<-chan error) (_ []Record, err error) {
	for _, stopped := range stops {
		select {
		case failure := <-stopped:
			err = errors.Join(err, failure)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err != nil {
		return nil, err
	}
	return s.awaitLaunches(ctx, records, func(r Record) bool { return r.Ended.IsZero() }), nil
}

// stopLaunch also takes a launch that has ended, whose agent may have left something running.
func (s *Feature) stopLaunch(tx *ledger.Tx, r Record, by string) <-chan error {
	r.Stopped = true // so that resuming all leaves it out
	r.Save(tx)
	if r.Ended.IsZero() {
		s.mail.Fail(tx, r.TaskID, fmt.Sprintf("%s was stopped by %s before it finished.", r.Role, by), "")
	}
	if r.Seat != "" && r.State.Live() {
		s.releaseSeat(tx, r.Role, by)
	}
	stopped := make(chan error, 1)
	if !r.Ended.IsZero() && isCarriedOn(tx, r) {
		stopped <- nil
		return stopped
	}
	tx.AfterCommit(func() { s.Background(func(ctx context.Context) { stopped <- r.Stop(ctx) }) })
	return stopped
}

// isCarriedOn is true if a live launch has resumed r. Whatever has their common mark is now that one's.
func isCarriedOn(tx *ledger.Tx, r Record) bool {
	return slices.ContainsFunc(Live(tx), func(later Record) bool { return later.Mark() == r.Mark() })
}

// releaseSeat is all that can be done to an agent in a shared process: its turn is stopped, and it loses its role.
func (s *Feature) releaseSeat(tx *ledger.Tx, role, by string) {
	c := s.roles.Newest(role, frame.CanInterrupt)
	if c != nil {
		c.Push(tx, frame.OpInterrupt, frame.Interrupt{From: by, Reason: "stopped"})
	}
	s.roles.Release(tx, s.Claims.Role(role))
}

// launchReleased follows the operator releasing a role that was starting, whose agent can now never mount.
func (s *Feature) launchReleased(tx *ledger.Tx, role string) {
	if r, found := Latest(tx, role); found && r.State == frame.LaunchStarting {
		s.stopLaunch(tx, r, frame.Operator)
	}
}
