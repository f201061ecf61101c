package main

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

func machineCommands(a *app) []*cobra.Command {
	return []*cobra.Command{hubCommand(a), inviteCommand(a), joinCommand(a), machinesCommand(a), leaveCommand(a)}
}

func inviteCommand(a *app) *cobra.Command {
	var invite frame.Invite
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use: "invite NAME", Short: "Print a token with which another machine can join", Args: cobra.ExactArgs(1),
		Long: "Print a token with which another machine can join under this name. Run it on the hub's machine. " +
			"The token is a secret until it is spent. Only the token goes to standard output.",
		Example: "  bedsit invite laptop --allow\n  bedsit invite worker --uses 20 --expires 24h",
		RunE: func(cmd *cobra.Command, args []string) error {
			if lifetime <= 0 || cmd.Flags().Changed("uses") && invite.Uses < 1 {
				return usagef("--expires and --uses must be more than zero")
			}
			invite.Name, invite.Seconds = args[0], lifetime.Seconds()
			invitation, err := ask[frame.Invitation](cmd.Context(), a, frame.OpInvite, invite)
			if err != nil {
				return err
			}
			if !a.json {
				defer fmt.Fprintln(os.Stderr, inviteAdvice(invite, invitation, lifetime))
			}
			return a.print(invitation, invitation.Token)
		},
	}
	cmd.Flags().BoolVar(&invite.Allow, "allow", false, "let it give tasks and launch here, which is as good as a shell")
	cmd.Flags().IntVar(&invite.Uses, "uses", 0, "admit `N` machines, named NAME-1, NAME-2 and so on")
	cmd.Flags().DurationVar(&lifetime, "expires", time.Hour, "how long the token is good for")
	return cmd
}

func inviteAdvice(invite frame.Invite, invitation frame.Invitation, lifetime time.Duration) string {
	text := fmt.Sprintf("\nOn %s, run `bedsit join -` and paste this token. It works once, within %s.", invite.Name, wording.Span(lifetime))
	if invite.Uses > 0 {
		text = fmt.Sprintf("\nOn each machine, run `bedsit join -` and give it this token. It admits %d, within %s.", invite.Uses, wording.Span(lifetime))
	}
	token, _ := hubwire.ParseToken(invitation.Token) // the sidecar has just made it
	address, err := netip.ParseAddrPort(token.Hub.URL)
	if err == nil && address.Addr().IsLoopback() {
		text += "\nIts address, " + token.Hub.URL + ", is a loopback one. Another machine needs a tunnel to it, and perhaps `bedsit join --hub`."
	}
	if invitation.Replaces {
		text += fmt.Sprintf("\nA machine is named %s now. The one that uses this token takes its place.", invite.Name)
	}
	if invite.Allow {
		text += "\nIt may give tasks and launch agents here, which is as good as a shell."
	}
	if invitation.Permissions != nil {
		return fit(text+"\nIt also needs --creds, for a user of the cluster with these permissions.") +
			"\npublish:\n  " + strings.Join(invitation.Permissions.Publish, "\n  ") + "\nsubscribe:\n  " + strings.Join(invitation.Permissions.Subscribe, "\n  ")
	}
	return fit(text)
}

func joinCommand(a *app) *cobra.Command {
	var join frame.Join
	cmd := &cobra.Command{
		Use: "join [TOKEN]", Short: "Join this machine to a hub, with a token from invite", Args: cobra.MaximumNArgs(1),
		Long: "Make this machine's keys, and join it to the hub that made the token. With - in place of the token, " +
			"it is read from standard input, which keeps it from other users and your shell's history. It is safe to repeat. " +
			"On a machine that has joined, --hub or --creds with no token changes only how it reaches the hub.",
		Example: "  ssh box bedsit invite laptop --allow | bedsit join -",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 0 && join.Hub+join.Creds == "" {
				return usagef("give the token that `bedsit invite` printed on the hub's machine, or - to read it from standard input")
			}
			join.Token = strings.Join(args, "")
			if join.Token == "-" {
				join.Token, err = readToken(cmd.Context())
			}
			if err == nil && join.Creds != "" {
				join.Creds, err = filepath.Abs(join.Creds)
			}
			if err != nil {
				return err
			}
			joined, err := ask[frame.Joined](cmd.Context(), a, frame.OpJoin, join)
			if err != nil {
				return err
			}
			text := fmt.Sprintf("This machine has joined the hub at %s as %s.\n%s", joined.Hub, joined.Name, notConnected(joined.Problem))
			if len(join.Allow) > 0 {
				text += strings.Join(join.Allow, " and ") + " may give tasks and launch agents here, which is as good as a shell."
			}
			return a.print(joined, fit(text))
		},
	}
	cmd.Flags().StringSliceVar(&join.Allow, "allow", nil, "let these `MACHINES` give tasks and launch here")
	cmd.Flags().StringVar(&join.Hub, "hub", "", "dial the hub at `HOST:PORT`, and not at the token's address")
	cmd.Flags().StringVar(&join.Creds, "creds", "", "log in to an existing NATS cluster with this `FILE`")
	return cmd
}

