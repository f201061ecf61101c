package launch

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// plainSession matches the ids that are safe on a host's command line.
var plainSession = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// resume brings launched agents back. Each is on its own: one that cannot come back holds up no other.
func (s *Feature) resume(ctx context.Context, c *core.Call, args frame.ResumeArgs) (result frame.Result[frame.Launches], err error) {
	if args.All == (len(args.Roles) > 0) {
		return result, frame.Invalidf("roles", "name the roles to resume, or ask for all")
	}
	if err := s.awaitDying(ctx, c); err != nil {
		return result, err
	}
	var wanted []Record
	err = c.Do(func(tx *ledger.Tx, _ core.Caller) error {
		if args.All {
			wanted = s.interrupted(tx)
		}
		for _, role := range args.Roles.List() {
			r, err := s.launchOf(tx, role)
			if err != nil {
				return err
			}
			wanted = append(wanted, r)
		}
		return nil
	})
	if err != nil {
		return result, err
	}
	var records []Record
	var refused []frame.NotResumed
	env := Anonymous(args.Env, s.Place, s.Launch.Hosts)
	for _, last := range wanted {
		if args.All && last.TaskID == "" && !paths.IsFolder(last.Dir) { // its work is done and cleared away
			continue
		}
		r, err := s.resumeOne(ctx, c, env, last)
		if err != nil {
			refused = append(refused, frame.NotResumed{Role: last.Role, Reason: frame.AsError(err).Message})
		} else {
			records = append(records, r)
		}
	}
	result = reportOf(outputsOf(s.awaitMounts(ctx, records), env), false)
	result.Data.NotResumed = refused
	return result, nil
}

// awaitDying waits until the end of each agent that is dead has been recorded, which takes a moment after a crash.
func (s *Feature) awaitDying(ctx context.Context, c *core.Call) error {
	var live []Record
	if err := c.Do(func(tx *ledger.Tx, _ core.Caller) error { live = Live(tx); return nil }); err != nil {
		return err
	}
	dead := slices.DeleteFunc(live, func(r Record) bool {
		if r.Mounted.PID == 0 {
			return r.Supervisor.Alive() || r.Agent().Alive()
		}
		return r.Mounted.Alive() && (r.Agent().PID == 0 || r.Agent().Alive())
	})
	ctx, cancel := context.WithTimeout(ctx, mountWarningTime)
	defer cancel()
	s.awaitLaunches(ctx, dead, func(r Record) bool { return r.State.Live() })
	return nil
}

// interrupted returns the launches that ended without anybody wanting that, oldest first, each with its role's open task.
func (s *Feature) interrupted(tx *ledger.Tx) (list []Record) {
	seen := map[string]bool{}
	for _, r := range load(tx, `SELECT record FROM launches WHERE seq IN (SELECT max(seq) FROM launches GROUP BY role) ORDER BY seq DESC`) {
		role := s.Claims.Role(r.Role)
		if role == nil || role.LaunchedBy == "" || r.Session == "" || seen[r.Session] {
			continue
		}
		seen[r.Session] = true // it may have been resumed by hand under another role
		r.TaskID = s.mail.OpenTask(r.Role)
		finished := (r.Quit || r.headless()) && r.TaskID == ""
		if role.Free() && !r.State.Live() && !r.Stopped && !finished {
			list = append(list, r)
		}
	}
	slices.Reverse(list)
	return list
}

// resumeOne starts the agent of a role's last launch again. One that runs is left as it is.
func (s *Feature) resumeOne(ctx context.Context, c *core.Call, env program.Env, last Record) (r Record, err error) {
	if last.State.Live() {
		return last, nil
	}
	b := &batch{s: s, env: env}
	a, err := b.examineAgain(ctx, last)
	if err != nil {
		return r, err
	}
	release, err := s.worktrees.Manager.Hold(a.site.Dir)
	if err != nil {
		return r, err
	}
	defer release()
	if b.supervisor, err = s.supervisorCommand(); err != nil {
		return r, err
	}
	if a.supervisor, err = StartSupervisor(b.supervisor); err != nil {
		return r, err
	}
	overtaken := false
	err = c.Do(func(tx *ledger.Tx, _ core.Caller) (err error) {
		r, _ = Latest(tx, last.Role)
		overtaken = r.State.Live()
		if !overtaken {
			r, err = b.acceptAgain(tx, a, last)
		}
		return err
	})
	if err != nil || overtaken {
		a.supervisor.Close()
		return r, err
	}
	b.start(a, r)
	return r, nil
}

