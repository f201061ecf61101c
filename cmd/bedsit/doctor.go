package main

import (
	"errors"
	"fmt"
	"os"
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
				text.WriteString(findingLine(fmt.Sprintf("%-4s  %-8s", f.Level, f.Check), f.Text))
				if f.Fix != "" {
					text.WriteString(findingLine(fmt.Sprintf("%14s", "fix:"), f.Fix))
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

// findingLine wraps a text beside its label on a terminal. In a pipe it is one line, for grep.
func findingLine(label, text string) string {
	line := label + "  " + text
	if isTerminal(os.Stdout) {
		line = wrap(line, screenWidth(), len(label)+2)
	}
	return line + "\n"
}
