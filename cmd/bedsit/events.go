package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

func eventsCommand(a *app) *cobra.Command {
	var query frame.EventsQuery
	cmd := &cobra.Command{
		Use:   "events",
		Short: "List what has happened, such as launches, tests and landings",
		Long: "Lists the latest events, oldest first; ! marks those that needed you. With --json it prints a list,\n" +
			"or with --follow one event a line. An event of the kind \"skipped\" stands wherever some are missing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case query.Latest < 1 || query.After < 0:
				return usagef("--limit must be at least 1, and --after must be an event's seq")
			case query.Wait:
				return a.followEvents(cmd.Context(), query)
			}
			return a.listEvents(cmd.Context(), query)
		},
	}
	cmd.Flags().BoolVarP(&query.Wait, "follow", "f", false, "go on printing events as they happen")
	cmd.Flags().IntVarP(&query.Latest, "limit", "n", 100, "start this many events before the end")
	cmd.Flags().Int64Var(&query.After, "after", 0, "start after the event with this seq")
	cmd.MarkFlagsMutuallyExclusive("limit", "after")
	return cmd
}

func (a *app) listEvents(ctx context.Context, query frame.EventsQuery) error {
	all := []frame.Event{}
	err := a.with(ctx, func(conn *host.Conn) error {
		return readEvents(ctx, conn, &query, func(e frame.Event) error {
			all = append(all, e)
			return nil
		})
	})
	switch {
	case err != nil:
		return err
	case a.json:
		return a.print(all, "")
	case len(all) == 0:
		fmt.Fprintln(os.Stderr, "No events.")
	}
	for _, e := range all {
		if err := a.printEvent(e); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) followEvents(ctx context.Context, query frame.EventsQuery) error {
	err := a.persist(ctx, func(conn *host.Conn) error { return readEvents(ctx, conn, &query, a.printEvent) })
	if errors.Is(err, context.Canceled) { // an interrupt is how following ends
		return nil
	}
	return err
}

// readEvents passes on events to the end, or for ever if the query waits. It keeps the reader's place in query.
func readEvents(ctx context.Context, conn *host.Conn, query *frame.EventsQuery, each func(frame.Event) error) error {
	for {
		// The first page must not wait: without a place, a restart meanwhile would go unnoticed.
		next := *query
		next.Wait = query.Wait && query.After != 0
		var page frame.Events
		if err := conn.Request(ctx, frame.OpEvents, next, &page); err != nil {
			return err
		}
		for _, e := range page.Events {
			if err := each(e); err != nil {
				return err
			}
		}
		query.After = page.Next
		if !page.More && !query.Wait {
			return nil
		}
	}
}

func (a *app) printEvent(e frame.Event) error {
	at, _ := time.Parse(time.RFC3339, e.TS) // the sidecar wrote it
	mark := " "
	if e.NeedsYou {
		mark = "!"
	}
	return a.print(e, fit(at.Local().Format("Jan _2 15:04:05 ")+mark+" "+e.String()))
}
