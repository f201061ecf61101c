package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/bedsit-dev/bedsit/host/install"
)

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
	// Switch is what install switches on in the host, and uninstall off again.
	Switch string `json:"switch,omitempty"`
	Diff   string `json:"diff,omitempty"`
}

// diffOf leaves out the extension's source, and all context: the lines around ours may hold keys.
func diffOf(change install.Change) string {
	if slices.Contains([]string{".js", ".mjs"}, filepath.Ext(change.Path)) {
		return ""
	}
	old := string(change.Old)
	diff, _ := udiff.ToUnified(change.Path, change.Path, old, udiff.Lines(old, string(change.New)), 0) // the edits are its own
	return diff
}

type setupWords struct{ done, switched, already, next string }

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
			if file.Switch != "" {
				fmt.Fprintf(&text, "\n    switches %s: %s", words.switched, file.Switch)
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
