package launch

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// asker is whom a batch is launched for: a caller here, or a role on another machine.
type asker struct {
	core.Caller
	env program.Env
	// call is nil for another machine.
	call *core.Call
	// do runs apply on the writer if the asker still has its rights.
	do       func(apply func(tx *ledger.Tx, now core.Caller) error) error
	progress func(text string)
	// above returns the roles that lead to its agents: itself, and those that led to it.
	above func(tx *ledger.Tx) []string
	// worktrees has the role and the rights with which its worktrees are added.
	worktrees workspace.Caller
	// hand gives the agents that have just been recorded their tasks, and fills in the ids.
	hand func(tx *ledger.Tx, records []Record, agents []*pendingAgent) error
}

func (s *Feature) askerOf(c *core.Call) asker {
	gates := s.worktrees.CallerOf(c)
	return asker{
		Caller: c.Caller, env: c.Env, call: c, progress: c.Progress,
		worktrees: workspace.Caller{Role: c.Mailbox(), AllowSetup: gates.AllowSetup, MayRun: gates.MayRun},
		do: func(apply func(*ledger.Tx, core.Caller) error) error {
			read := s.mail.ReadSettings(c.Project)
			err := c.Do(func(tx *ledger.Tx, now core.Caller) error {
				s.mail.UseSettings(read)
				return apply(tx, now)
			})
			if frame.CodeOf(err) == frame.NotResident {
				return frame.Errorf(frame.ParentNotActive, "nothing was launched: %s", frame.AsError(err).Message)
			}
			return err
		},
		above: func(tx *ledger.Tx) []string {
			roles := []string{c.Role}
			if own, found := Latest(tx, c.Role); found && own.Ended.IsZero() {
				roles = append(roles, own.Above...)
			}
			return roles
		},
		hand: s.sendTasks,
	}
}

func (s *Feature) sendTasks(tx *ledger.Tx, records []Record, agents []*pendingAgent) error {
	for n, a := range agents {
		if a.Task == "" {
			continue
		}
		r := &records[n]
		sent, err := s.mail.Send(tx, mail.Draft{From: r.Above[0], To: []string{r.Role}, Kind: frame.Task, Text: a.Task})
		if err != nil {
			return err
		}
		r.TaskID = sent[0].TaskID
		if a.landing.Follow != nil {
			a.landing.Follow(tx, r.Role, r.TaskID)
		}
	}
	return nil
}
