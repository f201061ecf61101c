package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

func resumeCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "resume ROLE... | --all",
		Short: "Bring launched agents back after a reboot or a crash",
		Long: "Start launched agents again, each with its conversation, folder, model, ceiling, launcher and open task.\n" +
			"An agent that is running is left as it is.",
		RunE: func(cmd *cobra.Command, roles []string) error {
			if all == (len(roles) > 0) {
				return usagef("name the roles to resume, or give --all")
			}
			args := frame.ResumeArgs{Roles: frame.Names(strings.Join(roles, ",")), All: all, Env: os.Environ()}
			var result frame.Result[frame.Launches]
			err := a.persist(cmd.Context(), func(conn *host.Conn) error { return conn.Request(cmd.Context(), frame.OpResume, args, &result) })
			if err != nil {
				return err
			}
			failure := failureToMount(result.Data)
			for _, refused := range result.Data.NotResumed {
				failure = errors.Join(failure, fmt.Errorf("%s was not resumed: %s", refused.Role, refused.Reason))
			}
			return cmp.Or(a.print(result.Data, cmp.Or(result.Text, "No agent was resumed.")), failure)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "resume every launched agent but those that were stopped or had finished")
	return cmd
}
