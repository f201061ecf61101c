package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/host"
)

func mailCommands(a *app) []*cobra.Command {
	return append([]*cobra.Command{sendCommand(a), waitCommand(a), cancelCommand(a), interruptCommand(a)}, approvalCommands(a)...)
}

func sendCommand(a *app) *cobra.Command {
	var (
		args                         frame.SendArgs
		task, queue, interrupt, wait bool
		timeout                      time.Duration
		opID                         string
	)
	cmd := &cobra.Command{
		Use:   "send ROLE[,ROLE...] [TEXT...]",
		Short: "Send a note or a task",
		Long: "Send a note or a task, as the operator. Without TEXT, or with -, the text is read from\n" +
			"standard input. Put -- before text that starts with a dash.",
		Example: "  bedsit send reviewer 'The API is frozen.'\n  git diff | bedsit send reviewer --task --wait",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			if timeout != 0 && !wait {
				return usagef("--timeout goes with --wait")
			}
			if len(words) == 1 && !isTerminal(os.Stdin) {
				words = append(words, "-")
			}
			if len(words) == 1 && args.Image == "" {
				return usagef("give the text as an argument, or on standard input")
			}
			if args.Text, err = textOf(cmd.Context(), words[1:]); err != nil {
				return err
			}
			args.To = frame.Names(words[0])
			switch {
			case queue:
				args.Deliver = frame.DeliverQueue
			case interrupt:
				args.Deliver = frame.DeliverInterrupt
			}
			if task {
				args.Kind = frame.Task
			}
			return a.send(cmd.Context(), host.ToolCall{Tool: frame.ToolSend, Args: args, OpID: cmp.Or(opID, host.NewOpID())}, wait, timeout)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&task, "task", "t", false, "send a task, which owes a result")
	flags.BoolVarP(&wait, "wait", "w", false, "print the result or reply; exit 0 only for a reply or a task that is done")
	addTimeoutFlag(cmd, &timeout)
	flags.BoolVar(&queue, "queue", false, "if the agent is busy, deliver after its turn")
	flags.BoolVar(&interrupt, "interrupt", false, "if the agent is busy, stop its turn first")
	flags.StringVar(&args.Image, "image", "", "attach a PNG, JPEG, GIF or WebP `file`")
	flags.StringVar(&opID, "op-id", "", "a `key` that makes repeating this command harmless")
	cmd.MarkFlagsMutuallyExclusive("queue", "interrupt")
	return cmd
}

// sentAndWaited is what `send` prints as JSON for each recipient.
type sentAndWaited struct {
	frame.Sent
	*frame.Waited
}

func (a *app) send(ctx context.Context, call host.ToolCall, wait bool, timeout time.Duration) error {
	var result frame.Result[frame.SendResult]
	deadline := deadlineAfter(timeout)
	err := withDeadline(ctx, deadline, func(ctx context.Context) error {
		return a.persist(ctx, func(conn *host.Conn) (err error) {
			result, err = host.Call[frame.SendResult](ctx, conn, call)
			return err
		})
	})
	if err != nil {
		return err
	}
	var failure error
	for _, sent := range result.Data.Sent {
		id := cmp.Or(sent.TaskID, sent.MsgID)
		text := shorten(wording.Sent(sent), id)
		if wait {
			notice(text)
			awaited := frame.WaitArgs{ID: id}
			err = a.awaitThen(ctx, awaited, deadline, func(waited frame.Waited) error {
				failure = errors.Join(failure, failureOf(awaited, waited))
				return a.print(sentAndWaited{sent, &waited}, answerOf(waited))
			})
		} else {
			err = a.print(sentAndWaited{Sent: sent}, text)
		}
		if err != nil {
			return err
		}
	}
	return failure
}

// shorten replaces an id in a text for people by its short form.
func shorten(text, id string) string { return strings.Replace(text, id, frame.ShortID(id), 1) }

func cancelCommand(a *app) *cobra.Command {
	var args frame.Cancel
	cmd := &cobra.Command{
		Use: "cancel {ID | --role ROLE}", Short: "Cancel a task, or withdraw an unread note", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			args.ID = strings.Join(ids, "")
			if (args.ID == "") == (args.Role == "") {
				return usagef("give either an id or --role")
			}
			done, err := ask[frame.Completed](cmd.Context(), a, frame.OpCancel, args)
			if err != nil {
				return err
			}
			return a.print(done, shorten(wording.Completed(done), done.TaskID))
		},
	}
	cmd.Flags().StringVar(&args.Role, "role", "", "cancel all of this role's tasks and withdraw its unread mail; operator names your own")
	cmd.Flags().StringVar(&args.Reason, "reason", "", "tell the holder and the sender why")
	return cmd
}

func interruptCommand(a *app) *cobra.Command {
	var args frame.InterruptArgs
	cmd := &cobra.Command{
		Use: "interrupt ROLE", Short: "Stop an agent's current turn", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, roles []string) error {
			args.Role = roles[0]
			result, err := callTool[frame.Interrupted](cmd.Context(), a, frame.ToolInterrupt, args, nil)
			if err != nil {
				return err
			}
			return a.print(result.Data, result.Text)
		},
	}
	cmd.Flags().StringVar(&args.Reason, "reason", "", "tell it why")
	cmd.Flags().StringVar(&args.Project, "project", "", "refuse unless the role is in this project")
	return cmd
}
