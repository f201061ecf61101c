package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
)

// ordersKept is how long a request id is remembered for a launch on another machine.
const ordersKept = 30 * 24 * time.Hour

// sentOrder is what the launcher's ledger keeps of an order, unless that is refused.
type sentOrder struct {
	ID      string `json:"id"`
	Machine string `json:"machine"`
	By      string `json:"by"`
	// Tasks has one entry for each agent, until the order is accepted.
	Tasks []*mail.Letter `json:"tasks"`
	// Launched is nil until then.
	Launched []frame.Launched `json:"launched"`
}

func loadSent(tx *ledger.Tx, query string, args ...any) (orders []sentOrder) {
	for row := range tx.Rows(query, args...) {
		var sent sentOrder
		if json.Unmarshal(row.Blob(0), &sent) == nil { // salvage may have kept a damaged one
			orders = append(orders, sent)
		}
	}
	return orders
}

// machineOf returns the other machine that a call launches on, or "". It moves a machine out of each agent's role.
func (s *Feature) machineOf(agents []frame.LaunchAgent) (string, error) {
	self, _ := s.members.Self()
	for i := range agents {
		a := &agents[i]
		role, machine := frame.SplitAddress(a.Role)
		if machine != "" && a.Machine != "" && machine != a.Machine {
			return "", frame.Invalidf("machine", "the role %.80q is not on the machine %.40q", a.Role, a.Machine)
		} else if machine != "" {
			a.Role, a.Machine = role, machine
		}
		if a.Machine == self.Name {
			a.Machine = ""
		}
		if a.Machine != agents[0].Machine {
			return "", frame.Invalidf("machine", "one call launches on one machine").WithFix("make a call for each")
		}
	}
	if agents[0].Machine == "" {
		return "", nil
	}
	return agents[0].Machine, frame.CheckMachineName(agents[0].Machine)
}

// checkElsewhere is [Check] for an agent on another machine.
func checkElsewhere(a frame.LaunchAgent) (frame.LaunchAgent, error) {
	switch {
	case a.Land:
		return a, frame.Invalidf("land", "work on another machine cannot be landed from here").
			WithFix("leave land out, have the task push its branch, and merge that here")
	case a.Path != "" || a.Workspace != "" && a.Workspace != frame.InNewWorktree:
		return a, frame.Invalidf("workspace", "on another machine an agent always gets a new worktree").
			WithFix("leave out the workspace and the path, and give a base or a branch if you need one")
	case a.Role != "":
		if err := claim.CheckRole(a.Role); err != nil {
			return a, err
		}
	}
	a.Workspace = frame.InNewWorktree
	return Check(a)
}

// launchElsewhere has another machine launch the agents of a call, unless its request id has done so before.
func (s *Feature) launchElsewhere(ctx context.Context, c *core.Call, request Request, machine string, agents []frame.LaunchAgent) (result frame.Result[frame.Launches], err error) {
	done, err := s.take(ctx, request)
	if err != nil {
		return result, err
	}
	defer done()
	by, answers := s.askerOf(c), make(chan answer, 2)
	var earlier []sentOrder
	var q question
	defer func() { s.Ledger.Always(func() { s.stopAwaiting(q, answers) }) }()
	err = by.do(func(tx *ledger.Tx, _ core.Caller) error {
		earlier = loadSent(tx, `SELECT record FROM orders_sent WHERE request = ?`, request)
		if len(Accepted(tx, request)) > 0 || len(earlier) > 0 && (earlier[0].Machine != machine || len(earlier[0].Tasks) != len(agents)) {
			return errRequestUsed
		}
		if len(earlier) > 0 {
			q = question{machine, earlier[0].ID}
			s.awaited[q] = answers
		}
		return nil
	})
	if err != nil {
		return result, err
	}
	repeat := len(earlier) > 0
	if repeat && earlier[0].Launched != nil {
		return reportOf(earlier[0].Launched, true), nil
	}
	var remarks []string
	if !repeat {
		q = question{machine, rand.Text()}
		if remarks, err = s.sendOrder(ctx, by, request, q, agents, answers); err != nil {
			return result, err
		}
	}
	c.Progress("waiting for " + machine + " to fetch the code and add a worktree")
	got, err := s.awaitAnswer(ctx, machine, answers)
	if frame.CodeOf(err) == frame.CodeMachineUnreachable {
		err = frame.Errorf(frame.CodeMachineUnreachable, "%s stopped answering after the launch was sent. The launch stands, and a note will say how it went", machine).
			WithFix("do not launch again, except with the same request id")
	}
	if err != nil {
		return result, err
	}
	mounting, cancel := context.WithTimeout(ctx, mountWarningTime+answerTime)
	defer cancel()
	if later, err := s.awaitAnswer(mounting, machine, answers); err == nil {
		got = later
	}
	return reportOf(got, repeat, remarks...), nil
}

