package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host"
)

func approvalCommands(a *app) []*cobra.Command {
	return []*cobra.Command{approvalsCommand(a), approveCommand(a), denyCommand(a)}
}

func approvalsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "approvals", Short: "Show what waits for your approval, whole", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := a.openApprovals(cmd.Context())
			if err != nil {
				return err
			}
			if len(list) == 0 {
				return a.print(list, "Nothing waits for your approval.")
			}
			var text strings.Builder
			for _, approval := range list {
				text.WriteString(approvalText(approval) + answersText(approval) + "\n")
			}
			return a.print(list, text.String())
		},
	}
}

func (a *app) openApprovals(ctx context.Context) ([]frame.Approval, error) {
	list := []frame.Approval{}
	err := a.with(ctx, func(conn *host.Conn) error {
		var query frame.ApprovalsQuery
		for {
			var page frame.Approvals
			err := conn.Request(ctx, frame.OpApprovals, query, &page)
			list, query.After = append(list, page.Approvals...), page.Next
			if err != nil || page.Next == 0 {
				return err
			}
		}
	})
	return list, err
}

// approvalText marks every line of the agent's text, so that none can pass for another question.
func approvalText(approval frame.Approval) string {
	const mark = "\n  │ "
	since, _ := time.Parse(time.RFC3339, approval.Since) // the sidecar wrote it
	text := strings.ReplaceAll(strings.TrimRight(safetext.SpellOut(approval.Text), "\n"), "\n", mark)
	return fmt.Sprintf("%s  %s  %s %s:%s%s\n",
		frame.ShortID(approval.ID), since.Local().Format("Jan 2 15:04:05"), approval.Role, approval.Wants, mark, text)
}

func answersText(approval frame.Approval) string {
	if approval.TerminalOnly {
		return "  Answer it in " + approval.Role + "'s terminal.\n"
	}
	text := fmt.Sprintf("  Answer with `bedsit approve %s` or `bedsit deny %[1]s`.\n", frame.ShortID(approval.ID))
	if approval.Always != "" {
		text += "  With --always, you also allow: " + approval.Always + "\n"
	}
	return text
}

func approveCommand(a *app) *cobra.Command {
	answer := frame.Answer{Allow: true}
	cmd := &cobra.Command{
		Use: "approve {ID | ROLE}", Short: "Say yes to one approval", Args: cobra.ExactArgs(1),
		Long: "Say yes to the one call that `bedsit approvals` shows. A role will do if it has one question open.",
		RunE: func(cmd *cobra.Command, words []string) error {
			return a.decide(cmd.Context(), frame.Decision{ID: words[0], Answer: answer})
		},
	}
	cmd.Flags().BoolVar(&answer.Always, "always", false, "also allow what the question offers beyond this call")
	return cmd
}

func denyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "deny {ID | ROLE} [REASON...]", Short: "Say no to one approval, and tell the agent why", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			return a.decide(cmd.Context(), frame.Decision{ID: words[0], Answer: frame.Answer{Reason: strings.Join(words[1:], " ")}})
		},
	}
}

// decide is never repeated after a lost connection: by then a role may stand for another question.
func (a *app) decide(ctx context.Context, decision frame.Decision) error {
	approval, err := ask[frame.Approval](ctx, a, frame.OpDecide, decision)
	if err != nil {
		return err
	}
	verdict := "Denied."
	switch {
	case decision.Always && approval.Always != "":
		verdict = "Approved, and always allowed: " + approval.Always
	case decision.Allow:
		verdict = "Approved, this once."
	}
	return a.print(approval, approvalText(approval)+verdict)
}
