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
		title, lines = m.subject, slices.Concat(m.roleFacts(), []string{"", rule(mailTitle, "", m.width)}, m.mailLines())
	case outputPage:
		title, lines = "Output of "+m.subject, wrap(plain, cmp.Or(m.output.text, "Nothing yet."), "", m.width)
	case diffPage:
		title, lines = "Changes in "+cmp.Or(m.diff.Branch, shortPath(m.subject, m.home)), m.diffLines()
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

// facts are labelled values, with nothing cut off.
type facts struct {
	width int
	lines []string
}

// add leaves out an empty text.
func (f *facts) add(label string, s style, text string) {
	const indent = "             "
	if text != "" {
		value := wrap(s, text, indent, f.width)
		value[0] = fit(faint.of(" "+label), len(indent)) + value[0][len(indent):]
		f.lines = append(f.lines, value...)
	}
}

// roleFacts tells all that is known of the page's role.
func (m *model) roleFacts() []string {
	role, tree := m.target()
	if role == nil {
		return []string{faint.of("This role is offline and holds nothing.")}
	}
	f := facts{width: m.width}
	f.add("needs you", alert, role.Attention)
	f.add("state", stateStyle(role.State), string(role.State))
	if role.Task != nil {
		f.add("task", plain, fmt.Sprintf("%s (from %s, %s ago)", role.Task.Title, role.Task.From, age(role.Task.Since, m.now)))
	}
	if role.Unread+role.TasksWaiting > 0 {
		f.add("waiting", yellow, fmt.Sprintf("unread %d, tasks in line %d", role.Unread, role.TasksWaiting))
	}
	if role.PID != 0 {
		f.add("host", plain, fmt.Sprintf("%s, pid %d, %s", role.Host, role.PID, role.Modes))
	}
	f.add("session", plain, role.Session)
	f.add("folder", plain, shortPath(role.Cwd, m.home))
	f.add("branch", plain, role.Branch)
	if tree != nil {
		f.addWork(tree)
	}
	if role.LaunchedBy == frame.Operator {
		f.add("launched by", plain, "you")
	} else {
		f.add("launched by", plain, role.LaunchedBy)
	}
	return f.lines
}

func helpLines() (lines []string) {
	for _, key := range [][2]string{
		{"y  a  d", "approve the question on the screen; approve it always; deny it"},
		{"D", "deny it, and give the agent a reason"},
		{"space  b", "page through a long question, which must be seen whole for a yes"},
		{"]  [  O", "turn to the next or previous question; open the asker's terminal"},
		{},
		{"↑ ↓  j k", "move; also PgUp, PgDn, Home (g) and End (G)"},
		{"n", "send the agent a note"},
		{"t", "give it a task; the result shows under Mail"},
		{"c", "cancel its open task, or else withdraw what waits for it"},
		{"o", "open a launched agent's terminal (ctrl+b d returns) or its log"},
		{"X", "stop a launched agent"},
		{"enter", "show its details and its mail"},
		{"w", "go to the worktrees, and back"},
		{"v", "view the diff of the worktree, or of the agent's"},
		{"C  S  L", "commit all of it; sync it with its target; test and land it"},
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
