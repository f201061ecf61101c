package resident

import (
	"context"
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// stopLaunches ends agents for the operator, or for a role that led to them, and waits until they are gone.
func (s *sidecar) stopLaunches(ctx context.Context, c *call, roles []string) (records []launch.Record, err error) {
	err = c.do(func(tx *ledger.Tx, who caller) error {
		for _, role := range roles {
			r, err := s.launchOf(tx, role)
			if err != nil {
				return err
			}
			if who.is != operators && !slices.Contains(r.Above, who.Role) {
				return frame.Errorf(frame.Forbidden, "%s was launched by %s; ask that, or your person, to stop it", role, r.Above[0])
			}
			records = append(records, r)
		}
		for _, r := range records {
			s.stopLaunch(tx, r, who.Role)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.awaitLaunches(ctx, c, records, func(r launch.Record) bool { return r.Ended.IsZero() }), nil
}

func (s *sidecar) stopLaunch(tx *ledger.Tx, r launch.Record, by string) {
	if !r.Ended.IsZero() {
		return
	}
	r.Stopped = true
	r.Save(tx)
	s.mail.Fail(tx, r.TaskID, fmt.Sprintf("%s was stopped by %s before it finished.", r.Role, by), "")
	tx.AfterCommit(func() { s.background(r.Stop) })
}

// launchReleased follows the operator releasing a role that was starting, whose agent can now never mount.
func (s *sidecar) launchReleased(tx *ledger.Tx, role string) {
	if r, found := launch.Latest(tx, role); found && r.State == frame.LaunchStarting {
		s.stopLaunch(tx, r, frame.Operator)
	}
}
