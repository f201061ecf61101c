package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
)

func allowCommand(a *app) *cobra.Command {
	var (
		args    frame.Allow
		project bool
	)
	cmd := &cobra.Command{
		Use:   "allow [FROM TO | --project [PROJECT] | --every-project]",
		Short: "Let an agent with narrower permissions give work to a broader one",
		Long: "An agent may not give a task, or write first, to one with broader permissions: that would\n" +
			"get round its own. This permits it. With no argument it lists what is permitted.",
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, words []string) error {
			switch {
			case project && len(words) < 2:
				args.Project = cmp.Or(strings.Join(words, ""), ".")
			case len(words) == 2 && !project && !args.EveryProject:
				args.From, args.To = words[0], words[1]
			case len(words) > 0 || args.Revoke && !args.EveryProject:
				return usagef("give two roles, or --project, or --every-project")
			}
			list, err := ask[frame.Allowances](cmd.Context(), a, frame.OpAllow, args)
			if err != nil {
				return err
			}
			return a.print(list.Allowances, allowancesText(list.Allowances))
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "between all agents of a project; by default, this folder's")
	cmd.Flags().BoolVar(&args.EveryProject, "every-project", false, "between any two agents that share a project")
	cmd.Flags().BoolVar(&args.Revoke, "revoke", false, "take it back")
	cmd.MarkFlagsMutuallyExclusive("project", "every-project")
	return cmd
}

func allowancesText(list []frame.Allowance) string {
	if len(list) == 0 {
		return "Narrower agents may only answer broader ones."
	}
	text := "Allowed whatever their permissions:"
	for _, a := range list {
		switch {
		case a.EveryProject:
			text += "\n  any two agents that share a project"
		case a.Project != "":
			text += "\n  the agents of " + a.Project
		default:
			text += "\n  " + a.From + " → " + a.To
		}
	}
	return text
}
