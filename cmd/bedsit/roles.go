package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/codex"
)

func roleCommands(a *app) []*cobra.Command {
	var query frame.OverviewQuery
	ls := &cobra.Command{
		Use: "ls", Short: "List the roles and what they are doing", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			overview, err := ask[frame.Overview](cmd.Context(), a, frame.OpOverview, query)
			if err != nil {
				return err
			}
			return a.print(overview.Roles, rosterTable(overview.Roles))
		},
	}
	ls.Flags().BoolVarP(&query.All, "all", "a", false, "also list offline roles that nobody named and that hold nothing")
	ls.Flags().StringVar(&query.Project, "project", "", "only this project: its path, or its folder's name")

	as := &cobra.Command{
		Use: "as ROLE -- COMMAND [ARG...]", Short: "Start an agent under a role", Example: "  bedsit as reviewer -- claude",
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runAs(cmd.Context(), args[0], args[1:]) },
	}
	as.Flags().SetInterspersed(false)

	release := &cobra.Command{
		Use: "release ROLE", Short: "Take a role from its holder; its mail and tasks stay", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			role, err := ask[frame.RoleInfo](cmd.Context(), a, frame.OpRelease, frame.Release{Role: args[0]})
			if err != nil {
				return err
			}
			return a.print(role, role.Role+" is free.")
		},
	}
	return []*cobra.Command{ls, as, release}
}

func rosterTable(roles []frame.RoleInfo) string {
	if len(roles) == 0 {
		return "No agents yet. Run `bedsit install`, then start one."
	}
	rows, notes := [][]string{{"ROLE", "STATE", "HOST", "PID", "GEN", "UNREAD", "PROJECT", "TASK"}}, ""
	for _, r := range roles {
		pid, task := "-", ""
		if r.PID != 0 {
			pid = strconv.Itoa(r.PID)
		}
		if r.Task != nil {
			task = frame.Excerpt(r.Task.Title, 40)
		}
		if r.TasksWaiting > 0 {
			task += fmt.Sprintf(" (+%d)", r.TasksWaiting)
		}
		rows = append(rows, []string{r.Role, string(r.State), r.Host, pid, strconv.FormatInt(r.Generation, 10), strconv.Itoa(r.Unread), r.Project, task})
		if r.Attention != "" {
			notes += "\n" + r.Role + ": " + r.Attention
		}
	}
	return table(rows) + notes
}

// runAs becomes the command, so that the process a person started is the host's.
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
	if holder := a.holderOf(ctx, role); holder != nil {
		return frame.Errorf(frame.RoleTaken, "role %s is %s (pid %d); choose another role, or run `bedsit release %s`", role, holder.State, holder.PID, role)
	}
	if err := errors.Join(os.Setenv(socket.EnvRole, role), os.Unsetenv(socket.EnvTicket)); err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", path, syscall.Exec(path, codex.Private(argv), os.Environ()))
}

// holderOf spares a person an agent that would start only to stay inert. If
// the sidecar cannot tell at once, the hello will.
func (a *app) holderOf(ctx context.Context, role string) *frame.RoleInfo {
	options, err := a.options()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	options.Binary = ""
	conn, err := host.Dial(ctx, options)
	if err != nil {
		return nil
	}
	defer conn.Close()
	var overview frame.Overview
	_ = conn.Request(ctx, frame.OpOverview, frame.OverviewQuery{}, &overview)
	for _, r := range overview.Roles {
		if r.Role == role && r.State != frame.Offline {
			return &r
		}
	}
	return nil
}
