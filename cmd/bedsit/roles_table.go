package main

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// rolesTable is the table of `bedsit ls`, followed by why any role needs its person.
func rolesTable(roles []frame.RoleInfo) string {
	if len(roles) == 0 {
		return "No agents yet. Run `bedsit install`, then start one."
	}
	rows, notes := [][]string{{"ROLE", "STATE", "HOST", "UNREAD", "PROJECT", "TASK"}}, ""
	projects := projectNames(roles)
	for _, r := range roles {
		task := ""
		if r.Task != nil {
			task = safetext.Excerpt(r.Task.Title, 40)
		}
		if r.TasksWaiting > 0 {
			task += fmt.Sprintf(" (+%d)", r.TasksWaiting)
		}
		rows = append(rows, []string{r.Role, string(r.State), r.Host, strconv.Itoa(r.Unread), projects[r.Project], task})
		if r.Attention != "" {
			notes += "\n" + r.Role + ": " + r.Attention
		}
	}
	return table(rows) + fit(notes)
}

// projectNames maps each project to its folder's name, which commands accept, or to its path if two share a name.
func projectNames(roles []frame.RoleInfo) map[string]string {
	names, uses := map[string]string{"": ""}, map[string]int{}
	for _, r := range roles {
		_, seen := names[r.Project]
		if !seen {
			names[r.Project] = filepath.Base(r.Project)
			uses[names[r.Project]]++
		}
	}
	for path, name := range names {
		if uses[name] > 1 {
			names[path] = shortPath(path)
		}
	}
	return names
}
