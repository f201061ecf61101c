package lane

import (
	"cmp"
	"context"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// Feature joins the test lanes to the sidecar.
type Feature struct {
	*core.Sidecar
	// Lanes is nil until the sidecar starts.
	Lanes *Lanes
	// Approvals decides whether an agent that cannot run commands by itself may run the tests.
	Approvals *approvals.Queue

	worktrees *workspace.Feature
	started   chan struct{}
}

// Register adds the test lanes to a sidecar.
func Register(sidecar *core.Sidecar, worktrees *workspace.Feature) *Feature {
	s := &Feature{Sidecar: sidecar, worktrees: worktrees, started: make(chan struct{})}
	s.AddTool(core.SlowTool(frame.ToolRunTests, "Run the tests in your worktree, taking turns with other agents. Use this instead of running them in a shell.", core.Anyone, s.runTests))
	s.OnStart(s.start)
	worktrees.KeepTestsOut = func(dir string) ([]string, func()) {
		<-s.started // the recovery of worktrees starts first
		return s.Lanes.KeepOut(dir)
	}
	return s
}

func (s *Feature) start() error {
	s.Lanes = New(s.Place, s.Ledger, &s.Settings, func() { s.Ledger.Always(s.MarkChanged) })
	close(s.started)
	s.Background(func(ctx context.Context) {
		<-ctx.Done()
		s.Lanes.Close()
	})
	return nil
}

func (s *Feature) runTests(ctx context.Context, c *core.Call, args frame.RunTestsArgs) (frame.Result[frame.TestRun], error) {
	who := Caller{
		Role: cmp.Or(c.Role, c.Host, "agent"), Session: c.Session, Cwd: c.Cwd, Env: c.Env,
		Permit: func() error { return c.Do(mayRunTests) }, Progress: c.Progress,
	}
	who.Approve = func(ctx context.Context, root, commands string) error {
		return s.Approvals.MayRun(ctx, c, approvals.Run{Action: "run tests", Dir: root, Text: commands})
	}
	who.FindWorktree = func(ctx context.Context, name string) (string, error) {
		return s.worktrees.Manager.Resolve(ctx, s.worktrees.CallerOf(c), name)
	}
	if err := s.findAgents(c, &who); err != nil {
		return frame.Result[frame.TestRun]{}, err
	}
	run, err := s.Lanes.Run(ctx, who, args)
	if err == nil && run.History == "" && len(run.Runners) > 0 {
		s.publish(who.Role, run)
	}
	return frame.Result[frame.TestRun]{Text: Text(run), Data: run}, err
}

func (s *Feature) publish(role string, run frame.TestRun) {
	event := frame.Event{Kind: frame.EventTests, Role: role, Outcome: outcome(run), Text: counts(run.Summary) + " in " + run.Root}
	_ = s.Ledger.Do(func(tx *ledger.Tx) error { // the caller gets its result even so
		s.Publish(tx, event)
		return nil
	})
}

// findAgents tells the lane where else the caller may be working, and where the other agents are.
func (s *Feature) findAgents(c *core.Call, who *Caller) (err error) {
	if c.Is != core.Operators && c.Role != "" {
		if who.Added, err = s.worktrees.Manager.Own(c.Role); err != nil {
			return err
		}
	}
	return s.Ledger.Do(func(*ledger.Tx) error {
		for role := range s.Claims.Roles() {
			if role.Name != c.Role && !role.Free() {
				who.Others = append(who.Others, role.Cwd)
			} else if role.Name == c.Role && c.Is == core.Shells {
				who.AgentCwd = role.Cwd
			}
		}
		return nil
	})
}

func mayRunTests(_ *ledger.Tx, who core.Caller) error {
	return who.RefuseReadOnly("run tests", "ask your person to run `bedsit test` in a terminal of their own")
}
