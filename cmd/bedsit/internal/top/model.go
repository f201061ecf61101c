package top

import (
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

// A page is what fills the screen between its first and last lines.
type page int

const (
	agentsPage page = iota
	mailPage
	eventsPage
	rolePage
	outputPage
	helpPage
)

// actions are what the model asks of the world. Each answers with a message.
type actions interface {
	send(frame.Envelope) tea.Cmd
	cancel(frame.Cancel) tea.Cmd
	markRead(ids []string) tea.Cmd
	open(role string) tea.Cmd
	history(role string) tea.Cmd
	tail(path string) tea.Cmd
}

// Messages to the model, besides a frame.Overview and the terminal's own.
type (
	// lost says that the sidecar is out of reach.
	lost struct{ err error }
	// history is the mail of one role, or of all if role is "".
	history struct {
		role    string
		entries []frame.Entry
	}
	// logged says that a role has a log at path in place of a terminal.
	logged struct{ role, path string }
	// output is the end of the log at path.
	output struct{ path, text string }
	// outcome ends an action.
	outcome struct {
		text string
		err  error
		sent bool // it was a send, which the prompt is waiting for
	}
	tick time.Time
)

// A prompt takes over the last line to ask for text or a yes.
type prompt struct {
	label, hint string
	input       *input // nil for a yes or no
	accept      func() tea.Cmd
	// busy is set while a send is under way. The text is kept until it has gone.
	busy bool
}

type model struct {
	do            actions
	home          string
	width, height int
	now           time.Time

	overview *frame.Overview // nil until the first one
	roles    []frame.RoleInfo
	// seen is the last message opened on each role's page, and under "" on the mail page.
	seen   map[string]int64
	lost   error
	roster roster
	filter input

	page    page
	subject string // the role of rolePage or outputPage
	mail    []frame.Entry
	output  output
	atEnd   bool // the last line was in view, so outputPage follows its log
	offset  int  // the first line shown of any page but the agents

	prompt *prompt
	notice outcome
	shown  time.Time // when the notice came
}

func newModel(do actions, home string, now time.Time) *model {
	return &model{do: do, home: home, now: now, seen: map[string]int64{}}
}

const (
	noticeTime = 10 * time.Second
	// far is more lines than any page has.
	far = 1 << 20
)

func nextTick() tea.Cmd {
	return tea.Tick(time.Second, func(t time.Time) tea.Msg { return tick(t) })
}

func (m *model) Init() tea.Cmd { return nextTick() }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tick:
		m.now, cmd = time.Time(msg), nextTick()
		if m.prompt == nil && m.now.Sub(m.shown) > noticeTime {
			m.notice = outcome{}
		}
		if m.page == outputPage {
			cmd = tea.Batch(cmd, m.do.tail(m.output.path))
		}
	case logged:
		m.turnTo(outputPage, msg.role)
		m.output, m.atEnd, cmd = output{path: msg.path}, true, m.do.tail(msg.path)
	case output:
		if m.page == outputPage && msg.path == m.output.path {
			m.output = msg
			if m.atEnd {
				m.offset = far
			}
		}
	case frame.Overview:
		m.overview, m.lost = &msg, nil
		cmd = m.loadHistory()
	case lost:
		m.lost = msg.err
	case history:
		if msg.role == m.subject && m.showsMail() && len(msg.entries) > 0 {
			m.mail, m.seen[msg.role] = msg.entries, msg.entries[len(msg.entries)-1].Seq
		}
	case outcome:
		m.finish(msg)
	case tea.PasteMsg:
		if m.prompt != nil && m.prompt.input != nil && !m.prompt.busy {
			m.prompt.input.insert(msg.Content)
		}
	case tea.KeyPressMsg:
		m.notice = outcome{}
		cmd = m.press(msg)
	}
	if m.overview != nil {
		m.roles = withQuestions(*m.overview, m.seen)
		m.roster.replace(arrange(m.roles, m.filter.String()))
	}
	return m, cmd
}

func (m *model) finish(result outcome) {
	m.notice, m.shown = result, m.now
	if result.sent && m.prompt != nil && m.prompt.busy {
		m.prompt.busy = false
		if result.err == nil {
			m.prompt = nil
		}
	}
}

func (m *model) showsMail() bool { return m.page == mailPage || m.page == rolePage }

func (m *model) loadHistory() tea.Cmd {
	if m.showsMail() {
		return m.do.history(m.subject)
	}
	return nil
}

