package land

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// Land is the action of the worktree tool. It queues the worktrees, and waits for the first outcome of each.
func (s *Feature) Land(ctx context.Context, c *core.Call, who workspace.Caller, args frame.WorktreeArgs) (frame.Result[any], error) {
	var list []*landing
	var err error
	if len(args.Await) > 0 || args.AwaitTask != "" {
		list, err = s.rejoin(who, args)
	} else {
		list, err = s.enqueue(ctx, c, who, args)
	}
	if err != nil {
		return frame.Result[any]{}, err
	}
	if !args.NoWait {
		err = s.await(ctx, c, list, args.AwaitTask != "")
	}
	s.leave(list, who, err == nil)
	reports, texts := make([]frame.Landing, len(list)), make([]string, len(list))
	for i, l := range list {
		reports[i] = l.report()
		texts[i] = describe(reports[i])
	}
	return frame.Result[any]{Text: strings.Join(texts, "\n"), Data: reports}, err
}

func askerOf(who workspace.Caller) string { return cmp.Or(who.Role, frame.Operator) }

// permit returns once the caller may have the tests and hooks of the project around dir run.
func (s *Feature) permit(ctx context.Context, c *core.Call, dir string) error {
	return s.mail.Approvals.MayRun(ctx, c, approvals.Run{Action: "land work", Dir: dir, Text: "the tests and git hooks of a landing"})
}

// enqueue stores all the landings at once, so that they are tested together. One that is refused ends there.
func (s *Feature) enqueue(ctx context.Context, c *core.Call, who workspace.Caller, args frame.WorktreeArgs) (list []*landing, err error) {
	names := args.Paths
	single := cmp.Or(args.Path, args.Branch)
	if single != "" || len(names) == 0 {
		names = append([]string{single}, names...)
	}
	for _, name := range names {
		l := &landing{Asker: askerOf(who), options: options{args.Style, args.Message, args.NoTest, args.Keep}}
		if l.Candidate, err = s.worktrees.Manager.Candidate(ctx, who, name, args.Into); err != nil {
			l.Outcome, l.Detail = frame.LandRefused, reason(err)
		}
		if l.Outcome != "" || !slices.ContainsFunc(list, func(other *landing) bool { return other.Path == l.Path }) {
			list = append(list, l)
		}
	}
	permitted := map[string]bool{}
	for _, l := range list {
		if l.Outcome == "" && !permitted[l.Repository] {
			if err := s.permit(ctx, c, l.Path); err != nil {
				return nil, err
			}
			permitted[l.Repository] = true
		}
	}
	listening := false
	err = s.Ledger.Do(func(tx *ledger.Tx) error {
		if err := cmp.Or(ctx.Err(), who.Check(tx)); err != nil {
			return err
		}
		forgetOld(tx)
		for i, l := range list {
			list[i] = s.add(tx, l)
		}
		s.listen(list, who)
		listening = true
		return nil
	})
	if err != nil && listening {
		s.stopListening(list, who)
	}
	return list, err
}

// add queues a landing, or returns the one that its worktree has in the queue already.
func (s *Feature) add(tx *ledger.Tx, l *landing) *landing {
	earlier := open(tx, func(other *landing) bool { return other.Path == l.Path })
	switch {
	case l.Outcome != "":
		l.moveTo(tx, ended)
	case len(earlier) == 0:
		s.store(tx, l, queued)
	case earlier[0].State == waiting: // it need not wait any longer
		if earlier[0].Asker != l.Asker {
			s.mail.Notify(tx, earlier[0].Asker, fmt.Sprintf("%s has taken over the landing of %s, and is told how it ends.", l.Asker, l.Branch))
		}
		earlier[0].Candidate, earlier[0].options, earlier[0].Asker = l.Candidate, l.options, l.Asker
		s.requeue(tx, earlier[0])
		return earlier[0]
	case earlier[0].Candidate == l.Candidate && earlier[0].options == l.options:
		return earlier[0]
	default:
		l.Outcome, l.Detail = frame.LandRefused, "it is already in the queue for "+earlier[0].Target+", with other options; wait for that landing"
		l.moveTo(tx, ended)
	}
	return l
}

func (s *Feature) requeue(tx *ledger.Tx, l *landing) {
	l.Tip, l.Commit, l.Outcome, l.Detail = "", "", "", ""
	s.store(tx, l, queued)
}

// rejoin finds landings that the caller has asked for before, perhaps of another sidecar.
func (s *Feature) rejoin(who workspace.Caller, args frame.WorktreeArgs) (list []*landing, err error) {
	err = s.Ledger.Do(func(tx *ledger.Tx) error {
		if args.AwaitTask != "" {
			list = load(tx, `record ->> 'LaunchTask' = ?`, args.AwaitTask)
		}
		for _, id := range args.Await {
			list = append(list, load(tx, `id = ?`, id)...)
		}
		if len(list) < max(1, len(args.Await)) {
			return frame.Invalidf("await", "there is no such landing; see `bedsit worktree ls`, and land the worktree again if it is still there")
		}
		s.listen(list, who)
		return nil
	})
	return list, err
}

// Queue lists the landings that have not ended, in order. Only a job may call it.
func (s *Feature) Queue(tx *ledger.Tx) (list []frame.OpenLanding) {
	for _, l := range open(tx, func(*landing) bool { return true }) {
		list = append(list, frame.OpenLanding{
			Path: l.Path, Branch: l.Branch, Into: l.Target, Phase: l.phase(), Role: cmp.Or(l.Worker, s.workerIn(l).role), Since: frame.Timestamp(time.Unix(0, l.since)),
		})
	}
	return list
}

// Describe adds to each listed worktree how far its landing has come.
func (s *Feature) Describe(listed []frame.Worktree) error {
	return s.Ledger.Do(func(tx *ledger.Tx) error {
		for _, l := range s.Queue(tx) {
			at := slices.IndexFunc(listed, func(w frame.Worktree) bool { return w.Path == l.Path })
			if at >= 0 {
				listed[at].Landing = l.Phase
			}
		}
		return nil
	})
}

func (l *landing) phase() string {
	switch {
	case l.isAnswered():
		return "handed back"
	case l.State == waiting:
		return "after its task"
	case l.Tip != "":
		return "in progress"
	}
	return "queued"
}

// Permit is for a launch into the project around dir that is to land, before it makes anything.
func (s *Feature) Permit(ctx context.Context, c *core.Call, dir string) error {
	if err := s.Ledger.Do(s.worktrees.CallerOf(c).Check); err != nil {
		return err
	}
	return s.permit(ctx, c, dir)
}

// Plan checks that the worktree at dir can land. One without tests is not refused, since its task may be to add them.
func (s *Feature) Plan(ctx context.Context, c *core.Call, dir string) (plan launch.LandingPlan, err error) {
	who := s.worktrees.CallerOf(c)
	candidate, err := s.worktrees.Manager.Candidate(ctx, who, dir, "")
	if err != nil {
		return plan, err
	}
	if s.lacksTests(ctx, who, candidate) {
		plan.Missing = []string{"No tests were found, so the work will not land by itself unless it adds some. " + withoutTests}
	}
	plan.Follow = func(tx *ledger.Tx, role, task string) {
		l := &landing{Candidate: candidate, Asker: askerOf(who), LaunchTask: task, Task: task, Worker: role}
		s.store(tx, l, waiting)
		s.lend([]*landing{l}, who)
	}
	return plan, nil
}
