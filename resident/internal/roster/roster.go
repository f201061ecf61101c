// Package roster describes the roles, and serves the requests that answer with such a description.
package roster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/evidence"
	"github.com/bedsit-dev/bedsit/resident/internal/land"
	"github.com/bedsit-dev/bedsit/resident/internal/lane"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
)

type roster struct {
	*core.Sidecar
	roles    *roles.Roles
	projects *project.List
	mail     *mail.Store
	lanes    *lane.Feature
	launches *launch.Feature
	landings *land.Feature
	machines *machines.Feature
}

// Register adds the roster to a sidecar.
func Register(sidecar *core.Sidecar, holders *roles.Roles, projects *project.List, store *mail.Store, lanes *lane.Feature, launches *launch.Feature, landings *land.Feature, members *machines.Feature) {
	s := &roster{sidecar, holders, projects, store, lanes, launches, landings, members}
	s.shareWithMachines()
	s.AddOp(frame.OpOverview, core.Slow(core.Anyone, s.overview))
	s.AddOp(frame.OpWatch, core.Slow(core.Anyone, s.AwaitChange))
	s.AddOp(frame.OpReserve, s.reserve)
	s.AddOp(frame.OpRelease, core.Quick(core.Operators, s.release))
	s.AddTool(core.SlowTool(frame.ToolWho, "Your role and open task, the other agents, the projects and the hosts you can launch.", core.Anyone, s.whoTool))
}

func (s *roster) release(tx *ledger.Tx, _ core.Caller, args frame.Release) (frame.RoleInfo, error) {
	role, err := s.mail.Lookup(args.Role)
	if err != nil {
		return frame.RoleInfo{}, err
	}
	s.roles.Release(tx, role)
	return s.describe(role), nil
}

// reserve keeps a role for the process at the other end, which is about to become or start a host.
func (s *roster) reserve(r *core.Request) error {
	args, err := core.Decode[frame.Reserve](r)
	if err != nil {
		return err
	}
	c := r.Client
	if c.Evidence.Foreign {
		return evidence.RefuseForeign()
	}
	cwd := cmp.Or(paths.Resolve(args.Cwd), c.Cwd)
	wish := claim.Hello{Lineage: c.Lineage, Role: args.Role, Project: project.Of(cwd), Origin: frame.Origin{Host: args.Host, Cwd: cwd}}
	_ = r.Run(core.Operators|core.Shells, func(tx *ledger.Tx, _ core.Caller) (any, error) {
		if err := s.roles.Reserve(tx, wish); err != nil {
			return nil, err
		}
		return s.describe(s.Claims.Role(args.Role)), nil
	})
	return nil
}

func (s *roster) describe(role *claim.Role) frame.RoleInfo {
	info := frame.RoleInfo{
		Role: role.Name, Session: role.Session, PID: role.Owner.PID, Generation: role.Generation, State: s.mail.RoleState(role),
		Host: role.Host, Project: role.Project, Cwd: role.Cwd, LaunchedBy: role.LaunchedBy, Modes: role.Modes(),
	}
	s.mail.Describe(&info)
	if info.State == frame.Starting {
		info.Attention = s.launches.Attention(role)
	}
	// What an adapter cannot read comes first, since it may be the cause of the rest.
	causes := slices.Compact([]string{safetext.Printable(role.Declared.Unreadable), info.Unreadable})
	if !role.Held() {
		causes = nil
	}
	info.Unreadable, info.Attention = cmp.Or(causes...), joinParts(append(causes, info.Attention))
	return info
}

// list lists the roles by name, those of other machines last: of one project, if it is given.
func (s *roster) list(who core.Caller, project string, all bool) ([]frame.RoleInfo, error) {
	far := s.farRoles(project)
	among, err := s.projects.Filter(who, project)
	if err != nil && len(far) > 0 { // only other machines have that project
		return far, nil
	} else if err != nil {
		return nil, err
	}
	roles := []frame.RoleInfo{}
	for role := range s.Claims.Roles() {
		if (all || !s.mail.Hidden(role)) && (among == nil || among(role.Name)) {
			roles = append(roles, s.describe(role))
		}
	}
	slices.SortFunc(roles, byRole)
	return append(roles, far...), nil
}

