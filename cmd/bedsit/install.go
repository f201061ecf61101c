package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/install"
)

func setupCommands(a *app) []*cobra.Command {
	var dryRun bool
	add := &cobra.Command{
		Use:   "install [HOST...]",
		Short: "Add bedsit to pi, omp, Claude Code and Codex",
		Long: "Add bedsit to each HOST (pi, omp, claude, codex), or to every one found here. Only bedsit's own\n" +
			"entries change, each file is backed up beside itself, and repeating it is harmless.",
		RunE: func(cmd *cobra.Command, names []string) error { return a.install(cmd.Context(), names, dryRun) },
	}
	remove := &cobra.Command{
		Use:   "uninstall [HOST...]",
		Short: "Take bedsit out of them again",
		Long:  "Take bedsit's entries out of each HOST (pi, omp, claude, codex), or out of all of them.\nMail and worktrees are kept.",
		RunE:  func(_ *cobra.Command, names []string) error { return a.uninstall(names, dryRun) },
	}
	for _, cmd := range []*cobra.Command{add, remove} {
		cmd.ValidArgs, cmd.Args = install.Names(), hostNames
		cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "show the changes, and make none")
	}
	return []*cobra.Command{add, remove, doctorCommand(a)}
}

func hostNames(cmd *cobra.Command, names []string) error {
	for _, name := range names {
		if !slices.Contains(cmd.ValidArgs, name) {
			return fmt.Errorf("%q is no host; use %s. Any other MCP client can run `bedsit mcp` as a server", name, strings.Join(cmd.ValidArgs, ", "))
		}
	}
	return nil
}

// setupReport is what install or uninstall did to one host.
type setupReport struct {
	Host  string       `json:"host"`
	Files []fileReport `json:"files"`
	// Todo is what the person must still do before the host works.
	Todo  []install.Problem `json:"todo,omitempty"`
	Error string            `json:"error,omitempty"`

	title string
}

type fileReport struct {
	Path   string `json:"path"`
	Action string `json:"action"`
	Backup string `json:"backup,omitempty"`
	Diff   string `json:"diff,omitempty"`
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
		return errors.New("found none of pi, omp, Claude Code and Codex here; name one to install into it anyway, as in `bedsit install claude`")
	}
	var reports []setupReport
	for _, h := range hosts {
		report := carryOut(h, binary, install.Plan, dryRun)
		if report.Error == "" && !dryRun {
			report.Todo = h.Inspect(binary).Problems
		}
		reports = append(reports, report)
	}
	words := setupWords{done: "installed", already: "installed already", next: "Agents that start from now on have bedsit. `bedsit top` shows them."}
	place, err := socket.Locate()
	if err == nil && place.KeptDown() {
		words.next = "The sidecar was stopped with `bedsit down`. Run `bedsit up`, then start your agents."
	}
	if err := errors.Join(a.printSetup(reports, words, dryRun), err); err != nil || dryRun || place.KeptDown() {
		return err
	}
	return a.offerAllowance(ctx, place)
}

func (a *app) uninstall(names []string, dryRun bool) error {
	binary, err := install.Binary()
	if err != nil && !errors.Is(err, install.ErrTemporary) {
		return err
	}
	words := setupWords{done: "uninstalled", already: "not installed"}
	if len(names) == 0 {
		names = install.Names()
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
	return a.printSetup(reports, words, dryRun)
}

func carryOut(h install.Host, binary string, plan func(install.Host, string) ([]install.Change, error), dryRun bool) setupReport {
	report := setupReport{Host: h.Name, Files: []fileReport{}, title: h.Title}
	changes, err := plan(h, binary)
	for _, change := range changes {
		file := fileReport{Path: change.Path, Action: "change", Backup: change.Backup}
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
		report.Files = append(report.Files, file)
	}
	if err != nil {
		report.Error = err.Error()
	}
	return report
}

// diffOf leaves out the extension's source, and all context: the lines around ours may hold keys.
func diffOf(change install.Change) string {
	if filepath.Ext(change.Path) == ".js" {
		return ""
	}
	old := string(change.Old)
	diff, _ := udiff.ToUnified(change.Path, change.Path, old, udiff.Lines(old, string(change.New)), 0) // the edits are its own
	return diff
}

type setupWords struct{ done, already, next string }

// printSetup prints the reports, and then fails if one of them did.
func (a *app) printSetup(reports []setupReport, words setupWords, dryRun bool) error {
	var (
		text     strings.Builder
		failures []error
		changed  bool
	)
	for _, r := range reports {
		status, tense := words.done, "%sd"
		switch {
		case r.Error != "":
			status = "failed"
			failures = append(failures, fmt.Errorf("%s: %s; mend that and run this again", r.title, r.Error))
		case len(r.Files) == 0:
			status = words.already
		case dryRun:
			status, tense = "would be "+status, "would %s"
		default:
			changed = true
		}
		fmt.Fprintf(&text, "%s: %s\n", r.title, status)
		for _, file := range r.Files {
			fmt.Fprintf(&text, "  "+tense+" %s", file.Action, file.Path)
			if file.Backup != "" {
				fmt.Fprintf(&text, "\n    backup: %s", filepath.Base(file.Backup))
			}
			text.WriteString("\n" + file.Diff)
		}
		for _, todo := range r.Todo {
			fmt.Fprintf(&text, "  %s.\n  To do: %s.\n", todo.What, todo.Fix)
		}
	}
	if changed {
		text.WriteString("\n" + words.next)
	}
	return errors.Join(a.print(reports, text.String()), errors.Join(failures...))
}

// offerAllowance asks a person, once, whether to lift the rule that most often stops a first task.
func (a *app) offerAllowance(ctx context.Context, place socket.Place) error {
	if a.json || !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return nil
	}
	asked := filepath.Join(place.Home, "allow-offered")
	if _, err := os.Stat(asked); err == nil {
		return nil
	}
	fmt.Print("\nAn agent may not give a task, or write first, to one with broader permissions:\n" +
		"a Claude Code that must ask you before it edits could have a pi do it unasked.\n" +
		"Allow it anyway between agents of the same project? [y/N] ")
	var answer string
	if err := untilDone(ctx, func() (err error) { answer, err = bufio.NewReader(os.Stdin).ReadString('\n'); return err }); err != nil {
		fmt.Println()
		return ctx.Err() // the end of input is no answer, so the offer stands
	}
	outcome := "Kept as it is. `bedsit allow --project` allows it in one project later."
	if word := strings.ToLower(strings.TrimSpace(answer)); word == "y" || word == "yes" {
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
