package launch

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// Feature starts, watches and stops agents for the sidecar.
type Feature struct {
	*core.Sidecar
	// Landing is set by package land.
	Landing Landing

	roles     *roles.Roles
	projects  *project.List
	mail      *mail.Store
	worktrees *workspace.Feature
	elsewhere

	// inProgress holds, for each request being worked on, a channel that closes when that is over.
	inProgress sync.Map
	binary     *Binary // nil if it could not be opened
	// slowToMount holds the advice for each launch that is late, by its ticket. Only jobs touch it.
	slowToMount map[string]string
	// workers holds each role's launch as it was when it mounted, for briefings. Only jobs touch it.
	workers map[string]Record
}

// Register adds launching to a sidecar.
func Register(sidecar *core.Sidecar, holders *roles.Roles, projects *project.List, store *mail.Store, worktrees *workspace.Feature) *Feature {
	s := &Feature{Sidecar: sidecar, roles: holders, projects: projects, mail: store, worktrees: worktrees, slowToMount: map[string]string{}}
	s.AddTool(core.SlowTool(frame.ToolLaunch, "Start agents, each with an optional task whose result comes to you. Or stop ones you launched, or see their output.", core.Actors, s.runLaunch))
	s.AddOp(frame.OpResume, core.Slow(core.Operators, s.resume))
	s.OnStart(s.startLaunches)
	s.Loading.Subscribe(s.loadWorkers)
	holders.Claiming.Subscribe(s.checkTicket)
	holders.Claiming.Subscribe(s.limitConversation)
	holders.Claiming.Subscribe(s.limitDetached)
	holders.Arrived.Subscribe(s.followArrival)
	holders.Left.Subscribe(s.followDeparture)
	store.Reported.Subscribe(s.followActivity)
	store.Briefers = append(store.Briefers, s.brief)
	holders.Released.Subscribe(s.launchReleased)
	worktrees.MoreResidents = append(worktrees.MoreResidents, liveResidents)
	return s
}

func liveResidents(tx *ledger.Tx) (list []workspace.Resident) {
	for _, r := range Live(tx) {
		list = append(list, workspace.Resident{Role: r.Role, Dir: r.Dir})
	}
	return list
}

// Attention returns why a role that is starting needs its person, or "". Only a job may call it.
func (s *Feature) Attention(role *claim.Role) string {
	if role.Launch == nil {
		return ""
	}
	return s.slowToMount[role.Launch.Ticket]
}

func (s *Feature) runLaunch(ctx context.Context, c *core.Call, args frame.LaunchArgs) (result frame.Result[frame.Launches], err error) {
	stop := args.Stop.List()
	asked := []bool{len(args.Agents) > 0, len(stop) > 0 || args.StopAll, args.Show != "", args.Output != ""}
	switch {
	case len(slices.DeleteFunc(asked, func(given bool) bool { return !given })) != 1:
		return result, frame.Invalidf("agents", "give either agents to start, roles to stop, or a role whose output to show")
	case args.Output != "":
		return s.showOutput(ctx, c, args.Output)
	case args.Show != "":
		var r Record
		err = c.Do(func(tx *ledger.Tx, _ core.Caller) (err error) {
			r, err = s.launchOf(tx, args.Show)
			return err
		})
		return reportOf(outputsOf([]Record{r}, c.Env), false), err
	case len(args.Agents) == 0:
		return s.stop(ctx, c, stop)
	case len(args.Agents) > frame.MaxLaunchBatch:
		return result, frame.Invalidf("agents", "one call launches at most %d agents, not %d", frame.MaxLaunchBatch, len(args.Agents))
	}
	machine, err := s.machineOf(args.Agents)
	if err != nil {
		return result, err
	}
	request := NewRequest(c.Role, c.Session, cmp.Or(args.RequestID, c.Request.OpID))
	if machine != "" {
		return s.launchElsewhere(ctx, c, request, machine, args.Agents)
	}
	records, repeat, err := s.launchOnce(ctx, c, request, args)
	if err != nil {
		return result, err
	}
	return reportOf(outputsOf(s.awaitMounts(ctx, records), c.Env), repeat), nil
}