func (s *roster) overview(ctx context.Context, c *core.Call, q frame.OverviewQuery) (o frame.Overview, err error) {
	q.Project = project.Arg(c.Cwd, q.Project)
	s.machines.Survey(ctx)
	err = c.Do(func(tx *ledger.Tx, who core.Caller) (err error) {
		o.Machines = s.machineList(tx)
		o.Revision.Revision, o.OperatorUnread, o.Alert = s.Revision(), s.mail.Unread(frame.Operator), s.Alert()
		o.Roles, err = s.list(who, q.Project, q.All)
		if err != nil || q.Recent <= 0 {
			return err
		}
		o.Landings = s.landings.Queue(tx)
		recent := min(q.Recent, core.KeptEvents)
		page, err := s.mail.Log(tx, mail.Query{LogQuery: frame.LogQuery{Limit: recent, MaxText: 400}})
		o.Mail, o.Events = page.Entries, s.RecentEvents(recent)
		return err
	})
	o.Lanes = s.lanes.Lanes.Status()
	if q.Branches {
		addBranches(o.Roles)
	}
	return o, err
}

func addBranches(roles []frame.RoleInfo) {
	known := map[string]string{"": ""}
	for i, role := range roles {
		if _, ok := known[role.Cwd]; !ok {
			known[role.Cwd] = project.Branch(role.Cwd)
		}
		roles[i].Branch = known[role.Cwd]
	}
}

// listed is how many roles or projects the who tool spells out for a model.
const listed = 60

func (s *roster) whoTool(ctx context.Context, c *core.Call, args frame.WhoArgs) (result frame.Result[frame.Who], err error) {
	args.Project = project.Arg(c.Cwd, args.Project)
	w := &result.Data
	s.machines.Survey(ctx)
	var others *frame.Machines
	err = c.Do(func(tx *ledger.Tx, who core.Caller) (err error) {
		others = s.machineList(tx)
		w.Role, w.Projects = who.Role, s.projects.Paths()
		role := s.Claims.Role(who.Role)
		if role != nil {
			w.Task = s.describe(role).Task
		}
		w.Awaiting, _ = s.mail.Awaiting(who.Role, listed)
		w.Roles, err = s.list(who, args.Project, false)
		return err
	})
	w.Projects = slices.DeleteFunc(w.Projects, func(path string) bool { return !paths.IsFolder(path) })
	w.Hosts = s.launches.HostsFor(c)
	addBranches(w.Roles)
	result.Text = whoText(w) + machinesText(others)
	return result, err
}

func whoText(w *frame.Who) string {
	var b strings.Builder
	fmt.Fprintf(&b, "You are %s.", cmp.Or(w.Role, "in an agent's shell"))
	open := w.Task
	if open != nil {
		fmt.Fprintf(&b, " Your open task is %s from %s: %q.", open.ID, open.From, open.Title)
	}
	for _, t := range w.Awaiting {
		fmt.Fprintf(&b, "\nYou wait for task %s, given to %s: %q.", t.ID, t.To, t.Title)
	}
	others := slices.DeleteFunc(slices.Clone(w.Roles), func(r frame.RoleInfo) bool { return r.Role == w.Role })
	slices.SortStableFunc(others, func(a, b frame.RoleInfo) int { return min(b.PID, 1) - min(a.PID, 1) }) // those with a process first
	if len(others) == 0 {
		b.WriteString("\nThere are no other agents.")
	}
	for _, r := range others[:min(len(others), listed)] {
		b.WriteString("\n- " + rosterLine(r))
	}
	more := len(others) - listed
	if more > 0 {
		fmt.Fprintf(&b, "\n%d more agents; name a project to see its own.", more)
	}
	fmt.Fprintf(&b, "\nProjects: %s", safetext.Excerpt(strings.Join(w.Projects, ", "), 2000))
	fmt.Fprintf(&b, "\nHosts you can launch: %s", cmp.Or(strings.Join(w.Hosts, ", "), "none"))
	return b.String()
}

func rosterLine(r frame.RoleInfo) string {
	parts := []string{r.Role + ": " + string(r.State), r.Host, fmt.Sprint(r.Modes), safetext.Excerpt(r.Cwd, 300)}
	if r.Machine != "" {
		parts = []string{oneLine(joinParts(append(parts, r.Project)))}
	}
	if r.LastSeen != "" {
		parts = append(parts, "as last seen "+wording.Since(r.LastSeen)+" ago")
	}
	if r.Branch != "" {
		parts = append(parts, "on "+safetext.Excerpt(r.Branch, 100))
	}
	if r.Task != nil {
		parts = append(parts, fmt.Sprintf("task from %s: %q", r.Task.From, r.Task.Title))
	}
	if r.Unread > 0 {
		parts = append(parts, fmt.Sprintf("%d unread", r.Unread))
	}
	return joinParts(append(parts, r.Attention))
}

func joinParts(parts []string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
