package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
)

func stopCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "stop ROLE... | --all", Short: "End launched agents and what they started; their files stay",
		RunE: func(cmd *cobra.Command, roles []string) error {
			if all == (len(roles) > 0) {
				return usagef("name the roles to stop, or give --all")
			}
			result, err := a.launchTool(cmd.Context(), frame.LaunchArgs{Stop: frame.Names(strings.Join(roles, ",")), StopAll: all})
			if err != nil {
				return err
			}
			return a.print(result.Data, cmp.Or(result.Text, "No launched agent is running."))
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "end every launched agent, and what those that have ended left running")
	return cmd
}

// stillLaunched returns a sentence that names the launched agents that still run, or "".
func stillLaunched(running []string) string {
	if len(running) == 0 {
		return ""
	}
	return "These launched agents still run: " + strings.Join(running, ", ") + ". To end them, run `bedsit up` and `bedsit stop --all`."
}