var errRequestUsed = frame.Errorf(frame.InvalidRequest, "that request id has already launched other agents, or on another machine: use a new one")

// sendOrder checks what can be checked here, and stores the order. Its remarks say what the agents will not get.
func (s *Feature) sendOrder(ctx context.Context, by asker, request Request, q question, agents []frame.LaunchAgent, answers chan answer) (remarks []string, err error) {
	o := order{ID: q.id, Modes: by.Modes}
	for _, a := range agents {
		if a, err = checkElsewhere(a); err != nil {
			return nil, err
		}
		a.Host, a.Project = cmp.Or(a.Host, by.Host), project.Arg(by.Cwd, a.Project)
		o.Agents = append(o.Agents, orderedAgent{Agent: a})
	}
	if err := cmp.Or(by.RefuseReadOnly("add a worktree", "launch on this machine, into a checkout that exists"), s.reach(ctx, q.machine)); err != nil {
		return nil, err
	}
	sources := map[frame.LaunchAgent]source{}
	for i := range o.Agents {
		a := &o.Agents[i].Agent
		if err := s.limitOrder(by, a, &o); err != nil {
			return nil, err
		}
		alike := frame.LaunchAgent{Project: a.Project, Base: a.Base, Branch: a.Branch, FromOrigin: a.FromOrigin}
		if _, found := sources[alike]; !found {
			from, remark, err := findSource(ctx, by, *a, q.machine)
			if err != nil {
				return nil, err
			}
			sources[alike] = from
			if remark != "" && !slices.Contains(remarks, remark) {
				remarks = append(remarks, remark)
			}
		}
		o.Agents[i].Source = sources[alike]
	}
	return remarks, by.do(func(tx *ledger.Tx, now core.Caller) error {
		sent, err := s.completeOrder(by, now, q.machine, &o)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		tx.Exec(`DELETE FROM orders_sent WHERE ts < ? OR request = ?`, time.Now().Add(-ordersKept).UnixMilli(), request)
		tx.Exec(`INSERT INTO orders_sent VALUES (?, ?, ?, ?, ?)`, o.ID, request, q.machine, time.Now().UnixMilli(), encode(sent))
		s.orders.Append(tx, q.machine, o.ID, o)
		s.awaited[q] = answers
		return nil
	})
}

// limitOrder finds an agent's project, and applies this machine's own settings, which hold wherever it launches.
func (s *Feature) limitOrder(by asker, a *frame.LaunchAgent, o *order) error {
	err := by.do(func(tx *ledger.Tx, _ core.Caller) (err error) {
		o.Above = by.above(tx)
		a.Project, err = s.launchProject(by.Caller, a.Project)
		return err
	})
	if err != nil {
		return err
	}
	limits, err := s.launchLimits(a.Project)
	if err != nil {
		return err
	}
	o.Modes = o.Modes.Within(limits.ceiling())
	_, err = limits.Grant(a.Modes(), by.Modes, by.Modes)
	return cmp.Or(err, limits.Admit(len(o.Above), a.Project, nil))
}

