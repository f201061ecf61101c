package resident

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

func (s *sidecar) describe(role *claim.Role) frame.RoleInfo {
	info := frame.RoleInfo{
		Role: role.Name, Session: role.Session, PID: role.Owner.PID, Generation: role.Generation, State: s.state(role),
		Host: role.Host, Project: role.Project, Cwd: role.Cwd, LaunchedBy: role.LaunchedBy, Modes: role.Modes(),
	}
	s.mail.Describe(&info)
	if p := s.presence[role.Name]; p != nil && info.State == frame.Starting {
		info.Attention = p.attention
	}
	// What an adapter cannot read comes first, since it may be the cause of the rest.
	causes := slices.Compact([]string{safetext.Printable(role.Declared.Unreadable), info.Unreadable})
	if !role.Held() {
		causes = nil
	}
	info.Unreadable, info.Attention = cmp.Or(causes...), joinParts(append(causes, info.Attention))
	return info
}

// roster lists the roles by name: of one project, if it is given.
func (s *sidecar) roster(who caller, project string, all bool) ([]frame.RoleInfo, error) {
	among, err := s.inProject(who, project)
	if err != nil {
		return nil, err
	}
	roles := []frame.RoleInfo{}
	for role := range s.claims.Roles() {
		if (all || !s.mail.Hidden(role)) && (among == nil || among(role.Name)) {
			roles = append(roles, s.describe(role))
		}
	}
	slices.SortFunc(roles, func(a, b frame.RoleInfo) int { return strings.Compare(a.Role, b.Role) })
	return roles, nil
}

func overview(s *sidecar, _ context.Context, c *call, q frame.OverviewQuery) (o frame.Overview, err error) {
	q.Project = projectArg(c.Cwd, q.Project)
	err = c.do(func(tx *ledger.Tx, who caller) (err error) {
		o.Revision.Revision, o.OperatorUnread = s.view.revision, s.mail.Unread(frame.Operator)
		if o.Roles, err = s.roster(who, q.Project, q.All); err != nil || q.Recent <= 0 {
			return err
		}
		recent := min(q.Recent, keptEvents)
		page, err := s.mail.Log(tx, mail.Query{LogQuery: frame.LogQuery{Limit: recent, MaxText: 400}})
		o.Mail, o.Events = page.Entries, slices.Clone(latest(s.view.events, recent))
		return err
	})
	o.Lanes = s.laneStatus()
	if q.Branches {
		addBranches(o.Roles)
	}
	return o, err
}

func addBranches(roles []frame.RoleInfo) {
	known := map[string]string{"": ""}
	for i, role := range roles {
		if _, ok := known[role.Cwd]; !ok {
			known[role.Cwd] = branchOf(role.Cwd)
		}
		roles[i].Branch = known[role.Cwd]
	}
}

// listed is how many roles or projects the who tool spells out for a model.
const listed = 60

func whoTool(s *sidecar, _ context.Context, c *call, args frame.WhoArgs) (result frame.Result[frame.Who], err error) {
	args.Project = projectArg(c.Cwd, args.Project)
	w := &result.Data
	err = c.do(func(_ *ledger.Tx, who caller) (err error) {
		w.Role, w.Projects = who.Role, slices.Sorted(maps.Keys(s.projects))
		if role := s.claims.Role(who.Role); role != nil {
			w.Task = s.describe(role).Task
		}
		w.Awaiting, _ = s.mail.Awaiting(who.Role, listed)
		w.Roles, err = s.roster(who, args.Project, false)
		return err
	})
	w.Projects = slices.DeleteFunc(w.Projects, func(path string) bool { return !isFolder(path) })
	w.Hosts = s.launchableHosts(c.Env)
	addBranches(w.Roles)
	result.Text = whoText(w)
	return result, err
}

func whoText(w *frame.Who) string {
	var b strings.Builder
	fmt.Fprintf(&b, "You are %s.", cmp.Or(w.Role, "in an agent's shell"))
	if t := w.Task; t != nil {
		fmt.Fprintf(&b, " Your open task is %s from %s: %q.", t.ID, t.From, t.Title)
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
	if more := len(others) - listed; more > 0 {
		fmt.Fprintf(&b, "\n%d more agents; name a project to see its own.", more)
	}
	fmt.Fprintf(&b, "\nProjects: %s", safetext.Excerpt(strings.Join(w.Projects, ", "), 2000))
	fmt.Fprintf(&b, "\nHosts you can launch: %s", cmp.Or(strings.Join(w.Hosts, ", "), "none"))
	return b.String()
}

func rosterLine(r frame.RoleInfo) string {
	parts := []string{r.Role + ": " + string(r.State), r.Host, fmt.Sprint(r.Modes), safetext.Excerpt(r.Cwd, 300)}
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
