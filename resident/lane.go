package resident

import (
	"cmp"
	"context"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/lane"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

type laneFeature struct{ *lane.Lanes }

func (s *sidecar) startLane() error {
	s.lane.Lanes = lane.New(s.Place, s.ledger, &s.settings, s.changed)
	s.background(func(ctx context.Context) {
		<-ctx.Done()
		s.lane.Close()
	})
	return nil
}

func (s *sidecar) laneStatus() []frame.LaneStatus { return s.lane.Status() }

func laneTool() tool {
	return slowTool(frame.ToolRunTests, "Run the tests in your worktree, taking turns with other agents. Use this instead of running them in a shell.", anyone, runTests)
}

func runTests(s *sidecar, ctx context.Context, c *call, args frame.RunTestsArgs) (frame.Result[frame.TestRun], error) {
	who := lane.Caller{
		Role: cmp.Or(c.Role, c.Host, "agent"), Session: c.Session, Cwd: c.Cwd, Env: c.Env,
		Permit: func() error { return c.do(mayRunTests) }, Progress: c.progress,
	}
	if err := s.findAgents(c, &who); err != nil {
		return frame.Result[frame.TestRun]{}, err
	}
	run, err := s.lane.Run(ctx, who, args)
	return frame.Result[frame.TestRun]{Text: lane.Text(run), Data: run}, err
}

// findAgents tells the lane where else the caller may be working, and where the other agents are.
func (s *sidecar) findAgents(c *call, who *lane.Caller) (err error) {
	if c.is != operators && c.Role != "" {
		if who.Added, err = s.worktrees.Own(c.Role); err != nil {
			return err
		}
	}
	return s.ledger.Do(func(*ledger.Tx) error {
		for role := range s.claims.Roles() {
			if role.Name != c.Role && !role.Free() {
				who.Others = append(who.Others, role.Cwd)
			} else if role.Name == c.Role && c.is == shells {
				who.AgentCwd = role.Cwd
			}
		}
		return nil
	})
}

func mayRunTests(_ *ledger.Tx, who caller) error {
	return who.refuseReadOnly("run tests", "ask your person to run `bedsit test` in a terminal of their own")
}
