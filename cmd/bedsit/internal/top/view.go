package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

func (m *model) View() tea.View {
	footer, cursor := m.footer()
	height := max(m.height-1-len(footer), 0)
	var body []string
	switch {
	case m.overview == nil:
	case m.page == agentsPage:
		body = m.questionPanel()
		body = append(body, m.agents(height-len(body))...)
	default:
		body = m.pager(height)
	}
	body = append(body, make([]string, height)...)[:height]
	lines := slices.Concat([]string{m.header()}, body, footer)
	lines = lines[max(len(lines)-max(m.height, 1), 0):] // on a tiny screen, the prompt matters most
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	if cursor >= 0 {
		view.Cursor = tea.NewCursor(cursor, len(lines)-1)
	}
	return view
}

func (m *model) header() string {
	title := heading.of("bedsit") + "  "
	if m.lost != nil {
		return title + red.of("The sidecar is away. This view resumes when it is back (bedsit up).")
	}
	if m.overview == nil {
		return title
	}
	states, urgent := map[frame.State]int{}, 0
	for _, role := range m.roles {
		states[role.State]++
		if role.Attention != "" {
			urgent++
		}
	}
	var parts []string
	if len(m.approvals) > 0 {
		parts = append(parts, alert.of(fmt.Sprintf("%d to approve", len(m.approvals))))
	}
	switch {
	case urgent == 1:
		parts = append(parts, alert.of("1 needs you"))
	case urgent > 1:
		parts = append(parts, alert.of(fmt.Sprintf("%d need you", urgent)))
	}
	unread := m.overview.OperatorUnread
	if unread > 0 {
		parts = append(parts, yellow.of(fmt.Sprintf("%d unread for you", unread)))
	}
	for _, state := range []frame.State{frame.Busy, frame.Idle, frame.Starting, frame.Disconnected, frame.Offline} {
		n := states[state]
		if n > 0 {
			parts = append(parts, stateStyle(state).of(fmt.Sprintf("%d %s", n, state)))
		}
	}
	var filter string
	if len(m.filter.text) > 0 {
		filter = yellow.of("/" + safetext.Excerpt(m.filter.String(), 24))
	}
	return spread(title+strings.Join(parts, faint.of(" · ")), filter, m.width)
}

// footer returns the last lines, and the cursor's column in the very last or -1.
func (m *model) footer() (lines []string, cursor int) {
	const maxNotice = 4
	if err := m.notice.err; err != nil {
		lines = wrap(red, frame.AsError(err).Message, "", m.width)
	} else if m.notice.warning {
		lines = wrap(yellow, m.notice.text, "", m.width)
	} else if m.notice.text != "" {
		lines = wrap(green, m.notice.text, "", m.width)
	}
	lines = lines[:min(len(lines), maxNotice)]
	q := m.question
	if q != nil && m.page != agentsPage {
		lines = append(lines, spread(alert.of(q.Role+" "+q.Wants+":")+" "+plain.of(safetext.Excerpt(q.Text, m.width)), keyLine(alert, []string{"esc answer"}), m.width))
	}
	p := m.prompt
	if p == nil {
		return append(lines, m.keys()), -1
	}
	if p.hint != "" {
		lines = append(lines, faint.of(p.hint))
	}
	label := bold.of(p.label)
	cursor = ansi.StringWidth(label)
	if p.input != nil {
		text, at := p.input.view(max(m.width-cursor, 2))
		label, cursor = label+text, cursor+at
	}
	return append(lines, label), cursor
}

