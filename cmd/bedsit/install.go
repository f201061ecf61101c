package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/host/install"
	"github.com/bedsit-dev/bedsit/resident"
)

func setupCommands(a *app) []*cobra.Command {
	var dryRun bool
	names := strings.Join(adapters.Names(), ", ")
	add := &cobra.Command{
		Use:   "install [HOST...]",
		Short: "Add bedsit to " + hostTitles(adapters.All()),
		Long: "Add bedsit to each HOST (" + names + "), or to every one found here. Only bedsit's own\n" +
			"entries change, each file is backed up beside itself, and repeating it is harmless.",
		RunE: func(cmd *cobra.Command, names []string) error { return a.install(cmd.Context(), names, dryRun) },
	}
	remove := &cobra.Command{
		Use:   "uninstall [HOST...]",
		Short: "Take bedsit out of your coding agents again",
		Long:  "Take bedsit's entries out of each HOST (" + names + "), or out of all of them.\nMail and worktrees are kept.",
		RunE:  func(_ *cobra.Command, names []string) error { return a.uninstall(names, dryRun) },
	}
	for _, cmd := range []*cobra.Command{add, remove} {
		cmd.ValidArgs, cmd.Args = adapters.Names(), checkHostNames
		cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "show the changes, and make none")
	}
	return []*cobra.Command{add, remove, doctorCommand(a)}
}

func checkHostNames(cmd *cobra.Command, names []string) error {
	for _, name := range names {
		if !slices.Contains(cmd.ValidArgs, name) {
			return fmt.Errorf("%q is no host; use %s. Any other MCP client can run `bedsit mcp` as a server", name, strings.Join(cmd.ValidArgs, ", "))
		}
	}
	return nil
}

func (a *app) install(ctx context.Context, names []string, dryRun bool) error {
	binary, err := install.Binary()
	if err != nil {
		return err
	}
	hosts, err := install.Select(names)
	if err != nil {
		return err
	}
	if len(hosts) == 0 {
		return fmt.Errorf("found none of %s here; name one to install into it anyway, as in `bedsit install %s`", hostTitles(adapters.All()), adapters.Names()[0])
	}
	var reports []setupReport
	for _, h := range hosts {
		report := carryOut(h, binary, install.Plan, dryRun)
		if report.Error == "" && !dryRun {
			report.Todo = h.Inspect(binary).Problems
		}
		reports = append(reports, report)
	}
	words := setupWords{done: "installed", switched: "on", already: "installed already", next: "Agents that start from now on have bedsit. `bedsit top` shows them."}
	place, err := socket.Locate()
	if err == nil && place.KeptDown() {
		words.next = "The sidecar was stopped with `bedsit down`. Run `bedsit up`, then start your agents."
	}
	if err := errors.Join(a.printSetup(reports, words, dryRun), err); err != nil || dryRun || place.KeptDown() {
		return err
	}
	return a.offerWriteAllowance(ctx, place)
}

func (a *app) uninstall(names []string, dryRun bool) error {
	binary, err := install.Binary()
	if err != nil && !errors.Is(err, install.ErrTemporary) {
		return err
	}
	words := setupWords{done: "uninstalled", switched: "off", already: "not installed"}
	if len(names) == 0 {
		names = adapters.Names()
		words.next = "Running agents keep bedsit until they quit. Mail and worktrees are kept; `bedsit down` stops the sidecar."
	}
	hosts, err := install.Select(names)
	if err != nil {
		return err
	}
	var reports []setupReport
	for _, h := range hosts {
		reports = append(reports, carryOut(h, binary, install.PlanRemoval, dryRun))
	}
	err = a.printSetup(reports, words, dryRun)
	if place, err := socket.Locate(); err == nil {
		notice(stillLaunched(resident.RunningLaunches(place)))
	}
	return err
}

func carryOut(h install.Host, binary string, plan func(install.Host, string) ([]install.Change, error), dryRun bool) setupReport {
	report := setupReport{Host: h.Name, Files: []fileReport{}, title: h.Title}
	changes, err := plan(h, binary)
	for _, change := range changes {
		file := fileReport{Path: change.Path, Action: "change", Backup: change.Backup, Switch: change.Switch}
		switch {
		case change.Old == nil:
			file.Action = "create"
		case change.New == nil:
			file.Action = "remove"
		}
		if dryRun {
			file.Diff = diffOf(change)
		} else if err = change.Apply(); err != nil {
			break
		}
		if !change.None() {
			report.Files = append(report.Files, file)
		}
	}
	if err != nil {
		report.Error = err.Error()
	}
	return report
}

// hostTitles lists two or more hosts for a sentence.
func hostTitles(hosts []adapters.Host) string {
	var titles []string
	for _, h := range hosts {
		titles = append(titles, h.Title)
	}
	last := len(titles) - 1
	return strings.Join(titles[:last], ", ") + " and " + titles[last]
}
