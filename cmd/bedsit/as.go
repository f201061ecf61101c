package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/adapters"
)

// reserveTime is how long `as` waits for the sidecar before it starts the agent without a reservation.
const reserveTime = 5 * time.Second

func asCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "as ROLE -- COMMAND [ARG...]", Short: "Start an agent under a role", Example: "  bedsit as reviewer -- claude",
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runAs(cmd.Context(), args[0], args[1:]) },
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// runHostCommand is what a launch runs for a host that needs more than an exec.
func runHostCommand() *cobra.Command {
	return &cobra.Command{
		Use: adapters.RunCommand + " HOST PROGRAM [ARG...]", Short: "Run a host in this terminal",
		Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(2),
		RunE: func(_ *cobra.Command, args []string) error { return runHost(args[0], args[1], args[1:]) },
	}
}

func (a *app) runAs(ctx context.Context, role string, argv []string) error {
	if argv[0] == "--" {
		argv = argv[1:]
	}
	if len(argv) == 0 {
		return usagef("name the command to run")
	}
	if err := claim.CheckRole(role); err != nil {
		return usageError{err}
	}
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	known, _ := adapters.Find(filepath.Base(argv[0])) // any other command has no name to list
	if err := a.reserve(ctx, frame.Reserve{Role: role, Host: known.Name}); err != nil {
		return err
	}
	if err := errors.Join(os.Setenv(socket.EnvRole, role), os.Unsetenv(socket.EnvTicket)); err != nil {
		return err
	}
	return runHost(known.Name, path, argv)
}

// reserve keeps the role for this process, so that mail sent a moment later queues.
// It fails only if the agent would be refused, and so would start only to stay inert.
func (a *app) reserve(ctx context.Context, reservation frame.Reserve) error {
	waiting, cancel := context.WithTimeout(ctx, reserveTime)
	defer cancel()
	_, err := ask[frame.RoleInfo](waiting, a, frame.OpReserve, reservation)
	switch frame.CodeOf(err) {
	case frame.RoleTaken, frame.Nested, frame.Unauthorized:
		return err
	}
	return ctx.Err()
}

// runHost becomes the program unless its host has a way of its own, so that the process a person started holds the claim.
func runHost(name, path string, argv []string) error {
	known, _ := adapters.Find(name)
	if known.Run == nil {
		return fmt.Errorf("run %s: %w", path, syscall.Exec(path, argv, os.Environ()))
	}
	code, err := known.Run(path, argv[1:])
	if err != nil {
		return fmt.Errorf("run %s: %w", path, err)
	}
	return exitCode(code)
}
