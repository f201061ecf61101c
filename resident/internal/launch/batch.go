package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// batch is the agents of one call on their way to being accepted: all of them, or none.
type batch struct {
	s          *Feature
	by         asker
	request    Request
	agents     []*pendingAgent
	env        program.Env // the caller's, without its identity
	hosts      map[string]launchable
	sites      Sites
	supervisor []string // the command line
}

// pendingAgent is one agent of a batch. Each step fills in more of it.
type pendingAgent struct {
	frame.LaunchAgent
	id, project string
	// name is Role or, without that, a fresh one.
	name   string
	host   launchable
	limits Limits
	// home is the project's folder as [Sites] takes it.
	home string
	site Site
	// report is what its worktree has and lacks, and readiness the same as a briefing says it.
	report    prepare.Report
	readiness string
	// hasWorktree is true if one was added for it, at the commit base.
	hasWorktree bool
	base        string
	supervisor  *Supervisor
	command     launcher.Command
	// releaseSite, if set, lets its folder be removed again.
	releaseSite func()
	// landing is zero unless its worktree is to land when the task is done.
	landing LandingPlan
}

// step is one part of launching the nth agent.
type step func(n int, a *pendingAgent) error

// each runs a step for every agent in turn, until one is refused.
func (b *batch) each(do step) error {
	for n := range b.agents {
		if err := b.run(do, n); err != nil {
			return err
		}
	}
	return nil
}

// eachAtOnce is each for a step that runs git. The first agent goes alone,
// so that the person is asked only once about the project.
func (b *batch) eachAtOnce(do step) error {
	if err := b.run(do, 0); err != nil {
		return err
	}
	others, refused := errgroup.WithContext(context.Background())
	others.SetLimit(min(2*runtime.GOMAXPROCS(0), 8))
	for n := 1; n < len(b.agents) && refused.Err() == nil; n++ {
		others.Go(func() error { return b.run(do, n) })
	}
	return others.Wait()
}

// run says which agent a refusal is about.
func (b *batch) run(do step, n int) error {
	err := do(n, b.agents[n])
	if err == nil || len(b.agents) == 1 {
		return err
	}
	refusal := *frame.AsError(err)
	refusal.Message = fmt.Sprintf("nothing was launched, because of agent %d: %s", n+1, refusal.Message)
	return &refusal
}

// launchOrUndo launches all the agents, or leaves nothing behind.
func (b *batch) launchOrUndo(ctx context.Context) ([]Record, error) {
	records, err := b.launch(ctx)
	if err == nil {
		return records, nil
	}
	kept := b.undo(context.WithoutCancel(ctx))
	if kept != nil {
		refusal := frame.AsError(err)
		err = frame.Errorf(refusal.Code, "%s. A worktree made for it is kept: %v", refusal.Message, kept)
	}
	return nil, err
}

