package launch

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// commandTime is how long a call waits for the answer to a command, which a restart over there can lose.
const commandTime = time.Minute

// locate splits an address. The machine is "" for a role on this one.
func (s *Feature) locate(address string) (role, machine string) {
	role, machine = frame.SplitAddress(address)
	self, _ := s.members.Self()
	if machine == self.Name {
		return role, ""
	}
	return role, machine
}

// stop ends launched agents wherever they are. With no roles it ends all that the caller may.
func (s *Feature) stop(ctx context.Context, c *core.Call, addresses []string) (result frame.Result[frame.Launches], err error) {
	all, roles := len(addresses) == 0, map[string][]string{}
	for _, address := range addresses {
		role, machine := s.locate(address)
		roles[machine] = append(roles[machine], role)
	}
	if all {
		err = c.Do(func(tx *ledger.Tx, _ core.Caller) error {
			roles[""] = nil
			for row := range tx.Rows(`SELECT DISTINCT machine FROM orders_sent`) {
				roles[row.Text(0)] = nil
			}
			return nil
		})
	}
	var stopped []frame.Launched
	var remarks []string
	for _, machine := range slices.Sorted(maps.Keys(roles)) {
		if err != nil {
			break
		}
		var agents []frame.Launched
		if machine == "" {
			agents, err = s.stopHere(ctx, c, roles[machine])
		} else {
			agents, err = s.command(ctx, c, machine, command{Stop: roles[machine], StopAll: all})
		}
		if all && machine != "" && err != nil { // a machine that is away must not keep this from working
			remarks, err = append(remarks, "Agents on "+machine+" may still run: "+frame.AsError(err).Message), nil
		}
		stopped = append(stopped, agents...)
	}
	if err != nil && len(stopped) > 0 {
		refusal := *frame.AsError(err)
		refusal.Message = reportOf(stopped, false).Text + " The others were not stopped: " + refusal.Message
		return result, &refusal
	}
	return reportOf(stopped, false, remarks...), err
}

// command sends a command to a machine that can be reached, and returns its answer.
func (s *Feature) command(ctx context.Context, c *core.Call, machine string, cmd command) ([]frame.Launched, error) {
	if err := s.reach(ctx, machine); err != nil {
		return nil, err
	}
	cmd.ID, cmd.By = rand.Text(), c.Role
	q, answers := question{machine, cmd.ID}, make(chan answer, 1)
	defer s.Ledger.Always(func() { s.stopAwaiting(q, answers) })
	err := c.Do(func(tx *ledger.Tx, _ core.Caller) error {
		s.commands.Append(tx, machine, cmd.ID, cmd)
		s.awaited[q] = answers
		return nil
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, commandTime, unreachable(machine))
	defer cancel()
	return s.awaitAnswer(ctx, machine, answers)
}

// takeCommand obeys a role on another machine, for the agents that it has led to. That machine's person may act for all its roles.
func (s *Feature) takeCommand(tx *ledger.Tx, from string, cmd command) error {
	if err := checkAsker(cmd.By); err != nil {
		return err
	}
	by := frame.JoinAddress(cmd.By, from)
	leads := func(r Record) bool {
		return slices.ContainsFunc(r.Above, func(address string) bool {
			_, machine := frame.SplitAddress(address)
			return address == by || cmd.By == frame.Operator && machine == from
		})
	}
	if cmd.Output != "" {
		return s.answerOutput(tx, from, cmd, leads)
	}
	var records []Record
	if cmd.StopAll {
		records = slices.DeleteFunc(Live(tx), func(r Record) bool { return !leads(r) })
	}
	for _, role := range slices.Compact(slices.Sorted(slices.Values(cmd.Stop))) {
		r, err := ledFrom(tx, role, leads)
		if err != nil {
			return err
		}
		records = append(records, r)
	}
	stops := s.stopEach(tx, records, by)
	s.answerLater(tx, from, cmd.ID, func(ctx context.Context) ([]frame.Launched, error) {
		ended, err := s.awaitStops(ctx, records, stops)
		return outputsOf(ended, nil), err
	})
	return nil
}

// ledFrom gives one refusal for every role that is not the asker's, so that it learns nothing of what is not shared.
func ledFrom(tx *ledger.Tx, role string, leads func(Record) bool) (Record, error) {
	r, found := Latest(tx, role)
	if !found || !leads(r) {
		return r, frame.Errorf(frame.Forbidden, "you have launched no agent named %.80q", role).WithFix("write to it instead, or ask a person on that machine")
	}
	return r, nil
}

func (s *Feature) answerOutput(tx *ledger.Tx, from string, cmd command, leads func(Record) bool) error {
	if _, err := s.ceilingFor(from); err != nil {
		return err
	}
	r, err := ledFrom(tx, cmd.Output, leads)
	if err != nil {
		return err
	}
	s.answerLater(tx, from, cmd.ID, func(ctx context.Context) (_ []frame.Launched, err error) {
		env, err := s.loginEnv(ctx)
		if err == nil {
			r.Output, err = r.recentOutput(env, maxOutput)
		}
		return []frame.Launched{r.Launched}, err
	})
	return nil
}

// answerLater answers a command with what work returns, off the writer.
func (s *Feature) answerLater(tx *ledger.Tx, machine, id string, work func(context.Context) ([]frame.Launched, error)) {
	tx.AfterCommit(func() {
		s.Background(func(ctx context.Context) {
			agents, err := work(ctx)
			if err != nil {
				s.answerWith(ctx, machine, answer{ID: id, Refusal: frame.AsError(err)})
			} else {
				s.answerWith(ctx, machine, answer{ID: id, Agents: agents})
			}
		})
	})
}
