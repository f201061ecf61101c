package main

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/adapters"
)

// completionTime is how long the Tab key may wait for names.
const completionTime = time.Second

// nameSource lists the names that the shell may offer.
type nameSource func(context.Context) []string

// firstArgument finds what a command's usage line calls its first argument, and whether that repeats.
var firstArgument = lazy.Regexp(`^\S+ [\[{]?(?:ID \| )?([A-Z]+)(\.\.\.| TO\b)?`)

// addCompletions makes the shell complete names in a command and all below it.
// It goes by usage lines and flag names, so a new command needs nothing more.
func (a *app) addCompletions(cmd *cobra.Command) {
	hosts := func(context.Context) []string { return adapters.Names() }
	arguments := map[string]nameSource{"ROLE": a.roleNames, "FROM": a.roleNames, "WORKTREE": a.worktreeNames, "HOST": hosts}
	usage := firstArgument().FindStringSubmatch(cmd.Use)
	if usage != nil && arguments[usage[1]] != nil && cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 && usage[2] == "" {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return complete(cmd.Context(), arguments[usage[1]], args, typed)
		}
	}
	flags := map[string]nameSource{"role": a.roleNames, "with": a.roleNames, "from": a.roleNames, "machine": a.machineNames}
	for name, source := range flags {
		if cmd.Flags().Lookup(name) == nil {
			continue
		}
		// The only possible error is that the flag has a completion of its own.
		_ = cmd.RegisterFlagCompletionFunc(name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return complete(cmd.Context(), source, nil, typed)
		})
	}
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
}

// complete offers the names that finish what is typed, which may be a list with commas. It offers none twice.
func complete(ctx context.Context, names nameSource, given []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(ctx, completionTime)
	defer cancel()
	list := typed[:strings.LastIndex(typed, ",")+1]
	given = slices.Concat(given, strings.Split(list, ","))
	var offers []string
	for _, name := range names(ctx) {
		if strings.HasPrefix(list+name, typed) && !slices.Contains(given, name) {
			offers = append(offers, list+name)
		}
	}
	slices.Sort(offers)
	return slices.Compact(offers), cobra.ShellCompDirectiveNoFileComp
}

// overviewIfServing is empty if no sidecar answers, and starts none.
func (a *app) overviewIfServing(ctx context.Context) (overview frame.Overview) {
	options, err := a.options()
	if err != nil {
		return overview
	}
	// A hello with a folder would make that folder a project.
	options.Binary, options.Hello.Origin.Cwd = "", ""
	conn, err := host.Dial(ctx, options)
	if err != nil {
		return overview
	}
	defer conn.Close()
	if err := conn.Request(ctx, frame.OpOverview, frame.OverviewQuery{}, &overview); err != nil {
		return frame.Overview{}
	}
	return overview
}

// roleNames lists what `bedsit ls` does, with other machines' roles as role@machine.
func (a *app) roleNames(ctx context.Context) (names []string) {
	for _, role := range a.overviewIfServing(ctx).Roles {
		names = append(names, role.Role)
	}
	return names
}

func (a *app) machineNames(ctx context.Context) (names []string) {
	joined := a.overviewIfServing(ctx).Machines
	if joined == nil {
		return nil
	}
	for _, machine := range joined.Machines {
		names = append(names, machine.Name)
	}
	return names
}

// worktreeNames lists the branches of this repository's linked worktrees, and the roles.
func (a *app) worktreeNames(ctx context.Context) (names []string) {
	listing, _ := exec.CommandContext(ctx, "git", "worktree", "list", "--porcelain").Output() // empty outside a repository
	_, linked, _ := strings.Cut(string(listing), "\n\n")
	for line := range strings.SplitSeq(linked, "\n") {
		if branch, ok := strings.CutPrefix(line, "branch refs/heads/"); ok {
			names = append(names, branch)
		}
	}
	return append(names, a.roleNames(ctx)...)
}
