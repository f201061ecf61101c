package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

// awaitThen waits across restarts of the sidecar, and calls show once. The
// message counts as read only after that. What does not end a task's wait is said on standard error.
func (a *app) awaitThen(ctx context.Context, args frame.WaitArgs, deadline time.Time, show func(frame.Waited) error) error {
	var (
		shown    bool
		receipts []string
	)
	wait := func(ctx context.Context, conn *host.Conn) error {
		for {
			if err := markRead(ctx, conn, receipts); err != nil || shown {
				return err
			}
			args.Timeout = frame.MaxWait
			if !deadline.IsZero() {
				args.Timeout = min(max(time.Until(deadline).Seconds(), 0.001), frame.MaxWait)
			}
			result, err := host.Call[frame.Waited](ctx, conn, host.ToolCall{Tool: frame.ToolWait, Args: args})
			if err != nil {
				return err
			}
			waited := result.Data
			news := newsOf(waited)
			if news != "" {
				notice(news)
			} else if waited.End != frame.WaitTimeout || args.Timeout < frame.MaxWait {
				if err := show(waited); err != nil {
					return err
				}
				shown = true
			}
			receipts = result.Receipts
		}
	}
	err := withDeadline(ctx, deadline, func(ctx context.Context) error {
		return a.persist(ctx, func(conn *host.Conn) error { return wait(ctx, conn) })
	})
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted" + howToWaitAgain(args))
	}
	return err
}

// howToWaitAgain ends a sentence on a wait that was given up.
func howToWaitAgain(args frame.WaitArgs) string {
	ids := frame.Names(args.ID).List()
	for i, id := range ids {
		ids[i] = frame.ShortID(id)
	}
	if args.All {
		ids = []string{frame.WaitAll}
	}
	if len(ids) == 0 {
		return " before any mail came"
	}
	return ", and nothing is cancelled; `bedsit wait " + strings.Join(ids, " ") + "` waits again"
}

// newsOf returns what to say of a wait that should go on, and "" for one that is over.
func newsOf(w frame.Waited) string {
	switch {
	case w.End == frame.WaitBlocked, w.End == frame.WaitStalled:
		return w.Reason
	case w.End == frame.WaitMail && len(w.Tasks) > 0:
		return fmt.Sprintf("%s writes, and its task stays open (answer with `bedsit send %[1]s`):\n    %s",
			w.Message.From, strings.ReplaceAll(w.Message.Text, "\n", "\n    "))
	}
	return ""
}

// markRead confirms that the operator has been shown these messages.
func markRead(ctx context.Context, conn *host.Conn, ids []string) error {
	for _, id := range ids {
		if err := conn.Request(ctx, frame.OpAck, frame.Ack{TaskID: id}, nil); err != nil {
			return err
		}
	}
	return nil
}

func answerOf(w frame.Waited) string {
	if w.Message == nil || w.End == frame.WaitGone {
		return ""
	}
	return w.Message.Text
}

func failureOf(args frame.WaitArgs, w frame.Waited) error {
	switch {
	case w.End == frame.WaitMail, w.Outcome == frame.OutcomeDone:
		return nil
	case w.End == frame.WaitSettled:
		return fmt.Errorf("the task ended as %s", w.Outcome)
	case w.End == frame.WaitTimeout:
		return errors.New(strings.TrimSpace("timed out" + howToWaitAgain(args) + "\n" + w.Reason))
	case w.Message != nil:
		return errors.New(w.Message.Text)
	}
	return errors.New(cmp.Or(w.Reason, "the agent is gone; what you sent it is kept"))
}

func waitCommand(a *app) *cobra.Command {
	var (
		args    frame.WaitArgs
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "wait [ID... | all]",
		Short: "Wait for results of tasks, a note's reply, or your next mail",
		RunE: func(cmd *cobra.Command, ids []string) error {
			args.ID = strings.Join(ids, ",")
			if args.All || args.ID == frame.WaitAll || len(frame.Names(args.ID).List()) > 1 {
				return a.waitForSeveral(cmd.Context(), args, deadlineAfter(timeout))
			}
			return a.waitForOne(cmd.Context(), args, deadlineAfter(timeout), "")
		},
	}
	addTimeoutFlag(cmd, &timeout)
	cmd.Flags().BoolVar(&args.All, "all", false, "wait for every task that you gave and have no result of")
	cmd.Flags().StringVar(&args.From, "from", "", "only mail from this `role`")
	cmd.Flags().StringVar(&args.Project, "project", "", "only mail from this project's roles")
	return cmd
}

// waitForOne prints the message that ends a wait, after a heading.
func (a *app) waitForOne(ctx context.Context, args frame.WaitArgs, deadline time.Time, heading string) error {
	var failure error
	err := a.awaitThen(ctx, args, deadline, func(waited frame.Waited) error {
		failure = failureOf(args, waited)
		return a.print(waited, heading+answerOf(waited))
	})
	return cmp.Or(err, failure)
}

// waitForSeveral prints the result of each task that has ended when the wait does.
func (a *app) waitForSeveral(ctx context.Context, args frame.WaitArgs, deadline time.Time) error {
	var all frame.Waited
	err := a.awaitThen(ctx, args, deadline, func(waited frame.Waited) error { all = waited; return nil })
	if err != nil {
		return err
	}
	if len(all.Tasks) == 0 {
		fmt.Fprintln(os.Stderr, "No task that you gave is open.")
	}
	var failures []error
	for _, t := range all.Tasks {
		if t.Outcome == "" {
			continue
		}
		name := fmt.Sprintf("%s (%s)", frame.ShortID(t.TaskID), t.Holder)
		err := a.waitForOne(ctx, frame.WaitArgs{ID: t.TaskID}, time.Time{}, fmt.Sprintf("Task %s, %s:\n", name, t.Outcome))
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	if all.End != frame.WaitSettled {
		failures = append(failures, failureOf(args, all))
	}
	return errors.Join(failures...)
}
