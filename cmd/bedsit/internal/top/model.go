package top

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/bedsit-dev/bedsit/frame"
)

// A page is what fills the screen between its first and last lines.
type page int

const (
	agentsPage page = iota
	mailPage
	eventsPage
	rolePage
	outputPage
	diffPage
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
	decide(frame.Decision) tea.Cmd
	stop(role string) tea.Cmd
	diff(path string, page int) tea.Cmd
	worktree(frame.WorktreeArgs) tea.Cmd
	ring() tea.Cmd
}

// Messages to the model, besides the sidecar's answers, the guard's and the terminal's own.
type (
	// lost comes when the sidecar is out of reach.
	lost struct{ err error }
	// history is the mail of one role, or of all if role is "".
	history struct {
		role    string
		entries []frame.Entry
	}
	// logged comes for a role that has no terminal on this machine.
	logged struct {
		role string
		output
	}
	// output is the end of the log at path. The path is empty if the log is on another machine.
	output struct{ path, text string }
	// listing is the worktrees of every project, or why they could not be listed.
	listing struct {
		list worktrees
		err  error
	}
	// outcome ends an action.
	outcome struct {
		text    string
		err     error
		sent    bool // it was a send or a commit, which the prompt is waiting for
		warning bool
	}
	tick time.Time
)

type model struct {
	do            actions
	home          string
	width, height int
	now           time.Time
	// oneProject is true if the overview holds only one project's roles.
	oneProject bool

	overview *frame.Overview // nil until the first one
	roles    []frame.RoleInfo
	// seen is the last message opened on each role's page, and under "" on the mail page.
	seen   map[string]int64
	lost   error
	roster roster
	filter input

	worktrees worktrees
	// unlisted is why the worktrees could not be listed, if they could not.
	unlisted error

	approvals approvals
	question  *question // nil if there is none
	// browsing is true if the person turned to this question.
	browsing bool
	guard    guard
	choice   *choice

	page    page
	subject string // the role of rolePage or outputPage, or the worktree of diffPage
	diff    diff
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
		cmd = tea.Batch(cmd, m.followLog())
	case logged:
		m.turnTo(outputPage, msg.role)
		m.output, m.offset, m.atEnd = msg.output, far, true
		cmd = m.followLog()
	case output:
		if m.page == outputPage && msg.path == m.output.path {
			m.output = msg
			if m.atEnd {
				m.offset = far
			}
		}
	case frame.Overview:
		cmd = tea.Batch(m.takeAlert(msg), m.loadHistory())
		m.overview, m.lost = &msg, nil
	case approvals:
		m.takeApprovals(msg)
	case listing:
		m.takeListing(msg)
	case frame.WorktreeChanges:
		cmd = m.takeChanges(msg)
	case beat:
		m.guard.beat()
	case lone:
		cmd = m.confirmChoice(msg)
	case tea.ResumeMsg:
		m.guard.hold(readBeats)
	case lost:
		m.lost = msg.err
	case history:
		if msg.role == m.subject && m.showsMail() && len(msg.entries) > 0 {
			m.mail, m.seen[msg.role] = msg.entries, msg.entries[len(msg.entries)-1].Seq
		}
	case outcome:
		m.finish(msg)
	case tea.PasteMsg:
		m.guard.typed(repeatBeats)
		if m.prompt != nil && m.prompt.input != nil && !m.prompt.busy {
			m.prompt.input.insert(msg.Content)
		}
	case tea.KeyPressMsg:
		m.notice = outcome{}
		cmd = m.press(msg)
	}
	if m.overview != nil {
		m.roles = withQuestions(*m.overview, m.seen)
		m.roster.replace(append(arrange(m.roles, m.filter.String()), worktreeRows(m.worktrees, m.filter.String())...))
	}
	m.placeQuestion()
	return m, tea.Batch(cmd, m.guard.nextBeat())
}

func (m *model) takeListing(l listing) {
	m.worktrees, m.unlisted = l.list, l.err
	if m.oneProject {
		m.worktrees = slices.DeleteFunc(l.list, func(w frame.Worktree) bool {
			return !slices.ContainsFunc(m.roles, func(r frame.RoleInfo) bool {
				return r.Cwd == w.Path || r.Role == w.Owner || slices.Contains(w.Residents, r.Role)
			})
		})
	}
}

// role returns the role of that name, or nil.
func (m *model) role(name string) *frame.RoleInfo {
	for i := range m.roles {
		if m.roles[i].Role == name {
			return &m.roles[i]
		}
	}
	return nil
}

func (m *model) warn(text string) { m.finish(outcome{text: text, warning: true}) }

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

func (m *model) followLog() tea.Cmd {
	if m.page == outputPage && m.output.path != "" {
		return m.do.tail(m.output.path)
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
	m.page, m.subject, m.mail, m.diff, m.offset = page, subject, nil, diff{}, 0
	return m.loadHistory()
}
