package top

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// A group is a kind of section of the roster.
type group int

const (
	projectGroup group = iota
	// urgentGroup comes first. Its roles are listed again under their
	// projects, so that the tree does not jump about as agents block.
	urgentGroup
	worktreesGroup
)

// A place is a project. Its machine is empty for this one.
type place struct{ machine, project string }

// A row is one line of the roster: a role, a worktree, or with neither the heading of a group.
type row struct {
	role  *frame.RoleInfo
	tree  *frame.Worktree
	group group
	place
	// branch draws the role's place among those who launched each other.
	branch string
}

func (r row) isHeading() bool { return r.role == nil && r.tree == nil }

// name tells what a row stands for. A role's name has no slash, and a worktree's path has.
func (r row) name() string {
	switch {
	case r.role != nil:
		return r.role.Role
	case r.tree != nil:
		return r.tree.Path
	}
	return ""
}

// withQuestions adds to the sidecar's own calls for attention each live role
// whose note to the person is unread, and neither answered nor opened. seen holds,
// for each role, the last message that the person has opened.
func withQuestions(o frame.Overview, seen map[string]int64) []frame.RoleInfo {
	asked := map[string]string{}
	for _, e := range o.Mail {
		switch {
		case e.From == frame.Operator:
			delete(asked, e.To)
		case unread(e) && e.Outcome == "" && e.Seq > max(seen[e.From], seen[""]):
			asked[e.From] = "wrote to you: " + safetext.Excerpt(e.Text, 200)
		}
	}
	roles := slices.Clone(o.Roles)
	for i, role := range roles {
		if role.State != frame.Offline {
			roles[i].Attention = cmp.Or(role.Attention, asked[role.Role])
		}
	}
	return roles
}

// arrange orders the roles that match filter: first whoever needs the person,
// then each project's, with launched agents under their launchers.
func arrange(roles []frame.RoleInfo, filter string) (rows []row) {
	projects := map[place][]*frame.RoleInfo{}
	for i := range roles {
		role := &roles[i]
		if !matches(role, filter) {
			continue
		}
		at := place{role.Machine, role.Project}
		projects[at] = append(projects[at], role)
		if role.Attention != "" {
			rows = append(rows, row{role: role, group: urgentGroup})
		}
	}
	if len(rows) > 0 {
		slices.SortFunc(rows, func(a, b row) int { return byLiveness(a.role, b.role) })
		rows = slices.Insert(rows, 0, row{group: urgentGroup})
	}
	byPlace := func(a, b place) int {
		return cmp.Or(cmp.Compare(a.machine, b.machine), cmp.Compare(a.project, b.project))
	}
	for _, at := range slices.SortedFunc(maps.Keys(projects), byPlace) {
		rows = append(rows, row{place: at})
		rows = append(rows, launchTree(at, projects[at])...)
	}
	return rows
}

func launchTree(at place, roles []*frame.RoleInfo) (rows []row) {
	slices.SortFunc(roles, byLiveness)
	launched, waiting := map[string][]*frame.RoleInfo{}, map[string]bool{}
	for _, role := range roles {
		launched[role.LaunchedBy] = append(launched[role.LaunchedBy], role)
		waiting[role.Role] = true
	}
	var visit func(role *frame.RoleInfo, branch, stem string)
	visit = func(role *frame.RoleInfo, branch, stem string) {
		if !waiting[role.Role] {
			return
		}
		waiting[role.Role] = false
		rows = append(rows, row{role: role, place: at, branch: branch})
		for i, child := range launched[role.Role] {
			if i < len(launched[role.Role])-1 {
				visit(child, stem+"├ ", stem+"│ ")
			} else {
				visit(child, stem+"└ ", stem+"  ")
			}
		}
	}
	for _, role := range roles {
		if _, listed := waiting[role.LaunchedBy]; !listed {
			visit(role, "", "")
		}
	}
	// Roles outlive their processes, so two may each have launched the other.
	for _, role := range roles {
		visit(role, "", "")
	}
	return rows
}

func byLiveness(a, b *frame.RoleInfo) int {
	rank := func(role *frame.RoleInfo) int {
		if role.State == frame.Offline {
			return 1
		}
		return 0
	}
	// Numbered names count up: worker-9 comes before worker-10.
	stem := func(role *frame.RoleInfo) string { return strings.TrimRight(role.Role, "0123456789") }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(stem(a), stem(b)), cmp.Compare(len(a.Role), len(b.Role)), cmp.Compare(a.Role, b.Role))
}

// matches reports whether each word of filter is somewhere in the role's row.
func matches(role *frame.RoleInfo, filter string) bool {
	fields := []string{role.Role, role.Host, string(role.State), role.Branch, role.Project, role.LaunchedBy}
	if role.Task != nil {
		fields = append(fields, role.Task.Title)
	}
	return hasWords(fields, filter)
}

func hasWords(fields []string, filter string) bool {
	text := strings.ToLower(strings.Join(fields, "\n"))
	for word := range strings.FieldsSeq(strings.ToLower(filter)) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

// A roster is the rows, and the person's place in them.
type roster struct {
	rows   []row
	cursor int // on a role or a worktree, unless there is none
	top    int // the first row on the screen
}

func (r *roster) selected() row {
	if r.cursor < len(r.rows) {
		return r.rows[r.cursor]
	}
	return row{}
}

// replace takes new rows. The cursor stays on its role wherever that has
// moved, so that a key never acts on another role than the one it showed.
func (r *roster) replace(rows []row) {
	found := -1
	was := r.selected()
	if !was.isHeading() {
		for i, now := range rows {
			if now.name() == was.name() && (found < 0 || now.group == was.group) {
				found = i
			}
		}
	}
	r.rows = rows
	if found >= 0 {
		r.cursor = found
	}
	r.move(0)
}

// move goes by some rows, and on past a heading.
func (r *roster) move(by int) {
	r.cursor = max(min(r.cursor+by, len(r.rows)-1), 1)
	if r.cursor < len(r.rows) && r.rows[r.cursor].isHeading() {
		if by < 0 {
			r.cursor--
		} else {
			r.cursor++
		}
	}
}

// toWorktrees goes to the first worktree, or from among them back to the top.
func (r *roster) toWorktrees() {
	if r.selected().tree != nil {
		r.move(-far)
		return
	}
	first := slices.IndexFunc(r.rows, func(w row) bool { return w.tree != nil })
	if first >= 0 {
		r.cursor, r.top = first, first-1
	}
}

// scroll keeps the cursor among the height rows shown, and off the first of
// them, where its group's heading sticks.
func (r *roster) scroll(height int) {
	r.top = min(r.top, r.cursor-1, len(r.rows)-height)
	r.top = max(r.top, r.cursor-height+1, 0)
}
