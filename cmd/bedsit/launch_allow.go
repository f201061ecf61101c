package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/resident"
)

// offerRunAllowanceFor asks for the run allowance before a launch that will need it, so that no agent waits for it later.
func (a *app) offerRunAllowanceFor(ctx context.Context, agent frame.LaunchAgent) error {
	if agent.Machine != "" || strings.Contains(agent.Role, "@") { // that machine has its own allowances
		return nil
	}
	dir := cmp.Or(agent.Project, ".")
	for _, host := range adapters.Launchers("") {
		if host.Name == agent.Host && agent.Interaction != frame.Plan && cmp.Or(agent.Runtime, host.Usual) != frame.FullAccess {
			return a.offerRunAllowance(ctx, dir, "This agent needs your allowance to run tests and to commit.")
		}
	}
	if agent.Kind() == frame.InNewWorktree {
		return a.offerRunAllowanceForSetup(ctx, dir)
	}
	return nil
}

// offerRunAllowanceForSetup asks for the run allowance before a worktree is added to a project with a setup command.
func (a *app) offerRunAllowanceForSetup(ctx context.Context, dir string) error {
	command := resident.SetupCommand(dir)
	if command == "" {
		return nil
	}
	return a.offerRunAllowance(ctx, dir, "This project sets up each new worktree with: "+command)
}