// launchOnce launches the agents of a call, unless its request id has done so before.
func (s *Feature) launchOnce(ctx context.Context, c *core.Call, request Request, args frame.LaunchArgs) (records []Record, repeat bool, err error) {
	done, err := s.take(ctx, request)
	if err != nil {
		return nil, false, err
	}
	defer done()

	for i, a := range args.Agents {
		args.Agents[i].Project = project.Arg(c.Cwd, a.Project)
	}
	b := &batch{s: s, by: s.askerOf(c), request: request}
	err = b.by.do(func(tx *ledger.Tx, _ core.Caller) (err error) {
		if tx.Int(`SELECT count(*) FROM orders_sent WHERE request = ?`, request) > 0 {
			return errRequestUsed
		}
		records = Accepted(tx, request)
		projects := make([]string, len(args.Agents))
		for i, a := range args.Agents {
			if i < len(records) && namesProject(c.Cwd, a.Project, records[i].Project) {
				projects[i] = records[i].Project // which may be gone by now
			} else if projects[i], err = s.launchProject(c.Caller, a.Project); err != nil {
				return err
			}
			b.agents = append(b.agents, &pendingAgent{LaunchAgent: a, id: request.ID(i), project: projects[i]})
		}
		if len(records) > 0 {
			return CheckRetry(records, projects)
		}
		return nil
	})
	if err != nil || len(records) > 0 {
		return records, true, err
	}
	records, err = b.launchOrUndo(ctx)
	return records, false, err
}

// take waits until no other call works on the request, so that a retry which overtakes the first call starts nothing.
func (s *Feature) take(ctx context.Context, request Request) (done func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := s.inProgress.LoadOrStore(request, mine)
		if !taken {
			return func() { s.inProgress.Delete(request); close(mine) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// namesProject is true if name, given in the folder cwd, is the path or the folder name of a project.
func namesProject(cwd, name, project string) bool {
	return name != "" && (name == filepath.Base(project) || paths.From(cwd, name) == project)
}

func (s *Feature) launchProject(who core.Caller, name string) (string, error) {
	switch {
	case name != "":
		return s.projects.Find(who, name)
	case who.Project == "":
		return "", frame.Errorf(frame.ProjectNotFound, "you are in no project: name one")
	}
	return who.Project, nil
}

// supervisorCommand returns a command line that runs a supervisor now, wherever this program's file has gone.
func (s *Feature) supervisorCommand() ([]string, error) {
	if s.binary == nil {
		return s.Launch.Supervisor, nil
	}
	path, err := s.binary.Path()
	return append([]string{path}, s.Launch.Supervisor[1:]...), err
}

// launchOf returns the latest launch of a role.
func (s *Feature) launchOf(tx *ledger.Tx, address string) (Record, error) {
	role, machine := s.locate(address)
	if machine != "" {
		return Record{}, frame.Errorf(frame.InvalidRequest, "%.80s is on another machine, and this works only where an agent runs", address).
			WithFix("run it on %.40s, for %.80s", machine, role)
	}
	record, found := Latest(tx, role)
	if found {
		return record, nil
	}
	_, err := s.mail.Lookup(role)
	return record, cmp.Or(err, error(frame.Errorf(frame.InvalidRequest, "bedsit did not launch %s, so it has neither its terminal nor its log", role)))
}

// launchable is a host as one caller can start it.
type launchable struct {
	launcher.Host
	program string
}

// findHost refuses a host that a caller with this environment could not start, or that would never mount.
func (s *Feature) findHost(env program.Env, name string) (host launchable, err error) {
	at := slices.IndexFunc(s.Launch.Hosts, func(h launcher.Host) bool { return h.Name == name })
	if at < 0 {
		return host, frame.Invalidf("host", "bedsit cannot launch the host %q", safetext.Cut(name, 40)).
			WithFix("name one of %s", strings.Join(s.Hosts(nil), ", "))
	}
	host.Host = s.Launch.Hosts[at]
	if host.program, err = env.Find("/", name); err == nil {
		err = host.Ready(env)
	}
	if err != nil {
		return host, frame.Errorf(frame.InvalidRequest, "cannot launch %s: %v", name, err)
	}
	return host, nil
}

// HostsFor names the hosts that a caller could launch. It is called off the writer.
func (s *Feature) HostsFor(c *core.Call) []string {
	env := c.Env
	if len(env) == 0 { // a mail tool's call brings none
		env = peer.Environ(c.Client().PID)
	}
	if program.Env(env).Get("PATH") == "" {
		env = os.Environ()
	}
	return s.Hosts(env)
}

// Hosts is called off the writer. For a caller that sent no environment, it names every host.
func (s *Feature) Hosts(env []string) []string {
	names := []string{}
	for _, host := range s.Launch.Hosts {
		if len(env) > 0 {
			if _, err := s.findHost(env, host.Name); err != nil {
				continue
			}
		}
		names = append(names, host.Name)
	}
	return names
}
