package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/resident"
)

// listToolsCommand serves an extension that must name its tools at its start, with or without a sidecar.
func listToolsCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "list-tools",
		Short:  "Print the definitions of the tools as JSON",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(resident.Tools())
		},
	}
}
