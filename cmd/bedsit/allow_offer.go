package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/resident"
)

// canAskPerson is true if a question would be seen and could be answered.
func (a *app) canAskPerson() bool { return !a.json && isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// offerWriteAllowance asks a person, once, whether to lift the rule that most often stops a first task.
func (a *app) offerWriteAllowance(ctx context.Context, place socket.Place) error {
	asked := filepath.Join(place.Home, "allow-offered")
	if !a.canAskPerson() || !isTerminal(os.Stdout) || files.Exists(asked) {
		return nil
	}
	yes, err := askPerson(ctx, "\nAn agent may not give a task, or write first, to one with broader permissions:\n"+
		"a Claude Code that must ask you before it edits could have a pi do it unasked.\n"+
		"Allow it anyway between agents of the same project?")
	if err != nil {
		return ctx.Err() // the end of input is no answer, so the offer stands
	}
	outcome := "Kept as it is. `bedsit allow --project` allows it in one project later."
	if yes {
		if _, err := ask[frame.Allowances](ctx, a, frame.OpAllow, frame.Allow{Allowance: frame.Allowance{EveryProject: true}}); err != nil {
			return fmt.Errorf("installed, but not allowed; `bedsit allow --every-project` tries again: %w", err)
		}
		outcome = "Allowed. `bedsit allow --every-project --revoke` takes it back."
	}
	fmt.Println(outcome)
	if err := place.MakeHome(); err != nil {
		return err
	}
	return os.WriteFile(asked, nil, 0o600)
}

// offerRunAllowance asks a person for the run allowance of a folder's
// project, unless it has that. why is a sentence on what needs it.
func (a *app) offerRunAllowance(ctx context.Context, dir, why string) error {
	if !a.canAskPerson() {
		return nil
	}
	return a.with(ctx, func(conn *host.Conn) error {
		var list frame.RunAllowances
		err := conn.Request(ctx, frame.OpAllowRun, frame.AllowRun{Project: dir}, &list)
		if err != nil || slices.Contains(list.Allowed, list.Project) || conn.Welcome().Role != frame.Operator {
			return err
		}
		yes, err := askPerson(ctx, why+"\nA project's tests, setup and git hooks run outside any sandbox, and its agents\ncan edit them. "+
			"Allow bedsit to run those of "+list.Project+"?")
		if errors.Is(err, io.EOF) {
			return nil
		}
		if !yes {
			return err
		}
		return conn.Request(ctx, frame.OpAllowRun, frame.AllowRun{Project: list.Project, Grant: true}, nil)
	})
}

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
	return a.offerRunAllowance(ctx, dir, "This project sets up each new worktree with: "+safetext.SpellOut(command))
}
