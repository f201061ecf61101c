package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/cmd/bedsit/internal/doctor"
)

func doctorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the sidecar and each host, and say how to mend what is wrong",
		Long: "Check the sidecar, its version, socket, ledger and settings, and each host's hooks, trust and\n" +
			"binary path. It exits with 1 if a check fails; a warning alone does not fail it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings := doctor.Examine(cmd.Context(), a.options)
			var text strings.Builder
			for _, f := range findings {
				fmt.Fprintf(&text, "%-4s  %-8s  %s\n", f.Level, f.Check, f.Text)
				if f.Fix != "" {
					fmt.Fprintf(&text, "%14s  %s\n", "fix:", f.Fix)
				}
			}
			err := a.print(findings, text.String())
			if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Fail }) {
				return errors.Join(err, errReported)
			}
			return err
		},
	}
}
