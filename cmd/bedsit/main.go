// Bedsit is a sidecar for coding agents. It gives each agent's process exactly
// one resident, and builds mail, tasks, launches, worktrees and test runs on that.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/adapters"
)

func main() { os.Exit(run(os.Args[1:])) }

// usageError is a command line that makes no sense. It exits with 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported is for a command that has printed why it failed.
const errReported = exitCode(1)

// exitCode ends the program with that code, and says nothing more.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

func run(args []string) int {
	// A hook runs at every tool call of every agent, so it pays for no other command.
	if len(args) > 0 && args[0] == "hook" {
		return runHook(args[1:])
	}
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	a := &app{}
	root := rootCommand(a)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case misused || !a.parsed:
		fmt.Fprintf(os.Stderr, "bedsit: %s\nSee `%s --help`.\n", safetext.Printable(err.Error()), cmd.CommandPath())
		return 2
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, "bedsit:", safetext.Printable(err.Error()))
	return 1
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "bedsit",
		Short: "Mail, tasks, launches, worktrees and a test lane for coding agents",
		Long: "bedsit lets coding agents send each other tasks, work in worktrees of their own,\n" +
			"and land tested work. Start with `bedsit demo`, and then run `bedsit install`.",
		Version:       frame.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), refuseEmptyNames(cmd, args))
			a.parsed = err == nil
			// An agent starts by one of these, or runs `up` as it starts.
			if binary, err := os.Executable(); err == nil && slices.Contains([]string{"up", "as", "launch"}, cmd.Name()) {
				adapters.Refresh(os.Environ(), binary)
			}
			return err
		},
	}
	root.SetVersionTemplate("bedsit {{.Version}}\n")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print data as JSON")
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands [][]*cobra.Command
	}{
		{"Set up", [][]*cobra.Command{{demoCommand(a)}, setupCommands(a)}},
		{"Agents", [][]*cobra.Command{topCommands(a), roleCommands(a), {attachCommand(a)}, launchCommands(a)}},
		{"Mail and tasks", [][]*cobra.Command{mailCommands(a), {logCommand(a), allowCommand(a)}}},
		{"Worktrees and tests", [][]*cobra.Command{worktreeCommands(a), {testCommand(a)}}},
		{"Several machines", [][]*cobra.Command{machineCommands(a)}},
		{"The sidecar", [][]*cobra.Command{sidecarCommands(a), cleanupCommands(a), adapterCommands(), {fakeHostCommand()}}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, commands := range group.commands {
			for _, cmd := range commands {
				cmd.GroupID = group.title
				root.AddCommand(cmd)
			}
		}
	}
	root.SetHelpFunc(printHelp)
	a.addCompletions(root)
	return root
}

// refuseEmptyNames keeps a script's unset variable from standing for a default, as in `bedsit land "$branch"`.
func refuseEmptyNames(cmd *cobra.Command, args []string) error {
	switch cmd.Name() {
	case cobra.ShellCompRequestCmd:
		return nil
	case "send", "launch", "deny", "as", adapters.RunCommand: // a text or another command follows the name
		args = args[:min(len(args), 1)]
	}
	if slices.Contains(args, "") {
		return errors.New("an argument is empty")
	}
	machine := cmd.Flags().Lookup("machine")
	if machine != nil && machine.Changed && machine.Value.String() == "" {
		return errors.New("--machine is empty")
	}
	return nil
}