// examineAgain works out the host, limits and site of a launch as they are now, and changes nothing.
func (b *batch) examineAgain(ctx context.Context, last Record) (a *pendingAgent, err error) {
	if !paths.IsFolder(last.Dir) {
		return nil, frame.Errorf(frame.InvalidRequest, "its folder %s is gone", last.Dir).
			WithFix("put that back, launch another agent with `--role %s` to take its open task, or leave it out from now on with `bedsit stop %[1]s`", last.Role)
	}
	_, noTmux := b.env.Find("/", "tmux")
	a = &pendingAgent{LaunchAgent: frame.LaunchAgent{Headless: last.headless() || noTmux != nil}, site: Site{Dir: last.Dir}}
	if a.host, err = b.s.findHost(b.env, last.Host); err != nil {
		return nil, err
	}
	if a.limits, err = b.s.launchLimits(last.Project); err != nil {
		return nil, err
	}
	if a.site.Checkout, err = NewSites(b.env).checkout(ctx, last.Dir); err != nil {
		return nil, err
	}
	if last.Worktree != "" && a.site.Checkout.Root != last.Worktree {
		return nil, frame.Errorf(frame.InvalidRequest, "%s is no longer a worktree", last.Worktree).
			WithFix("launch another agent with `--role %s` to take its open task", last.Role)
	}
	if a.Headless && a.host.Unattended != nil {
		err = a.host.Unattended(b.env, last.Project, last.Dir)
	}
	return a, err
}

// acceptAgain reserves the role and records the launch that carries on from last. The open task follows the role.
func (b *batch) acceptAgain(tx *ledger.Tx, a *pendingAgent, last Record) (Record, error) {
	s, r, live := b.s, b.s.successor(last), Live(tx)
	if _, err := s.mail.Lookup(r.Role); err != nil {
		return r, err
	}
	at := slices.IndexFunc(live, func(other Record) bool { return r.Session != "" && other.Session == r.Session })
	if at >= 0 {
		return r, frame.Errorf(frame.Conflict, "its conversation is open as %s", live[at].Role).WithFix("write to that role, or stop it first")
	}
	if err := cmp.Or(s.Claims.Available(r.Role), a.limits.Admit(len(r.Above), r.Project, live)); err != nil {
		return r, err
	}
	r.TaskID = s.mail.OpenTask(r.Role)
	if a.Headless && r.TaskID == "" {
		return r, frame.Errorf(frame.InvalidRequest, "it would run headless, and has no open task").
			WithFix("send it one with `bedsit send %s --task`, then resume it", r.Role)
	}
	spec := launcher.Spec{
		Modes: a.limits.ceiling().Within(r.Modes), Model: r.Model, Session: uuid.NewString(),
		Root: cmp.Or(a.site.Checkout.Root, r.Dir), Headless: a.Headless, Superuser: os.Geteuid() == 0,
	}
	if plainSession().MatchString(r.Session) && !awaitsFirstTurn(tx, r.Session) {
		spec.Resume = r.Session
	}
	a.command = a.host.Command(spec)
	r.Modes, r.Branch, r.Supervisor = a.command.Modes, a.site.Checkout.Branch, a.supervisor.Process
	if !a.Headless {
		r.Tmux = tmuxPath(r.Log)
	}
	_, err := s.Claims.Reserve(claim.Reservation{
		Role: r.Role, Launch: claim.Launch{Ticket: r.Ticket, Session: a.command.Session},
		Ceiling: r.Modes, Host: r.Host, Cwd: r.Project, Project: r.Project, LaunchedBy: r.Above[0],
	})
	if err != nil {
		return r, err
	}
	r.Save(tx)
	s.announce(tx, r)
	return r, nil
}
