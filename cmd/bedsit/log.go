package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host"
)

func logCommand(a *app) *cobra.Command {
	var (
		q                  frame.LogQuery
		after              int64
		follow, full, mark bool
	)
	cmd := &cobra.Command{
		Use:   "log [ID]",
		Short: "Show mail, with its delivery status",
		Long: "Show the latest mail, oldest first; with an ID, that message or all of that task's, whole.\n" +
			"With --json it prints an array, or with --follow one message a line.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if q.Limit < 1 {
				return usagef("--limit must be at least 1")
			}
			q.ID = strings.Join(ids, "")
			if q.ID == "" && !full && !mark && !a.json {
				q.MaxText = 300
			}
			if cmd.Flags().Changed("after") {
				q.After = &after
			}
			return a.log(cmd.Context(), q, follow, mark)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&q.Role, "role", "", "only mail from or to this role")
	flags.StringVar(&q.With, "with", "", "only mail from or to this `role` as well")
	flags.StringVar(&q.Project, "project", "", "only mail of this project's roles")
	flags.BoolVar(&q.Unread, "unread", false, "only mail that is not delivered yet")
	flags.IntVarP(&q.Limit, "limit", "n", 20, "how many messages")
	flags.Int64Var(&q.Before, "before", 0, "the page before this `number`")
	flags.Int64Var(&after, "after", 0, "the page after this `number`")
	flags.BoolVar(&full, "full", false, "print long texts whole")
	flags.BoolVarP(&follow, "follow", "f", false, "keep printing mail as it is sent")
	flags.BoolVar(&mark, "mark-read", false, "print texts whole, and count those addressed to you as read")
	cmd.MarkFlagsMutuallyExclusive("mark-read", "follow")
	cmd.MarkFlagsMutuallyExclusive("before", "after")
	cmd.MarkFlagsMutuallyExclusive("before", "follow")
	return cmd
}

func (a *app) log(ctx context.Context, q frame.LogQuery, follow, mark bool) error {
	var page frame.Page
	err := a.with(ctx, func(conn *host.Conn) (err error) {
		page, err = gather(ctx, conn, q)
		return err
	})
	if err != nil {
		return err
	}
	if follow {
		return a.follow(ctx, q, page.Entries)
	}
	var text strings.Builder
	for _, e := range page.Entries {
		text.WriteString(entryText(e, q.MaxText == 0))
	}
	if err := a.print(page.Entries, text.String()); err != nil {
		return err
	}
	if mark {
		if err := a.persist(ctx, func(conn *host.Conn) error { return markRead(ctx, conn, operatorsUnread(page.Entries)) }); err != nil {
			return err
		}
	}
	n := len(page.Entries)
	switch {
	case a.json:
	case n == 0:
		fmt.Fprintln(os.Stderr, "No mail.")
	case page.More && q.After != nil:
		fmt.Fprintf(os.Stderr, "There is more: add --after %d\n", page.Entries[n-1].Seq)
	case page.More:
		fmt.Fprintf(os.Stderr, "There is more: add --before %d\n", page.Entries[0].Seq)
	}
	return nil
}

func operatorsUnread(entries []frame.Entry) (ids []string) {
	for _, e := range entries {
		if e.To == frame.Operator && e.Delivery == frame.Queued {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// gather fetches as many of the sidecar's pages as the limit takes.
func gather(ctx context.Context, conn *host.Conn, q frame.LogQuery) (all frame.Page, err error) {
	pages := [][]frame.Entry{}
	for wanted := q.Limit; ; {
		var page frame.Page
		q.Limit = min(wanted, frame.MaxPage)
		if err := conn.Request(ctx, frame.OpLog, q, &page); err != nil {
			return all, err
		}
		pages, all.More, wanted = append(pages, page.Entries), page.More, wanted-len(page.Entries)
		if !page.More || wanted == 0 {
			break
		}
		if q.After != nil {
			q.After = &page.Entries[len(page.Entries)-1].Seq
		} else {
			q.Before = page.Entries[0].Seq
		}
	}
	if q.After == nil {
		slices.Reverse(pages)
	}
	all.Entries = append([]frame.Entry{}, slices.Concat(pages...)...)
	return all, nil
}

func (a *app) follow(ctx context.Context, q frame.LogQuery, first []frame.Entry) error {
	q.Limit, q.After = frame.MaxPage, cmp.Or(q.After, new(int64))
	var last frame.Entry
	show := func(entries []frame.Entry) error {
		for _, e := range entries {
			if err := a.print(e, entryText(e, q.MaxText == 0)); err != nil {
				return err
			}
			last, *q.After = e, e.Seq
		}
		return nil
	}
	if err := show(first); err != nil {
		return err
	}
	err := a.persist(ctx, func(conn *host.Conn) (err error) {
		if last.ID != "" {
			*q.After, err = placeOf(ctx, conn, last)
		}
		for seen, page := (frame.Revision{Revision: -1}), (frame.Page{}); err == nil; {
			if !page.More {
				err = conn.Request(ctx, frame.OpWatch, seen, &seen)
			}
			page = frame.Page{}
			if err == nil {
				err = conn.Request(ctx, frame.OpLog, q, &page)
			}
			if err == nil {
				err = show(page.Entries)
			}
		}
		return err
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // an interrupt is how following ends
	}
	return err
}

// placeOf returns the number after which mail is newer than an entry. That is
// the entry's own, unless the ledger was restored and gives out its numbers again.
func placeOf(ctx context.Context, conn *host.Conn, e frame.Entry) (int64, error) {
	q := frame.LogQuery{Before: e.Seq + 1, Limit: 100, MaxText: 1}
	for {
		var page frame.Page
		if err := conn.Request(ctx, frame.OpLog, q, &page); err != nil {
			return 0, err
		}
		for _, stored := range slices.Backward(page.Entries) {
			if stored.TS <= e.TS { // timestamps have one width, so they sort as text
				return stored.Seq, nil
			}
			q.Before = stored.Seq
		}
		if !page.More {
			return 0, nil
		}
	}
}

// entryText indents every line of a text, so that none can pass for another entry.
func entryText(e frame.Entry, whole bool) string {
	what, id := string(e.Kind), e.ID
	switch {
	case e.Kind == frame.Task && e.Outcome != "":
		what, id = "task ("+string(e.Outcome)+")", e.TaskID
	case e.Kind == frame.Task:
		what, id = "task (open)", e.TaskID
	case e.Outcome != "":
		what, id = "result ("+string(e.Outcome)+")", e.TaskID
	}
	delivery := string(e.Delivery)
	if e.To == frame.Operator && e.Delivery == frame.Queued {
		delivery = "unread"
	}
	if e.At != "" {
		delivery += ", " + e.At.Phrase()
	}
	at, _ := time.Parse(time.RFC3339, e.TS) // the sidecar wrote it
	text := strings.TrimRight(safetext.Printable(e.Text), "\n")
	if len(e.Text) < e.Size {
		text += fmt.Sprintf("… (%d bytes; `bedsit log %s`)", e.Size, frame.ShortID(e.ID))
	}
	if e.Image != "" {
		text = strings.TrimLeft(text+"\n("+e.Image+")", "\n")
	}
	heading := fmt.Sprintf("#%d %s %s → %s  %s, %s  %s", e.Seq, at.Local().Format("Jan 2 15:04:05"), e.From, e.To, what, delivery, frame.ShortID(id))
	return fit(heading) + "\n" + indented(text, whole) + "\n"
}
