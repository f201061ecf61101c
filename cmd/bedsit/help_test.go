package main

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
)

// everyCommand lists a command and all below it.
func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, everyCommand(sub)...)
	}
	return all
}

// wantFits fails on each line that is wider than 80 columns, but for one that only holds a path.
func wantFits(t *testing.T, what, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if ansi.StringWidth(line) > 80 && !strings.HasPrefix(line, "  path: ") {
			t.Errorf("%s has a line of %d columns:\n%s", what, ansi.StringWidth(line), line)
		}
	}
}

func TestEveryHelpFitsEightyColumns(t *testing.T) {
	root := rootCommand(&app{})
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range everyCommand(root) {
		var help strings.Builder
		cmd.SetOut(&help)
		cmd.InitDefaultHelpFlag()
		cmd.HelpFunc()(cmd, nil)
		wantFits(t, cmd.CommandPath(), help.String())
		if !strings.Contains(help.String(), cmd.Example) {
			t.Errorf("the example of %s is too wide, and would not run once wrapped", cmd.CommandPath())
		}
		words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
		if !strings.Contains(words(help.String()), words(cmd.Long+" "+cmd.UsageString())) {
			t.Errorf("the help of %s has lost words:\n%s", cmd.CommandPath(), help.String())
		}
	}
}
