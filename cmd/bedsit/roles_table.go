package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/wording"
)

// rolesTable is the table of `bedsit ls`, followed by why any role needs its person.
func rolesTable(roles []frame.RoleInfo) string {
	if len(roles) == 0 {
		return "No agents. Start one, and run `bedsit doctor` if it does not show here."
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
		state := string(r.State)
		if r.LastSeen != "" {
			state += " " + wording.Since(r.LastSeen) + " ago"
		}
		rows = append(rows, []string{r.Role, state, r.Host, strconv.Itoa(r.Unread), projects[r.Project], task})
		if r.Attention != "" {
			notes += "\n" + r.Role + ": " + r.Attention
		}
	}
	return table(rows) + fit(notes)
}

// projectNames maps each project to its folder's name, which commands accept, or to its path if two share a name.
func projectNames(roles []frame.RoleInfo) map[string]string {
	names, uses := map[string]string{"": ""}, map[string]int{}
	local := map[string]bool{} // a project on another machine goes by its folder's name alone
	for _, r := range roles {
		if r.Project != "" {
			names[r.Project] = filepath.Base(r.Project)
		}
		if r.Machine == "" && !local[r.Project] {
			local[r.Project] = true
			uses[names[r.Project]]++
		}
	}
	for path, name := range names {
		if uses[name] > 1 && local[path] {
			names[path] = shortPath(path)
		}
	}
	return names
}

// machineNotes follows that table on a machine that has joined a hub. Machines with nothing to report share a line.
func machineNotes(list *frame.Machines) string {
	if list == nil {
		return ""
	}
	text := "\nThis machine is " + list.Self + "."
	var quiet []string
	notes := "\n" + hubTrouble(*list)
	for _, m := range list.Machines {
		if m.State == frame.MachineOnline && m.Waiting == 0 {
			quiet = append(quiet, m.Name)
		} else {
			notes += wording.Machine(m) + "\n"
		}
	}
	if len(quiet) > 0 {
		text += " Online, with no mail waiting: " + strings.Join(quiet, ", ") + "."
	}
	return fit(text + notes)
}
