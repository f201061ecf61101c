package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

func allowCommand(a *app) *cobra.Command {
	var (
		args         frame.Allow
		project, run bool
	)
	cmd := &cobra.Command{
		Use:   "allow [FROM TO | --project [PROJECT] | --every-project | --run [PROJECT]]",
		Short: "Let agents write to broader ones, or have a project's code run, without asking you",
		Long: "An agent may not give a task, or write first, to one with broader permissions: that would\n" +
			"get round its own. Nor may it have bedsit run tests, setup or git hooks that it could not run\n" +
			"itself. This permits either. With no argument it lists what is permitted.",
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, words []string) error {
			named := cmp.Or(strings.Join(words, ""), ".")
			switch {
			case run && len(words) < 2:
				return a.allow(cmd.Context(), frame.Allow{}, frame.AllowRun{Project: named, Grant: !args.Revoke, Revoke: args.Revoke})
			case project && len(words) < 2:
				args.Project = named
			case len(words) == 2 && !project && !run && !args.EveryProject:
				args.From, args.To = words[0], words[1]
			case len(words) > 0 || args.Revoke && !args.EveryProject:
				return usagef("give two roles, or --project, or --every-project, or --run")
			}
			return a.allow(cmd.Context(), args, frame.AllowRun{})
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "between all agents of a project; by default, this folder's")
	cmd.Flags().BoolVar(&args.EveryProject, "every-project", false, "between any two agents that share a project")
	cmd.Flags().BoolVar(&run, "run", false, "run a project's tests, setup and git hooks for its agents; by default, this folder's")
	cmd.Flags().BoolVar(&args.Revoke, "revoke", false, "take it back")
	cmd.MarkFlagsMutuallyExclusive("project", "every-project")
	cmd.MarkFlagsMutuallyExclusive("run", "every-project")
	return cmd
}

// allowanceRow is what `allow` prints as JSON: an allowance to write, or a project whose code may run.
type allowanceRow struct {
	frame.Allowance
	Run string `json:"run,omitempty"`
}

// allow makes the change that either request asks for, and prints all allowances.
func (a *app) allow(ctx context.Context, write frame.Allow, run frame.AllowRun) error {
	var (
		writers frame.Allowances
		runs    frame.RunAllowances
	)
	err := a.with(ctx, func(conn *host.Conn) error {
		if err := conn.Request(ctx, frame.OpAllow, write, &writers); err != nil {
			return err
		}
		return conn.Request(ctx, frame.OpAllowRun, run, &runs)
	})
	if err != nil {
		return err
	}
	rows, text := []allowanceRow{}, allowancesText(writers.Allowances)
	for _, allowance := range writers.Allowances {
		rows = append(rows, allowanceRow{Allowance: allowance})
	}
	if len(runs.Allowed) > 0 {
		text += "\nTests, setup and git hooks run without asking in:"
	}
	for _, project := range runs.Allowed {
		rows, text = append(rows, allowanceRow{Run: project}), text+"\n  "+project
	}
	return a.print(rows, text)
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
