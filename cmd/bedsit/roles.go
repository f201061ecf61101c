package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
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
			text := strings.TrimRight(rolesTable(overview.Roles), "\n") + "\n" + machineNotes(overview.Machines)
			if overview.OperatorUnread > 0 {
				text += fmt.Sprintf("\n%d unread for you; see `bedsit log --unread --mark-read`.", overview.OperatorUnread)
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
