package top

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

// A prompt takes over the last line to ask for text or a yes.
type prompt struct {
	label, hint string
	input       *input // nil for a yes or no
	accept      func() tea.Cmd
	// busy is true while a send or a commit is under way. The text is kept until it has gone.
	busy bool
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

func (m *model) confirmStop(role *frame.RoleInfo) {
	name := role.Role
	m.prompt = &prompt{label: "Stop " + name + "? y/n ", hint: "Its process ends; its worktree and its mail stay.", accept: func() tea.Cmd { return m.do.stop(name) }}
}
