package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/host/fake"
)

func fakeHostCommand() *cobra.Command {
	return &cobra.Command{
		Use: "fake-host", Short: "Be a scripted host: JSON commands in, events out", Args: cobra.NoArgs, Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return untilDone(cmd.Context(), func() error { return fake.Run(cmd.Context(), os.Stdin, os.Stdout) })
		},
	}
}
