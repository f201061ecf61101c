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
		machine      frame.MachineAllowance
	)
	cmd := &cobra.Command{
		Use:   "allow [FROM TO | --project [P] | --run [P] | --machine NAME]",
		Short: "Let agents write to broader ones, or run a project's code",
		Long: "An agent may not give a task, or write first, to one with broader permissions: that would\n" +
			"get round its own. Nor may it have bedsit run tests, setup or git hooks that it could not run\n" +
			"itself. This permits either. Another machine may only answer, until --machine allows it more.\n" +
			"With no argument it lists what is permitted.",
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, words []string) error {
			named := cmp.Or(strings.Join(words, ""), ".")
			switch {
			case cmd.Flags().Changed("machine") && len(words) == 0:
				if err := frame.CheckMachinePattern(machine.Machine); err != nil {
					return err
				}
				return a.allow(cmd.Context(), allowRequests{machine: frame.AllowMachine{MachineAllowance: machine, Revoke: args.Revoke}})
			case machine != frame.MachineAllowance{}:
				return usagef("--launch and --mode need --machine, which takes no roles")
			case run && len(words) < 2:
				return a.allow(cmd.Context(), allowRequests{run: frame.AllowRun{Project: named, Grant: !args.Revoke, Revoke: args.Revoke}})
			case project && len(words) < 2:
				args.Project = named
			case len(words) == 2 && !project && !run && !args.EveryProject:
				args.From, args.To = words[0], words[1]
			case len(words) > 0 || args.Revoke && !args.EveryProject:
				return usagef("give two roles, or --project, or --every-project, or --run, or --machine")
			}
			return a.allow(cmd.Context(), allowRequests{write: args})
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "between all agents of a project; by default, this folder's")
	cmd.Flags().BoolVar(&args.EveryProject, "every-project", false, "between any two agents that share a project")
	cmd.Flags().BoolVar(&run, "run", false, "run a project's tests, setup and git hooks for its agents; by default, this folder's")
	cmd.Flags().StringVar(&machine.Machine, "machine", "", "let the machine of this `name`, which may end in *, write first and give tasks here")
	cmd.Flags().BoolVar(&machine.Launch, "launch", false, "let it launch agents here too, which is as good as a shell")
	cmd.Flags().StringVar((*string)(&machine.Mode), "mode", "", "the broadest `mode` that its agents count as (default full-access)")
	cmd.Flags().BoolVar(&args.Revoke, "revoke", false, "take it back")
	cmd.MarkFlagsMutuallyExclusive("project", "every-project", "machine")
	cmd.MarkFlagsMutuallyExclusive("run", "every-project", "machine")
	cmd.MarkFlagsMutuallyExclusive("revoke", "launch")
	cmd.MarkFlagsMutuallyExclusive("revoke", "mode")
	return cmd
}

// allowanceRow is what `allow` prints as JSON: an allowance to write, a project whose code may run, or a machine.
type allowanceRow struct {
	frame.Allowance
	Run string `json:"run,omitempty"`
	*frame.MachineAllowance
}

// allowRequests has one request for each kind of allowance. An empty one only lists them.
type allowRequests struct {
	write   frame.Allow
	run     frame.AllowRun
	machine frame.AllowMachine
}

// allow makes the change that any request asks for, and prints all allowances.
func (a *app) allow(ctx context.Context, ask allowRequests) error {
	var (
		writers  frame.Allowances
		runs     frame.RunAllowances
		machines frame.MachineAllowances
	)
	err := a.with(ctx, func(conn *host.Conn) error {
		if err := conn.Request(ctx, frame.OpAllow, ask.write, &writers); err != nil {
			return err
		}
		if err := conn.Request(ctx, frame.OpAllowMachine, ask.machine, &machines); err != nil {
			return err
		}
		return conn.Request(ctx, frame.OpAllowRun, ask.run, &runs)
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
	if len(machines.Allowances) > 0 {
		text += "\nThese machines may write first and give tasks here:"
	}
	for _, m := range machines.Allowances {
		rows = append(rows, allowanceRow{MachineAllowance: &m})
		text += "\n  " + m.Machine + ", as " + frame.Modes{Runtime: m.Mode}.String() + " at most"
		if m.Launch {
			text += ", and may launch"
		}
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
