package main

import (
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/host/mcp"
	"github.com/bedsit-dev/bedsit/resident"
)

func adapterCommands() []*cobra.Command {
	return []*cobra.Command{listToolsCommand(), {
		Use:   "mcp",
		Short: "Serve the tools to an MCP client on standard input and output",
		Long: "Serve the tools to an MCP client on standard input and output.\n\n" +
			"`bedsit install` sets this up for " + hostTitles(adapters.WithHooks()) + ".\nAny other client becomes one " +
			"resident, under $BEDSIT_ROLE if that is set,\nand gets its mail through read and wait.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			defer leaveProcessGroup()
			return mcp.Serve(cmd.Context(), resident.Tools(), os.Stdin, os.Stdout, stderrLog())
		},
	}, {
		// Listed here for the help alone: see run.
		Use:   "hook [HOST]",
		Short: "Handle one hook event of a host",
		Long:  hookUsage(),
		Run:   func(_ *cobra.Command, args []string) { runHook(args) },
	}}
}

// leaveProcessGroup moves this process, which is about to exit, into its host's group. Codex waits two
// seconds for a server's group to empty, and meanwhile does not collect the server that has ended.
func leaveProcessGroup() {
	if group, err := syscall.Getpgid(os.Getppid()); err == nil {
		_ = syscall.Setpgid(0, group) // it fails across sessions, and the host then just waits
	}
}
