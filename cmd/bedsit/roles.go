package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

func roleCommands(a *app) []*cobra.Command {
	var query frame.OverviewQuery
	ls := &cobra.Command{
		Use: "ls", Short: "List the roles and what they are doing", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			overview, err := ask[frame.Overview](cmd.Context(), a, frame.OpOverview, query)
			if err != nil {
				return err
			}
			text := rosterTable(overview.Roles)
			if overview.OperatorUnread > 0 {
				text += fmt.Sprintf("\n%d unread for you; see `bedsit log --unread`.", overview.OperatorUnread)
			}
			return a.print(overview.Roles, text)
		},
	}
	ls.Flags().BoolVarP(&query.All, "all", "a", false, "also list offline roles that nobody named and that hold nothing")
	ls.Flags().StringVar(&query.Project, "project", "", "only this project: its path, or its folder's name")

	release := &cobra.Command{
		Use: "release ROLE", Short: "Take a role from its holder; its mail and tasks stay", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			role, err := ask[frame.RoleInfo](cmd.Context(), a, frame.OpRelease, frame.Release{Role: args[0]})
			if err != nil {
				return err
			}
			return a.print(role, role.Role+" is free.")
		},
	}
	return []*cobra.Command{ls, asCommand(a), release, runHostCommand()}
}

func rosterTable(roles []frame.RoleInfo) string {
	if len(roles) == 0 {
		return "No agents yet. Run `bedsit install`, then start one."
	}
	rows, notes := [][]string{{"ROLE", "STATE", "HOST", "PID", "GEN", "UNREAD", "PROJECT", "TASK"}}, ""
	for _, r := range roles {
		pid, task := "-", ""
		if r.PID != 0 {
			pid = strconv.Itoa(r.PID)
		}
		if r.Task != nil {
			task = safetext.Excerpt(r.Task.Title, 40)
		}
		if r.TasksWaiting > 0 {
			task += fmt.Sprintf(" (+%d)", r.TasksWaiting)
		}
		rows = append(rows, []string{r.Role, string(r.State), r.Host, pid, strconv.FormatInt(r.Generation, 10), strconv.Itoa(r.Unread), r.Project, task})
		if r.Attention != "" {
			notes += "\n" + r.Role + ": " + r.Attention
		}
	}
	return table(rows) + notes
}
