package mail

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// A task belongs to the project that its holder's role was in when it was
// sent. A name can be taken up in any project, and the task then waits.

func (s *Store) projectOf(role string) string {
	r := s.claims.Role(role)
	if r != nil {
		return r.Project
	}
	return ""
}

// addTask puts a task last in the line of a role that is in this project, or sets it aside.
func (b *box) addTask(t *task, project string) {
	if t.project == "" || t.project == project {
		b.tasks = append(b.tasks, t)
	} else {
		b.elsewhere = append(b.elsewhere, t)
	}
}

// followProject sorts a role's tasks again after its project may have changed.
func (s *Store) followProject(tx *ledger.Tx, b *box) {
	project := s.projectOf(b.role)
	all := slices.Concat(b.tasks, b.elsewhere)
	slices.SortFunc(all, func(x, y *task) int { return cmp.Compare(x.first, y.first) })
	b.tasks, b.elsewhere = nil, nil
	for _, t := range all {
		if t.project == "" && project != "" {
			t.project = project
			t.save(tx)
		}
		b.addTask(t, project)
	}
}

// reportElsewhere tells the senders of the tasks that a new holder does not get, and whoever launched it.
func (s *Store) reportElsewhere(tx *ledger.Tx, b *box) {
	if len(b.elsewhere) == 0 {
		return
	}
	role := s.claims.Role(b.role)
	explain := func(tasks []*task) string {
		return fmt.Sprintf("%s is now in %s, so it %s.", b.role, cmp.Or(role.Project, "no known project"), waitsElsewhere(tasks))
	}
	groups := bySender(b.elsewhere)
	for _, tasks := range groups {
		s.tellSender(tx, forGone, explain(tasks), tasks...)
	}
	launcher := role.LaunchedBy
	if launcher != "" && groups[launcher] == nil && (launcher == frame.Operator || s.claims.Role(launcher) != nil) {
		s.Notify(tx, launcher, explain(b.elsewhere))
	}
}

// waitsElsewhere is a phrase to follow the holder's name.
func waitsElsewhere(tasks []*task) string {
	t := tasks[0]
	text := fmt.Sprintf("is not given task %s, which waits for a %s in %s; to give it up, a person runs `bedsit cancel %[1]s`",
		frame.ShortID(t.id), t.holder, safetext.Printable(t.project))
	more := len(tasks) - 1
	if more > 0 {
		text += fmt.Sprintf(" (%d more tasks wait; see `bedsit log --role %s`)", more, t.holder)
	}
	return text
}

func bySender(tasks []*task) map[string][]*task {
	groups := map[string][]*task{}
	for _, t := range tasks {
		groups[t.sender] = append(groups[t.sender], t)
	}
	return groups
}