// agents is the main page. The roster gets the height it needs, as long as a
// few lines are left for each panel under it.
func (m *model) agents(height int) []string {
	o := m.overview
	lanes, news := slices.Concat(m.worktreeTrouble(), m.machines(), m.landings(), m.lanes()), notable(o.Events)
	mail, events := min(len(o.Mail), max(height/7, 1)), min(len(news), max(height/10, 1))
	if height-len(lanes) < 10 {
		mail, events = 0, 0
	}
	if height-len(lanes) < 6 {
		lanes = nil
	}
	room := height - len(lanes) - titled(mail) - titled(events)
	lines := m.rosterLines(room)

	spare := room - len(lines)
	if spare > 0 {
		lines, spare = append(lines, ""), spare-1
	}
	if mail > 0 {
		more := min(len(o.Mail)-mail, spare-min(len(news)-events, spare/3))
		mail, spare = mail+more, spare-more
	}
	if events > 0 {
		events = min(len(news), events+spare)
	}
	lines = append(lines, lanes...)
	if mail > 0 {
		lines = append(lines, rule(mailTitle, "", m.width))
		for _, entry := range slices.Backward(o.Mail[len(o.Mail)-mail:]) {
			lines = append(lines, m.mailHead(entry)+"  "+plain.of(safetext.Excerpt(entry.Text, 4*m.width)))
		}
	}
	if events > 0 {
		lines = append(lines, rule(eventsTitle, "", m.width))
		for _, event := range slices.Backward(news[len(news)-events:]) {
			lines = append(lines, m.eventHead(event)+"  "+faint.of(uuid().ReplaceAllString(event.Text, "…$1")))
		}
	}
	return lines
}

// uuid finds the ids of sessions, which at full length leave no room on a line for the reason.
var uuid = lazy.Regexp(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{8}([[:xdigit:]]{4})`)

// notable leaves out the comings and goings that the roster shows anyway,
// which would push a refusal off a panel of two lines.
func notable(events []frame.Event) []frame.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e frame.Event) bool {
		return e.Kind == frame.EventMounted || e.Kind == frame.EventReleased
	})
}

// titled is the height of a panel of n lines. An empty one is left out.
func titled(n int) int { return n + min(n, 1) }

const (
	mailTitle   = "Mail"
	eventsTitle = "Claims and refusals"
)

func (m *model) worktreeTrouble() []string {
	if m.unlisted == nil || m.lost != nil {
		return nil
	}
	return []string{red.of("Cannot list the worktrees: " + frame.AsError(m.unlisted).Message)}
}

func (m *model) lanes() (lines []string) {
	const most = 2
	all := m.overview.Lanes
	if len(all) == 0 {
		return nil
	}
	var note string
	if len(all) > most {
		note = fmt.Sprintf("%d more running", len(all)-most)
	}
	lines = append(lines, rule("Test lane", note, m.width))
	for _, lane := range all[:min(len(all), most)] {
		line := m.ago(lane.Since) + bold.of(lane.Holder) + " " + green.of("running")
		if len(lane.Waiting) > 0 {
			line += yellow.of(fmt.Sprintf("  %d waiting: ", len(lane.Waiting))) + plain.of(strings.Join(lane.Waiting, ", "))
		}
		lines = append(lines, line+"  "+faint.of(shortPath(lane.Root, m.home)))
	}
	return lines
}

func (m *model) ago(timestamp string) string {
	return faint.of(fmt.Sprintf("%4s ", age(timestamp, m.now)))
}

func unread(e frame.Entry) bool { return e.To == frame.Operator && e.Delivery == frame.Queued }

// mailHead says who wrote what kind of message to whom, and how it stands.
func (m *model) mailHead(e frame.Entry) string {
	name := func(role string, as style) string {
		if role == frame.Operator {
			return as.of("you")
		}
		return plain.of(role)
	}
	line := m.ago(e.TS) + name(e.From, bold) + faint.of(" → ") + name(e.To, alert)
	if e.Kind == frame.Task {
		line += " " + cyan.of("task")
	}
	switch {
	case e.Outcome == frame.OutcomeDone:
		line += " " + green.of(string(e.Outcome))
	case e.Outcome != "":
		line += " " + red.of(string(e.Outcome))
	case e.Delivery != frame.Delivered && !unread(e):
		line += " " + yellow.of(string(e.Delivery))
	}
	if unread(e) {
		line += " " + yellow.of("unread")
	}
	if e.Image != "" {
		line += " " + faint.of("[image]")
	}
	return line
}

func (m *model) eventHead(e frame.Event) string {
	kind := cmp.Or(map[frame.EventKind]style{frame.EventRefused: red, frame.EventHeld: yellow, frame.EventMoved: cyan}[e.Kind], plain)
	return strings.TrimSuffix(m.ago(e.TS)+kind.of(string(e.Kind))+" "+plain.of(e.Role), " ")
}
