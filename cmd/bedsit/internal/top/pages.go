package top

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// pager draws a page of running text from the line that the person has scrolled to.
func (m *model) pager(height int) []string {
	var (
		title string
		lines []string
	)
	switch m.page {
	case mailPage:
		title, lines = mailTitle, m.mailLines()
	case eventsPage:
		title, lines = eventsTitle, m.eventLines()
	case rolePage:
		title, lines = m.subject, slices.Concat(m.facts(), []string{"", rule(mailTitle, "", m.width)}, m.mailLines())
	case outputPage:
		title, lines = "Output of "+m.subject, wrap(plain, cmp.Or(m.output.text, "Nothing yet."), "", m.width)
	default:
		title, lines = "Keys", helpLines()
	}
	shown := max(min(height-1, len(lines)), 0)
	m.offset = max(min(m.offset, len(lines)-shown), 0)
	m.atEnd = m.offset == len(lines)-shown
	var note string
	if shown < len(lines) {
		note = fmt.Sprintf("%d-%d of %d", m.offset+1, m.offset+shown, len(lines))
	}
	return append([]string{rule(title, note, m.width)}, lines[m.offset:m.offset+shown]...)
}

const bodyIndent = "     "

func (m *model) mailLines() (lines []string) {
	for _, e := range slices.Backward(m.mail) {
		lines = append(append(lines, m.mailHead(e)), wrap(plain, e.Text, bodyIndent, m.width)...)
		if e.Size > len(e.Text) {
			lines = append(lines, bodyIndent+faint.of("… for all of it: bedsit log "+e.ID))
		}
	}
	return orNone(lines)
}

func (m *model) eventLines() (lines []string) {
	for _, e := range slices.Backward(m.overview.Events) {
		lines = append(append(lines, m.eventHead(e)), wrap(plain, e.Text, bodyIndent, m.width)...)
	}
	return orNone(lines)
}

func orNone(lines []string) []string {
	if len(lines) == 0 {
		return []string{bodyIndent + faint.of("Nothing yet.")}
	}
	return lines
}

// facts tells all that is known of the page's role, with nothing cut off.
func (m *model) facts() (lines []string) {
	role := m.target()
	if role == nil {
		return []string{faint.of("This role is offline and holds nothing.")}
	}
	const indent = "             "
	add := func(label string, s style, text string) {
		if text != "" {
			value := wrap(s, text, indent, m.width)
			value[0] = fit(faint.of(" "+label), len(indent)) + value[0][len(indent):]
			lines = append(lines, value...)
		}
	}
	add("needs you", alert, role.Attention)
	add("state", stateStyle(role.State), string(role.State))
	if role.Task != nil {
		add("task", plain, fmt.Sprintf("%s (from %s, %s ago)", role.Task.Title, role.Task.From, age(role.Task.Since, m.now)))
	}
	if role.Unread+role.TasksWaiting > 0 {
		add("waiting", yellow, fmt.Sprintf("unread %d, tasks in line %d", role.Unread, role.TasksWaiting))
	}
	if role.PID != 0 {
		add("host", plain, fmt.Sprintf("%s, pid %d, %s", role.Host, role.PID, role.Modes))
	}
	add("session", plain, role.Session)
	add("folder", plain, shortPath(role.Cwd, m.home))
	add("branch", plain, role.Branch)
	if role.LaunchedBy == frame.Operator {
		add("launched by", plain, "you")
	} else {
		add("launched by", plain, role.LaunchedBy)
	}
	return lines
}

func helpLines() (lines []string) {
	for _, key := range [][2]string{
		{"↑ ↓  j k", "move; also PgUp, PgDn, Home (g) and End (G)"},
		{"n", "send the agent a note"},
		{"t", "give it a task; the result shows under Mail"},
		{"c", "cancel its open task, or else withdraw what waits for it"},
		{"o", "open a launched agent's terminal (ctrl+b d returns) or its log"},
		{"enter", "show its details and its mail"},
		{"r", "on a page of mail, mark your messages there as read"},
		{"/", "find agents by role, host, state, branch, project or task"},
		{"tab", "go on to all mail, then to claims and refusals"},
		{"esc", "go back, or clear the filter"},
		{"q", "quit; the agents carry on"},
		{},
		{"├ └", "launched by the agent above"},
		{"‹lead", "launched by lead, which is not in this group"},
		{"+2", "two more tasks wait behind the open one"},
	} {
		lines = append(lines, " "+fit(bold.of(key[0]), 11)+key[1])
	}
	return lines
}