// completeOrder fills in what only the writer knows, or refuses. It writes nothing.
func (s *Feature) completeOrder(by asker, now core.Caller, machine string, o *order) (sentOrder, error) {
	sent := sentOrder{ID: o.ID, Machine: machine, By: by.Role}
	if _, err := s.members.Peer(machine); err != nil {
		return sent, err
	}
	o.Modes = o.Modes.Within(now.Modes)
	for i := range o.Agents {
		a := &o.Agents[i]
		if by.Is != core.Operators {
			if err := s.mail.Listed(s.Claims.Role(by.Role), frame.JoinAddress(cmp.Or(a.Agent.Role, a.Agent.Host), machine)); err != nil {
				return sent, err
			}
		}
		if a.Agent.Task != "" {
			task, err := s.mail.Enclose(by.Role, a.Agent.Task)
			if err != nil {
				return sent, err
			}
			a.Letter = &task
		}
		a.Agent.Model = s.modelFor(a.Agent, now)
		a.Agent.Task, a.Agent.Project, a.Agent.Machine, a.Agent.Base = "", "", "", ""
		sent.Tasks = append(sent.Tasks, a.Letter)
	}
	return sent, nil
}

// hearAnswer takes an answer from another machine, and believes only what that may say of its own agents.
func (s *Feature) hearAnswer(tx *ledger.Tx, from string, got answer) error {
	if got.Refusal != nil {
		refusal := frame.Errorf(got.Refusal.Code, "on %s: %s", from, safetext.Excerpt(got.Refusal.Cause(), 2000))
		if got.Refusal.Fix != "" {
			refusal = refusal.WithFix("%s", safetext.Excerpt(got.Refusal.Fix, 1000))
		}
		got.Refusal, got.Agents = refusal, nil
	}
	for i, agent := range got.Agents {
		if err := claim.CheckRole(agent.Role); err != nil {
			return err
		}
		got.Agents[i] = seenFrom(from, agent)
	}
	sent := loadSent(tx, `SELECT record FROM orders_sent WHERE machine = ? AND id = ?`, from, got.ID)
	switch {
	case len(sent) == 0:
		s.handOver(tx, question{from, got.ID}, got)
	case got.Refusal == nil && len(got.Agents) != len(sent[0].Tasks):
		return frame.Invalidf("agents", "the answer is for %d agents, and the launch was for %d", len(got.Agents), len(sent[0].Tasks))
	case got.Refusal == nil || sent[0].Launched == nil:
		s.settle(tx, sent[0], got)
	}
	return nil
}

// seenFrom returns another machine's agent as this one shows it.
func seenFrom(machine string, agent frame.Launched) frame.Launched {
	line := func(text string) string { return safetext.Excerpt(text, 500) }
	seen := frame.Launched{
		Role: frame.JoinAddress(agent.Role, machine), Machine: machine, State: frame.LaunchState(line(string(agent.State))),
		Host: line(agent.Host), Model: line(agent.Model), TaskID: line(agent.TaskID), Port: agent.Port,
		Project: line(agent.Project), Dir: line(agent.Dir), Worktree: line(agent.Worktree), Branch: line(agent.Branch), Base: line(agent.Base),
		Output: tail(agent.Output, maxOutput),
	}
	if agent.Check() == nil {
		seen.Modes = agent.Modes
	}
	for _, missing := range agent.Missing[:min(len(agent.Missing), 10)] {
		seen.Missing = append(seen.Missing, "On "+machine+": "+line(missing))
	}
	return seen
}

// settle records the answer to an order. If no call waits for the first one, the launcher gets a note.
func (s *Feature) settle(tx *ledger.Tx, sent sentOrder, got answer) {
	first := sent.Launched == nil
	awaited := s.handOver(tx, question{sent.Machine, sent.ID}, got)
	if got.Refusal != nil {
		tx.Exec(`DELETE FROM orders_sent WHERE id = ?`, sent.ID)
		if !awaited {
			s.mail.Notify(tx, sent.By, "Your launch on "+sent.Machine+" failed: "+got.Refusal.Message)
		}
		return
	}
	for i, task := range sent.Tasks {
		if first {
			s.mail.Introduce(tx, sent.By, got.Agents[i].Role)
		}
		if task != nil {
			got.Agents[i].TaskID, sent.Tasks[i] = s.mail.Adopt(tx, *task, got.Agents[i].Role).TaskID, nil
		}
	}
	sent.Launched = got.Agents
	tx.Exec(`UPDATE orders_sent SET record = ? WHERE id = ?`, encode(sent), sent.ID)
	if first && !awaited {
		s.mail.Notify(tx, sent.By, "Your launch on "+sent.Machine+" was accepted.\n"+reportOf(got.Agents, false).Text)
	}
}
