package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/cmd/bedsit/internal/top"
	"github.com/bedsit-dev/bedsit/frame"
)

func topCommands(a *app) []*cobra.Command {
	query := frame.OverviewQuery{Branches: true, Recent: 100}
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch agents and worktrees live, and answer approvals",
		Long: "A live view of the agents and worktrees, with the landing queue, the test lane and recent mail.\n" +
			"Approvals come first, and one key answers each. Press ? for the keys. With --json it prints the view's data once.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.top(cmd.Context(), query) },
	}
	cmd.Flags().StringVar(&query.Project, "project", "", "only this project's agents")
	cmd.Flags().BoolVarP(&query.All, "all", "a", false, "also offline roles that nobody named and that hold nothing")
	return []*cobra.Command{cmd, eventsCommand(a)}
}

func (a *app) top(ctx context.Context, query frame.OverviewQuery) error {
	if !a.json && (!isTerminal(os.Stdin) || !isTerminal(os.Stdout)) {
		return errors.New("top needs a terminal; use `bedsit ls` or `bedsit top --json` here")
	}
	// Asking once first shows a refusal as a plain error.
	overview, err := ask[frame.Overview](ctx, a, frame.OpOverview, query)
	if err != nil {
		return err
	}
	if a.json {
		return a.print(overview, "")
	}
	options, err := a.options()
	if err != nil {
		return err
	}
	conn, err := a.dial(ctx)
	if err != nil {
		return err
	}
	return top.Run(ctx, top.Config{Conn: conn, Dial: a.dial, Query: query, Binary: options.Binary})
}