func notConnected(problem *frame.Error) string {
	if problem == nil {
		return ""
	}
	return "It is not connected: " + problem.Message + ".\n"
}

func hubTrouble(list frame.Machines) string {
	if list.Stale {
		return "The hub did not answer in time, so this may be out of date.\n"
	}
	return notConnected(list.Problem)
}

func leaveCommand(a *app) *cobra.Command {
	var leave frame.Leave
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "leave", Short: "Send this machine's last mail, and give up its key", Args: cobra.NoArgs,
		Long: "Wait until the hub or the recipients have all of this machine's mail, then give up its key. " +
			"Tasks that are open between it and others fail. It exits with 1, and stays a member, if mail is still here.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if timeout <= 0 {
				return usagef("--timeout must be more than zero")
			}
			leave.Seconds = timeout.Seconds()
			left, err := ask[frame.Left](cmd.Context(), a, frame.OpLeave, leave)
			if err != nil {
				return err
			}
			return a.print(left, fit(leftText(left)))
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "how long to wait for mail to go")
	cmd.Flags().BoolVar(&leave.Force, "force", false, "leave even if mail is still here, or the hub cannot be told")
	return cmd
}

func leftText(left frame.Left) string {
	text := left.Name + " has left the hub."
	if !left.HubTold {
		text = fmt.Sprintf("This machine has given up its keys. The hub was not told; if no other copy of %s is in use, run `bedsit machines rm %[1]s` there.", left.Name)
	}
	if left.AtHub > 0 {
		text += fmt.Sprintf("\nThe hub has the only copy of some mail (%d in all), until its recipients connect.", left.AtHub)
	}
	if left.Unsent > 0 {
		text += fmt.Sprintf("\nSome mail was never sent (%d in all).", left.Unsent)
	}
	return text
}

func machinesCommand(a *app) *cobra.Command {
	var query frame.MachinesQuery
	cmd := &cobra.Command{
		Use: "machines", Short: "List the other machines, and the mail that waits for each", Args: cobra.NoArgs,
		Long: "List the other machines. HERE is what a machine may do on this one, and THERE is what this one may do on it: " +
			"only answer, also give tasks, or also launch. WAITING counts the mail that is not yet stored there.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			machines, err := ask[frame.Machines](cmd.Context(), a, frame.OpMachines, query)
			if err != nil {
				return err
			}
			return a.print(machines, machinesText(machines))
		},
	}
	cmd.Flags().BoolVarP(&query.All, "all", "a", false, "also list those that have left or were removed")
	cmd.AddCommand(&cobra.Command{
		Use: "rm NAME", Short: "Cut a machine off, and delete its mailbox", Args: cobra.ExactArgs(1),
		Long: "Cut a machine off at once, delete its mailbox and void the tokens for its name. Run it on the hub's machine. " +
			"The others drop what it has sent and they have not yet received, and its tasks fail.",
		RunE: func(cmd *cobra.Command, args []string) error {
			removed, err := ask[frame.MachineInfo](cmd.Context(), a, frame.OpRemoveMachine, frame.RemoveMachine{Name: args[0]})
			if err != nil {
				return err
			}
			return a.print(removed, removed.Name+" is removed.")
		},
	})
	return cmd
}

func machinesText(list frame.Machines) string {
	switch {
	case list.Self == "" && list.Problem != nil:
		return fit(list.Problem.Message)
	case list.Self == "":
		return "This machine has not joined a hub. See `bedsit hub up` and `bedsit join`."
	}
	text := fit(fmt.Sprintf("This machine is %s, on the hub at %s.\n%s", list.Self, list.Hub, hubTrouble(list)))
	text = strings.TrimRight(text, "\n") + "\n"
	if len(list.Machines) == 0 {
		return text + "No other machine has joined. Run `bedsit invite NAME` on the hub's machine."
	}
	rows, notes := [][]string{{"MACHINE", "STATE", "SEEN", "VERSION", "HERE", "THERE", "WAITING"}}, ""
	for _, m := range list.Machines {
		here, there, waiting := rightsOf(m.MayHere), rightsOf(m.MayThere), fmt.Sprint(m.Waiting)
		if m.Version == "" { // its card is not known
			there = "-"
		}
		if m.State == frame.MachineLeft || m.State == frame.MachineRemoved {
			here = "-"
		}
		if m.Waiting > 0 {
			waiting += " for " + wording.Since(m.WaitingSince)
		}
		seen := "-"
		if m.LastContact != "" {
			seen = wording.Since(m.LastContact) + " ago"
		}
		rows = append(rows, []string{m.Name, string(m.State), seen, cmp.Or(m.Version, "-"), here, there, waiting})
		if m.Problem != "" {
			notes += "\n" + fit(m.Name+": "+m.Problem)
		}
	}
	return text + "\n" + table(rows) + notes
}

func rightsOf(allowance *frame.MachineAllowance) string {
	if allowance == nil {
		return "answer"
	}
	rights := "tasks"
	if allowance.Launch {
		rights = "launch"
	}
	if allowance.Mode != "" && allowance.Mode != frame.FullAccess {
		rights += " (" + string(allowance.Mode) + ")"
	}
	return rights
}
