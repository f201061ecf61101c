package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

const (
	// maxOpenOrders bounds the orders of one machine that are being worked on.
	maxOpenOrders = 32
	// maxAbove is far more than any launch.max_depth would admit.
	maxAbove = 100
)

// takeOrder stores an order from another machine, so that a restart carries on with it.
func (s *Feature) takeOrder(tx *ledger.Tx, from string, o order) error {
	ceiling, err := s.ceilingFor(from)
	if err = cmp.Or(err, o.check()); err != nil {
		return err
	}
	for _, a := range o.Agents {
		code := a.Agent.Modes().Or(frame.Narrowest()).Escalation(ceiling)
		if code != "" {
			return frame.Errorf(code, "%s may launch in %s at most", from, ceiling.Runtime).WithFix("leave the mode out to get that")
		}
	}
	if tx.Int(`SELECT count(*) FROM orders_taken WHERE machine = ?`, from) >= maxOpenOrders {
		return frame.Errorf(frame.Forbidden, "%d of your machine's launches are still being prepared", maxOpenOrders).WithFix("try again when they have started")
	}
	if tx.Exec(`INSERT OR IGNORE INTO orders_taken VALUES (?, ?, ?)`, from, o.ID, encode(o)) > 0 {
		tx.AfterCommit(func() { s.Background(func(ctx context.Context) { s.carryOut(ctx, from, o) }) })
	}
	return nil
}

func (o order) check() error {
	if len(o.Agents) == 0 || len(o.Agents) > frame.MaxLaunchBatch || len(o.Above) == 0 || len(o.Above) > maxAbove {
		return frame.Invalidf("agents", "a launch needs a launcher, and from 1 to %d agents", frame.MaxLaunchBatch)
	}
	for _, a := range o.Agents {
		if a.Letter != nil && (!a.Letter.AssignsTask() || a.Letter.From != o.Above[0]) {
			return frame.Invalidf("task", "what comes with the launch is no task of its launcher's")
		}
	}
	return cmp.Or(o.Modes.Check(), checkAsker(o.Above[0]))
}

func checkAsker(role string) error {
	if role == frame.Operator {
		return nil
	}
	return claim.CheckRole(role)
}

// ceilingFor returns the most that a machine may launch here, or refuses it.
func (s *Feature) ceilingFor(machine string) (frame.Modes, error) {
	allowance, allowed := s.remotes.Allowance(machine)
	if !allowed || !allowance.Launch {
		return frame.Modes{}, frame.Errorf(frame.MachineDenied, "%s has not been allowed to launch", machine).
			WithFix("a person can run `bedsit allow --machine %s --launch` there, which is as good as giving it a shell", machine)
	}
	return frame.Modes{Runtime: allowance.Mode}.Or(frame.Broadest()), nil
}

// resumeOrders carries on with the orders that the last sidecar left.
func (s *Feature) resumeOrders() error {
	return s.Ledger.Do(func(tx *ledger.Tx) error {
		for row := range tx.Rows(`SELECT machine, record FROM orders_taken`) {
			from, o := row.Text(0), order{}
			if json.Unmarshal(row.Blob(1), &o) == nil && o.check() == nil { // salvage may have kept a damaged one
				s.Background(func(ctx context.Context) { s.carryOut(ctx, from, o) })
			}
		}
		return nil
	})
}

// carryOut launches an order's agents and answers. If the sidecar stops first, the order stays for the next one.
func (s *Feature) carryOut(ctx context.Context, from string, o order) {
	b := &batch{s: s, by: s.askerOfOrder(from, o), request: NewRequest(from, "", o.ID)}
	err := b.prepareOrder(ctx, o)
	var records []Record
	if err == nil {
		records, err = b.launchOrUndo(ctx)
	}
	if err == nil {
		s.answerWith(ctx, from, answer{ID: o.ID, Agents: outputsOf(s.awaitMounts(ctx, records), b.env)})
	} else if ctx.Err() == nil {
		s.RetryUntilStored(ctx, func(tx *ledger.Tx) { s.closeOrder(tx, from, answer{ID: o.ID, Refusal: frame.AsError(err)}) })
	}
}

func (s *Feature) answerWith(ctx context.Context, machine string, a answer) {
	s.RetryUntilStored(ctx, func(tx *ledger.Tx) { s.answers.Append(tx, machine, "", a) })
}