// markRead counts the operator's messages on the page as read.
func (m *model) markRead() tea.Cmd {
	var ids []string
	for _, e := range m.mail {
		if unread(e) {
			ids = append(ids, e.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return m.do.markRead(ids)
}

func (m *model) turnTo(page page, subject string) tea.Cmd {
	m.page, m.subject, m.mail, m.offset = page, subject, nil, 0
	return m.loadHistory()
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	if m.prompt != nil {
		return m.answer(key)
	}
	if by, ok := m.motion(key.String()); ok {
		if m.page == agentsPage {
			m.roster.move(by)
		} else {
			m.offset += by
		}
		return nil
	}
	switch key.String() {
	case "q", "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	case "esc", "left":
		if m.page == agentsPage {
			m.filter = input{}
		}
		return m.turnTo(agentsPage, "")
	case "tab":
		return m.turnTo((min(m.page, eventsPage)+1)%rolePage, "")
	case "shift+tab":
		return m.turnTo((min(m.page, eventsPage)+eventsPage)%rolePage, "")
	case "r":
		return m.markRead()
	case "?":
		return m.turnTo(helpPage, "")
	case "/":
		m.prompt = &prompt{label: "filter: ", hint: "enter keeps it · esc clears it", input: &m.filter}
		return m.turnTo(agentsPage, "")
	}
	role := m.target()
	if role != nil {
		return m.act(key.String(), role)
	}
	return nil
}

func (m *model) motion(key string) (by int, ok bool) {
	screen := max(m.height/2, 1)
	switch key {
	case "up", "k":
		return -1, true
	case "down", "j":
		return 1, true
	case "pgup":
		return -screen, true
	case "pgdown", "space":
		return screen, true
	case "home", "g":
		return -far, true
	case "end", "G":
		return far, true
	}
	return 0, false
}

// target is the role that keys act on now, if any.
func (m *model) target() *frame.RoleInfo {
	switch m.page {
	case agentsPage:
		return m.roster.selected()
	case rolePage:
		for i, role := range m.roles {
			if role.Role == m.subject {
				return &m.roles[i]
			}
		}
	}
	return nil
}

func (m *model) act(key string, role *frame.RoleInfo) tea.Cmd {
	switch key {
	case "enter", "right":
		return m.turnTo(rolePage, role.Role)
	case "n":
		m.compose(frame.Note, role.Role)
	case "t":
		m.compose(frame.Task, role.Role)
	case "c":
		m.confirmCancel(role)
	case "o":
		return m.do.open(role.Role)
	}
	return nil
}

func (m *model) compose(kind frame.MailKind, to string) {
	p := &prompt{label: fmt.Sprintf("%s to %s: ", kind, to), hint: "enter sends · ctrl+j starts a line · esc drops it", input: &input{}}
	opID := host.NewOpID() // trying again after a lost answer sends nothing twice
	p.accept = func() tea.Cmd {
		if strings.TrimSpace(p.input.String()) == "" {
			return nil
		}
		m.prompt, p.busy = p, true
		return m.do.send(frame.Envelope{OpID: opID, Kind: kind, To: frame.To(to), Body: frame.Body{Text: p.input.String()}})
	}
	m.prompt = p
}

func (m *model) confirmCancel(role *frame.RoleInfo) {
	// By id: the role may have gone on to another task before the person answers.
	what, question := frame.Cancel{Role: role.Role}, fmt.Sprintf("Withdraw all that is waiting for %s?", role.Role)
	var detail string
	switch {
	case role.Task != nil:
		what, question, detail = frame.Cancel{ID: role.Task.ID}, fmt.Sprintf("Cancel %s's task?", role.Role), role.Task.Title
	case role.Unread+role.TasksWaiting == 0:
		m.finish(outcome{text: role.Role + " has no task and no unread mail"})
		return
	}
	m.prompt = &prompt{label: question + " y/n ", hint: detail, accept: func() tea.Cmd { return m.do.cancel(what) }}
}

func (m *model) answer(key tea.KeyPressMsg) tea.Cmd {
	p, name := m.prompt, key.String()
	switch {
	case name == "esc", name == "ctrl+c", p.input == nil && name != "y":
		m.prompt = nil
		if p.input != nil {
			*p.input = input{}
		}
	case p.busy:
	case name == "enter", p.input == nil:
		m.prompt = nil
		if p.accept != nil {
			return p.accept()
		}
	default:
		p.input.press(key)
	}
	return nil
}
