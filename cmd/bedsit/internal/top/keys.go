package top

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/bedsit-dev/bedsit/frame"
)

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name, ready := key.String(), m.guard.ready() && !key.IsRepeat
	by, moves := m.motion(name)
	m.choice = nil
	if m.prompt != nil {
		m.guard.typed(repeatBeats)
		return m.answer(key)
	}
	if moves || slices.Contains([]string{"[", "]", "esc"}, name) {
		m.guard.typed(motionBeats)
	} else {
		m.guard.typed(repeatBeats)
	}
	if cmd, handled := m.questionKey(name, ready); handled {
		return cmd
	}
	switch {
	case moves && m.page == agentsPage:
		m.roster.move(by)
	case moves:
		m.offset += by
	default:
		return m.pageKey(name)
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
	case "pgup", "b":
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

func (m *model) pageKey(key string) tea.Cmd {
	switch key {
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
	case "w":
		m.roster.toWorktrees()
		return m.turnTo(agentsPage, "")
	case "/":
		m.prompt = &prompt{label: "filter: ", hint: "enter keeps it · esc clears it", input: &m.filter}
		return m.turnTo(agentsPage, "")
	}
	role, tree := m.target()
	opens := (key == "enter" || key == "right") && m.page == agentsPage
	switch {
	case role == nil && tree == nil:
	case opens && m.roster.selected().tree != nil:
		return m.worktreeKey("v", tree)
	case key == "v", key == "C", key == "S", key == "L":
		return m.worktreeKey(key, tree)
	case role == nil:
	case opens:
		return m.turnTo(rolePage, role.Role)
	default:
		return m.roleKey(key, role)
	}
	return nil
}

// target returns the role and the worktree that keys act on now. Either may be nil.
func (m *model) target() (role *frame.RoleInfo, tree *frame.Worktree) {
	switch m.page {
	case agentsPage:
		role, tree = m.roster.selected().role, m.roster.selected().tree
	case rolePage:
		role = m.role(m.subject)
	case diffPage:
		i := slices.IndexFunc(m.worktrees, func(w frame.Worktree) bool { return w.Path == m.subject })
		if i >= 0 {
			tree = &m.worktrees[i]
		}
	}
	switch {
	case role != nil:
		tree = m.worktrees.of(role)
	case tree != nil && len(tree.Residents) == 1:
		role = m.role(tree.Residents[0])
	}
	return role, tree
}

func (m *model) roleKey(key string, role *frame.RoleInfo) tea.Cmd {
	switch key {
	case "n":
		m.compose(frame.Note, role.Role)
	case "t":
		m.compose(frame.Task, role.Role)
	case "c":
		m.confirmCancel(role)
	case "X":
		m.confirmStop(role)
	case "o":
		return m.do.open(role.Role)
	}
	return nil
}

// keys names the most useful keys for what is selected, in 80 columns.
func (m *model) keys() string {
	role, tree := m.target()
	forTree := []string{"C commit", "S sync", "L land"}
	keys := []string{"↑↓ scroll", "tab next page", "esc back", "q quit"}
	switch {
	case m.page == diffPage:
		keys = slices.Concat(forTree, []string{"↑↓ scroll", "esc back", "q quit"})
	case tree != nil && role == nil:
		keys = slices.Concat([]string{"v diff"}, forTree, []string{"w agents", "? help", "q quit"})
	case tree != nil:
		keys = slices.Concat([]string{"n note", "o open", "v diff"}, forTree, []string{"X stop", "? help", "q quit"})
	case m.page == agentsPage:
		keys = []string{"n note", "t task", "c cancel", "o open", "⏎ details", "/ find", "⇥ mail", "? help", "q quit"}
	case m.page == rolePage:
		keys = []string{"n note", "t task", "c cancel", "o open", "X stop", "↑↓ scroll", "esc back", "q quit"}
	}
	if slices.ContainsFunc(m.mail, unread) {
		keys = slices.Insert(keys, 0, "r mark read")
	}
	return keyLine(bold, keys)
}

// keyLine draws pairs such as "q quit", with each key in the given style.
func keyLine(s style, keys []string) string {
	drawn := make([]string, len(keys))
	for i, key := range keys {
		name, does, _ := strings.Cut(key, " ")
		drawn[i] = s.of(name) + " " + faint.of(does)
	}
	return strings.Join(drawn, "  ")
}