// closeOrder answers an order, unless its link has ended.
func (s *Feature) closeOrder(tx *ledger.Tx, from string, a answer) {
	if tx.Exec(`DELETE FROM orders_taken WHERE machine = ? AND id = ?`, from, a.ID) > 0 {
		s.answers.Append(tx, from, "", a)
	}
}

// prepareOrder finds each agent's project, and fetches its base.
func (b *batch) prepareOrder(ctx context.Context, o order) (err error) {
	var projects []string
	err = b.by.do(func(tx *ledger.Tx, now core.Caller) error {
		if len(Accepted(tx, b.request)) > 0 { // a restore brings back old orders, and keeps the launches
			return frame.Errorf(frame.Conflict, "this launch was made once already, before the ledger was restored")
		}
		b.by.Modes, projects = now.Modes, b.s.projects.Paths()
		return nil
	})
	if err != nil {
		return err
	}
	if b.by.env, err = b.s.loginEnv(ctx); err != nil {
		return err
	}
	b.by.worktrees.MayRun = func(ctx context.Context, checkout string) error {
		if approvals.RunsUnasked(b.by.Modes) {
			return nil
		}
		return b.s.worktrees.SetupIfAllowed(ctx, checkout, "")
	}
	projects = slices.DeleteFunc(projects, func(path string) bool { return !b.s.members.Shares(path) })
	for n := range o.Agents {
		b.agents = append(b.agents, &pendingAgent{LaunchAgent: o.Agents[n].Agent, id: b.request.ID(n)})
	}
	found := map[string]clone{}
	return b.each(func(n int, a *pendingAgent) (err error) {
		from := o.Agents[n].Source
		a.Task = ""
		if o.Agents[n].Letter != nil {
			a.Task = o.Agents[n].Letter.Text
		}
		if a.LaunchAgent, err = checkElsewhere(a.LaunchAgent); err != nil {
			return err
		}
		here, known := found[encode(from)]
		if !known {
			if here, err = from.findClone(ctx, b.by.env, projects); err != nil {
				return err
			}
			found[encode(from)] = here
		}
		a.project, a.Base = here.project, from.Origin
		if !a.FromOrigin {
			a.Base, err = b.s.baseFor(ctx, here, from, a.Branch)
		}
		return err
	})
}

// askerOfOrder returns the launcher of an order. What it says of itself can only narrow its machine's allowance.
func (s *Feature) askerOfOrder(from string, o order) asker {
	above := slices.Clone(o.Above)
	for i, address := range above {
		if _, machine := frame.SplitAddress(address); machine == "" {
			above[i] = frame.JoinAddress(address, from)
		}
	}
	who := core.Caller{Is: core.Residents, Role: above[0], Modes: o.Modes.Or(frame.Narrowest())}
	if o.Above[0] == frame.Operator {
		who.Is = core.Operators
	}
	return asker{
		Caller: who, progress: func(string) {},
		above:     func(*ledger.Tx) []string { return above },
		worktrees: workspace.Caller{Role: who.Role, AllowSetup: s.worktrees.SetupIfAllowed},
		do: func(apply func(*ledger.Tx, core.Caller) error) error {
			return s.Ledger.Do(func(tx *ledger.Tx) error {
				ceiling, err := s.ceilingFor(from)
				if err != nil {
					return err
				}
				if tx.Int(`SELECT count(*) FROM orders_taken WHERE machine = ? AND id = ?`, from, o.ID) == 0 {
					return frame.Errorf(frame.UnknownMachine, "the link with %s has ended", from)
				}
				now := who
				now.Modes = who.Modes.Within(ceiling)
				return apply(tx, now)
			})
		},
		hand: func(tx *ledger.Tx, records []Record, _ []*pendingAgent) error {
			return s.acceptOrder(tx, from, o, records)
		},
	}
}

// acceptOrder answers before it stores the tasks, so that the launcher's ledger has them before any receipt or result.
func (s *Feature) acceptOrder(tx *ledger.Tx, from string, o order, records []Record) error {
	accepted := answer{ID: o.ID}
	for n := range records {
		if o.Agents[n].Letter != nil {
			records[n].TaskID = o.Agents[n].Letter.Task.Task
		}
		accepted.Agents = append(accepted.Agents, records[n].Launched)
	}
	s.closeOrder(tx, from, accepted)
	for n, a := range o.Agents {
		if a.Letter == nil {
			continue
		}
		if err := s.remotes.TakeEnclosed(tx, from, *a.Letter, records[n].Role); err != nil {
			return err
		}
	}
	return nil
}