// launch refuses whatever it can before it makes anything, and checks again in the transaction that accepts.
func (b *batch) launch(ctx context.Context) (records []Record, err error) {
	b.env = Anonymous(b.by.env, b.s.Place, b.s.Launch.Hosts)
	b.hosts, b.sites = map[string]launchable{}, NewSites(b.env)
	if err := b.each(func(_ int, a *pendingAgent) error { return b.examine(ctx, a) }); err != nil {
		return nil, err
	}
	if err := b.by.do(b.validate); err != nil {
		return nil, err
	}
	if err := b.permitLandings(ctx); err != nil {
		return nil, err
	}
	if b.supervisor, err = b.s.supervisorCommand(); err != nil {
		return nil, err
	}
	defer b.releaseSites()
	if err := b.eachAtOnce(func(n int, a *pendingAgent) error { return b.makeReady(ctx, n, a) }); err != nil {
		return nil, err
	}
	afresh := NewSites(b.env)
	if err := b.eachAtOnce(func(_ int, a *pendingAgent) error { return afresh.Confirm(ctx, a.site) }); err != nil {
		return nil, err
	}
	err = b.by.do(func(tx *ledger.Tx, now core.Caller) (err error) {
		if err = cmp.Or(b.validate(tx, now), ctx.Err()); err == nil {
			records, err = b.accept(tx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for n, a := range b.agents {
		b.start(a, records[n])
	}
	return records, nil
}

// makeReady gives an agent its folder and its supervisor.
func (b *batch) makeReady(ctx context.Context, n int, a *pendingAgent) (err error) {
	if err := b.addWorktree(ctx, n, a); err != nil {
		return err
	}
	if a.Land {
		if a.landing, err = b.s.Landing.Plan(ctx, b.by.call, a.site.Checkout.Root); err != nil {
			return err
		}
	}
	if a.releaseSite, err = b.s.worktrees.Manager.Hold(a.site.Dir); err != nil {
		return err
	}
	a.supervisor, err = StartSupervisor(b.supervisor)
	return err
}

func (b *batch) releaseSites() {
	for _, a := range b.agents {
		if a.releaseSite != nil {
			a.releaseSite()
		}
	}
}

// examine works out an agent's host, limits and site, and changes nothing.
func (b *batch) examine(ctx context.Context, a *pendingAgent) (err error) {
	if a.LaunchAgent, err = Check(a.LaunchAgent); err != nil {
		return err
	}
	a.Host = cmp.Or(a.Host, b.by.Host)
	if _, found := b.hosts[a.Host]; !found {
		if b.hosts[a.Host], err = b.s.findHost(b.env, a.Host); err != nil {
			return err
		}
	}
	a.host = b.hosts[a.Host]

	_, noTmux := b.env.Find("/", "tmux")
	switch {
	case a.Task == "" && a.Headless:
		return frame.Invalidf("task", "a headless agent runs one task and ends, so it needs a task")
	case a.Task == "" && noTmux != nil:
		return frame.Invalidf("task", "without tmux on the PATH an agent runs one task and ends: give it a task, or install tmux")
	case a.Workspace == frame.InNewWorktree && b.by.call != nil && b.by.ReadOnly(): // another machine has checked its own caller
		return b.by.RefuseReadOnly("add a worktree", "launch into a checkout that exists")
	}
	a.Headless = a.Headless || noTmux != nil

	if a.limits, err = b.s.launchLimits(a.project); err != nil {
		return err
	}
	a.home = a.project
	if a.Workspace == frame.InNewWorktree || a.Workspace == frame.InExistingWorktree {
		a.home = b.sites.Home(ctx, a.project)
	}
	a.Path = b.worktreePath(ctx, a)
	a.site, err = b.sites.Choose(ctx, a.LaunchAgent, a.home, b.by.Cwd, a.project == b.by.Project)
	if err == nil && a.Land && a.Workspace != frame.InNewWorktree && !a.site.Linked {
		return frame.Invalidf("land", "%s is the project's own checkout, which cannot be landed", a.site.Dir).WithFix("use a new worktree")
	}
	return err
}

func (s *Feature) launchLimits(project string) (Limits, error) {
	user, userErr := s.Settings.Read(s.Place.Config())
	own, ownErr := s.Settings.Read(filepath.Join(project, settings.ProjectFile))
	if err := cmp.Or(userErr, ownErr); err != nil {
		return Limits{}, err
	}
	limits := Limits{User: user.Launch, Project: own.Launch}
	return limits, limits.Check()
}

// addWorktree adds an agent's worktree if it is to have one, and checks that it may run there with nobody watching.
func (b *batch) addWorktree(ctx context.Context, n int, a *pendingAgent) error {
	if a.Workspace == frame.InNewWorktree {
		branch := cmp.Or(a.Branch, b.request.Branch(n, cmp.Or(a.Role, a.Host)))
		b.by.progress("adding a worktree for " + branch)
		owner := b.by.worktrees
		owner.Env, owner.Dir = b.env, a.site.Dir
		added, err := b.s.worktrees.Manager.Add(ctx, owner, workspace.AddRequest{Key: a.id, Branch: branch, Base: a.Base, FromOrigin: a.FromOrigin})
		if err != nil {
			return err
		}
		a.hasWorktree, a.base = true, added.Base
		if a.site, err = b.sites.Worktree(ctx, a.home, added.Path); err != nil {
			return err
		}
	}
	a.report, a.readiness = prepare.ReportOf(a.site.Dir), prepare.Briefing(a.site.Dir)
	if a.Headless && a.host.Unattended != nil {
		if err := a.host.Unattended(b.env, a.project, a.site.Dir); err != nil {
			return frame.Errorf(frame.Forbidden, "%v", err)
		}
	}
	return nil
}

// permitLandings returns once the caller may have work landed in each project in which it asks for that.
func (b *batch) permitLandings(ctx context.Context) error {
	permitted := map[string]bool{}
	return b.each(func(_ int, a *pendingAgent) error {
		if !a.Land || permitted[a.project] {
			return nil
		}
		permitted[a.project] = true
		return b.s.Landing.Permit(ctx, b.by.call, a.site.Dir)
	})
}

// worktreePath returns the path of the worktree that a role or a branch names. Anything else is returned as it is.
func (b *batch) worktreePath(ctx context.Context, a *pendingAgent) string {
	if a.Path == "" || paths.IsFolder(paths.From(b.by.Cwd, a.Path)) {
		return a.Path
	}
	who := b.s.worktrees.CallerOf(b.by.call)
	who.Dir = a.home
	path, err := b.s.worktrees.Manager.Resolve(ctx, who, a.Path)
	if err != nil {
		return a.Path
	}
	return path
}

// undo takes back what was made for a batch that is refused. Its error names the worktrees that had to stay.
func (b *batch) undo(ctx context.Context) (kept error) {
	for _, a := range b.agents {
		if a.supervisor != nil {
			a.supervisor.Close()
		}
		if a.hasWorktree {
			kept = errors.Join(kept, b.s.worktrees.Manager.Undo(ctx, b.env, a.id))
		}
	}
	return kept
}
