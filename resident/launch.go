package resident

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

type launchFeature struct {
	// inHand holds, for each request being worked on, a channel that closes when that is over.
	inHand sync.Map
	binary *launch.Binary // nil if it could not be opened
}

func launchTool() tool {
	return slowTool(frame.ToolLaunch, "Start agents, each with an optional first task whose result comes back to you.", actors, runLaunch)
}

func runLaunch(s *sidecar, ctx context.Context, c *call, args frame.LaunchArgs) (frame.Result[frame.Launches], error) {
	var (
		records []launch.Record
		repeat  bool
		err     error
	)
	stop := args.Stop.List()
	starts, stops := len(args.Agents) > 0, len(stop) > 0 || args.StopAll
	switch {
	case starts && !stops && args.Show == "":
		records, repeat, err = s.launchOnce(ctx, c, args)
		if err == nil {
			records = s.awaitMounts(ctx, c, records)
		}
	case !starts && stops && args.Show == "":
		records, err = s.stopLaunches(ctx, c, stop)
	case !starts && !stops && args.Show != "":
		err = c.do(func(tx *ledger.Tx, _ caller) error {
			record, err := s.launchOf(tx, args.Show)
			records = append(records, record)
			return err
		})
	default:
		err = frame.Invalidf("agents", "give either agents to start or roles to stop")
	}
	if err != nil {
		return frame.Result[frame.Launches]{}, err
	}
	return launch.Report(records, repeat, c.Env), nil
}

// launchOnce launches the agents of a call, unless its request id has done so before.
func (s *sidecar) launchOnce(ctx context.Context, c *call, args frame.LaunchArgs) (records []launch.Record, repeat bool, err error) {
	if len(args.Agents) > frame.MaxLaunchBatch {
		return nil, false, frame.Invalidf("agents", "one call launches at most %d agents, not %d", frame.MaxLaunchBatch, len(args.Agents))
	}
	request := launch.NewRequest(c.Role, c.Session, cmp.Or(args.RequestID, c.request.opID))
	done, err := s.launches.take(ctx, request)
	if err != nil {
		return nil, false, err
	}
	defer done()

	for i, a := range args.Agents {
		args.Agents[i].Project = projectArg(c.Cwd, a.Project)
	}
	b := &batch{s: s, c: c, request: request}
	err = b.do(func(tx *ledger.Tx, _ caller) (err error) {
		projects := make([]string, len(args.Agents))
		for i, a := range args.Agents {
			if projects[i], err = s.launchProject(c.caller, a.Project); err != nil {
				return err
			}
			b.agents = append(b.agents, &newcomer{LaunchAgent: a, id: request.ID(i), project: projects[i]})
		}
		if records = launch.Accepted(tx, request); len(records) > 0 {
			return launch.CheckRetry(records, projects)
		}
		return nil
	})
	if err != nil || len(records) > 0 {
		return records, true, err
	}
	if records, err = b.launch(ctx); err != nil {
		if kept := b.undo(context.WithoutCancel(ctx)); kept != nil {
			refusal := frame.AsError(err)
			err = frame.Errorf(refusal.Code, "%s. A worktree made for it is kept: %v", refusal.Message, kept)
		}
	}
	return records, false, err
}

// take waits until no other call works on the request, so that a retry which overtakes the first call starts nothing.
func (f *launchFeature) take(ctx context.Context, request launch.Request) (done func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := f.inHand.LoadOrStore(request, mine)
		if !taken {
			return func() { f.inHand.Delete(request); close(mine) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *sidecar) launchProject(who caller, name string) (string, error) {
	switch {
	case name != "":
		return s.findProject(who, name)
	case who.Project == "":
		return "", frame.Errorf(frame.ProjectNotFound, "you are in no project: name one")
	}
	return who.Project, nil
}

// keeperCommand returns a command line that runs a keeper now, wherever this program's file has gone.
func (s *sidecar) keeperCommand() ([]string, error) {
	if s.launches.binary == nil {
		return s.Launch.Keeper, nil
	}
	path, err := s.launches.binary.Path()
	return append([]string{path}, s.Launch.Keeper[1:]...), err
}

// launchOf returns the latest launch of a role.
func (s *sidecar) launchOf(tx *ledger.Tx, role string) (launch.Record, error) {
	record, found := launch.Latest(tx, role)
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
func (s *sidecar) findHost(env program.Env, name string) (host launchable, err error) {
	at := slices.IndexFunc(s.Launch.Hosts, func(h launcher.Host) bool { return h.Name == name })
	if at < 0 {
		return host, frame.Invalidf("host", "bedsit cannot launch the host %q; name one of %s", safetext.Cut(name, 40), strings.Join(s.launchableHosts(nil), ", "))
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

// launchableHosts is called off the writer. For a caller that sent no environment, it names every host.
func (s *sidecar) launchableHosts(env []string) []string {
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
