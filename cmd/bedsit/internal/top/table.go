package top

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bedsit-dev/bedsit/frame"
)

// columns are the widths of the roster's cells. The task gets what is left.
type columns struct {
	role, host, state, branch int
	worktree                  int
}

func (m *model) columns() columns {
	c := columns{role: len("ROLE"), host: len("HOST"), state: len(frame.Starting), branch: len("BRANCH"), worktree: len("Worktrees")}
	for _, r := range m.roster.rows {
		if r.tree != nil {
			c.worktree = max(c.worktree, min(ansi.StringWidth(worktreeName(r.tree)), m.width/4))
		}
		if r.role != nil && r.group == projectGroup {
			c.role = max(c.role, ansi.StringWidth(roleCell(r)))
			c.host = max(c.host, min(len(r.role.Host), 8))
			c.state = max(c.state, len(r.role.State))
			c.branch = max(c.branch, ansi.StringWidth(r.role.Branch))
		}
	}
	c.role, c.branch = min(c.role, max(m.width/4, 8)), min(c.branch, max(m.width/6, 6))
	return c
}

func (c columns) line(role, host, state, branch, unread, task string) string {
	return strings.Join([]string{fit(role, c.role), fit(host, c.host), fit(state, c.state), fit(branch, c.branch), unread, task}, " ")
}

// rosterLines draws the roster in at most height lines.
func (m *model) rosterLines(height int) []string {
	r := &m.roster
	switch {
	case len(m.overview.Roles)+len(m.worktrees) == 0:
		return []string{"", "  No agent is running.", faint.of("  After `bedsit install`, start your coding agent in any project.")}
	case len(r.rows) == 0:
		return []string{"", "  No agent matches the filter. Esc clears it."}
	}
	shown := min(max(height-1, 1), len(r.rows))
	r.scroll(shown)
	c, visible := m.columns(), r.rows[r.top:r.top+shown]

	var hidden []string
	above := countRows(r.rows[:r.top+min(r.top, 1)])
	if above > 0 {
		hidden = append(hidden, fmt.Sprintf("↑%d", above))
	}
	n := countRows(r.rows[r.top+shown:])
	if n > 0 {
		hidden = append(hidden, fmt.Sprintf("↓%d", n))
	}
	titles := faint.of("  " + c.line("ROLE", "HOST", "STATE", "BRANCH", "UNREAD", "    TASK"))
	lines := []string{spread(titles, bold.of(strings.Join(hidden, " ")), m.width)}
	for i, row := range visible {
		switch {
		case r.top+i == r.cursor:
			lines = append(lines, reverse.of(ansi.Strip(fit("› "+m.rowLine(row, c), m.width))))
		case row.isHeading() || i == 0 && len(visible) > 1 && !visible[1].isHeading(): // the heading stays in view
			lines = append(lines, m.groupLine(row, c))
		default:
			lines = append(lines, "  "+m.rowLine(row, c))
		}
	}
	return lines
}

func countRows(rows []row) (n int) {
	for _, r := range rows {
		if !r.isHeading() && r.group != urgentGroup {
			n++
		}
	}
	return n
}

func (m *model) groupLine(r row, c columns) string {
	switch {
	case r.group == worktreesGroup:
		return worktreesHeading(c)
	case r.group == urgentGroup:
		return alert.of("Needs you")
	case r.machine != "" && r.project == "":
		return heading.of("On " + r.machine)
	case r.machine != "":
		return heading.of(filepath.Base(r.project)+" on "+r.machine) + "  " + faint.of(r.project)
	case r.project == "":
		return heading.of("No project")
	}
	return heading.of(filepath.Base(r.project)) + "  " + faint.of(shortPath(r.project, m.home))
}

func (m *model) rowLine(r row, c columns) string {
	if r.tree != nil {
		return worktreeLine(r.tree, c)
	}
	role := r.role
	if r.group == urgentGroup {
		return fit(alert.of(role.Role), c.role) + " " + yellow.of(role.Attention)
	}
	unread := "      "
	if role.Unread > 0 {
		unread = yellow.of(fmt.Sprintf("%6d", role.Unread))
	}
	var task, behind string
	if role.Task != nil {
		task = faint.of(fmt.Sprintf("%3s ", age(role.Task.Since, m.now))) + plain.of(role.Task.Title)
	}
	if role.TasksWaiting > 0 {
		behind = yellow.of(fmt.Sprintf("+%d", role.TasksWaiting))
	}
	state := stateStyle(role.State).of(string(role.State))
	if role.LastSeen != "" {
		state, behind = faint.of(string(role.State)), behind+faint.of(" seen "+age(role.LastSeen, m.now)+" ago")
	}
	line := c.line(roleCell(r), faint.of(role.Host), state, plain.of(role.Branch), unread, task)
	return spread(line, behind, m.width-2)
}

// roleCell names the launcher too when the tree cannot show it.
func roleCell(r row) string {
	name := plain
	if r.role.State == frame.Offline {
		name = faint
	}
	cell := faint.of(r.branch) + name.of(r.role.Role)
	by := r.role.LaunchedBy
	if r.branch == "" && by != "" && by != frame.Operator {
		cell += faint.of(" ‹" + by)
	}
	return cell
}
