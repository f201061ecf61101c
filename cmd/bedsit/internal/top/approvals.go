package top

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/bedsit-dev/bedsit/frame"
)

// approvals are the open questions, oldest first.
type approvals []frame.Approval

// A choice is an answer by one key, which waits to see whether that key stands alone.
type choice struct {
	to     *question
	answer frame.Answer
}

// takeApprovals keeps the question on the screen for as long as it is open and unchanged.
func (m *model) takeApprovals(open approvals) {
	m.approvals = nil
	var inTerminals approvals // these come last, so that they hide nothing that can be answered here
	for _, a := range open {
		switch {
		case m.oneProject && m.role(a.Role) == nil:
		case a.TerminalOnly:
			inTerminals = append(inTerminals, a)
		default:
			m.approvals = append(m.approvals, a)
		}
	}
	answerable := len(m.approvals) > 0
	m.approvals = append(m.approvals, inTerminals...)
	q := m.question
	switch {
	case len(m.approvals) == 0:
		m.question = nil
	case q == nil, !slices.Contains(m.approvals, q.Approval), q.TerminalOnly && answerable && !m.browsing:
		m.question, m.browsing = &question{Approval: m.approvals[0]}, false
	}
}

// placeQuestion gives the question the room that it needs on the main page, but for a few lines of the roster.
func (m *model) placeQuestion() {
	if m.question == nil {
		return
	}
	const header, panelFrame = 1, 3
	footer, _ := m.footer()
	height := m.height - header - len(footer) - panelFrame
	if height > 10 {
		height -= 4
	}
	if m.page != agentsPage || m.overview == nil || m.lost != nil {
		height = 0
	}
	if m.question.place(m.width, height, m.home) {
		m.guard.hold(readBeats)
	}
}

// questionKey handles a key that is meant for the question on the screen. ready is true if the guard let it answer.
func (m *model) questionKey(key string, ready bool) (cmd tea.Cmd, handled bool) {
	q := m.question
	if q == nil || q.shown == 0 {
		return nil, false
	}
	switch key {
	case "space", "pgdown":
		q.offset += max(q.shown-1, 1)
		return nil, q.shown < len(q.lines)
	case "b", "pgup":
		q.offset -= max(q.shown-1, 1)
		return nil, q.shown < len(q.lines)
	case "]":
		m.turnQuestion(1)
	case "[":
		m.turnQuestion(-1)
	case "O":
		return m.do.open(q.Role), true
	case "y", "a", "d", "D":
		return m.choose(key, ready), true
	default:
		return nil, false
	}
	return nil, true
}

func (m *model) turnQuestion(by int) {
	n := len(m.approvals)
	if n > 1 {
		m.question, m.browsing = &question{Approval: m.approvals[(slices.Index(m.approvals, m.question.Approval)+by+n)%n]}, true
	}
}

func (m *model) choose(key string, ready bool) tea.Cmd {
	q, answer := m.question, frame.Answer{Allow: key == "y" || key == "a", Always: key == "a"}
	switch {
	case q.TerminalOnly:
		m.warn("Only " + q.Role + "'s own terminal takes this answer.")
	case answer.Allow && !q.seenWhole():
		m.warn("Not approved: there is more. Space shows it; or `bedsit approve " + frame.ShortID(q.ID) + "`.")
	case answer.Always && q.Always == "":
		m.warn("Not approved: this one cannot be allowed always. y approves it once.")
	case !ready:
		m.warn("Not answered: the key came too soon. Press it once the answers light up.")
	case key == "D":
		m.askReason(q.Approval)
	default:
		m.choice = &choice{q, answer}
		return m.guard.awaitLone()
	}
	return nil
}

// confirmChoice sends the chosen answer, unless more was typed or the question has left the screen.
func (m *model) confirmChoice(key lone) tea.Cmd {
	c := m.choice
	if c == nil || !m.guard.isLone(key) {
		return nil
	}
	m.choice = nil
	if c.to != m.question {
		m.warn("Not answered: " + c.to.Role + "'s question is no longer open.")
		return nil
	}
	return m.do.decide(frame.Decision{ID: c.to.ID, Answer: c.answer})
}

func (m *model) askReason(a frame.Approval) {
	p := &prompt{label: fmt.Sprintf("deny %s because: ", a.Role), hint: "enter denies it · esc goes back", input: &input{}}
	p.accept = func() tea.Cmd {
		return m.do.decide(frame.Decision{ID: a.ID, Answer: frame.Answer{Reason: p.input.String()}})
	}
	m.prompt = p
}

// takeAlert rings the bell for an event that needs the person, and says what it is for.
func (m *model) takeAlert(o frame.Overview) tea.Cmd {
	e := o.Alert
	if e == nil || m.overview == nil || m.overview.Alert != nil && m.overview.Alert.Seq == e.Seq {
		return nil
	}
	if m.oneProject && !slices.ContainsFunc(o.Roles, func(r frame.RoleInfo) bool { return r.Role == e.Agent() }) {
		return nil
	}
	if e.Kind != frame.EventApproval { // which has a panel of its own
		m.warn(e.String())
	}
	return m.do.ring()
}
