package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// printHelp is every command's help, fitted to 80 columns. So a help text may break its lines anywhere.
func printHelp(cmd *cobra.Command, _ []string) {
	about := cmd.Long
	if about == "" {
		about = cmd.Short + "."
	}
	for line := range strings.Lines(joinParagraphs(strings.TrimSpace(about)) + "\n\n" + cmd.UsageString()) {
		line = strings.ReplaceAll(strings.TrimRight(line, " \n"), "\t", "  ")
		fmt.Fprintln(cmd.OutOrStdout(), wrap(line, usualWidth, hangingIndent(line)))
	}
}

// joinParagraphs makes each paragraph one line. Indented lines stay as they are.
func joinParagraphs(text string) string {
	isProse := func(line string) bool { return line != "" && line[0] != ' ' && line[0] != '\t' }
	var joined []string
	for line := range strings.SplitSeq(text, "\n") {
		last := len(joined) - 1
		if last >= 0 && isProse(joined[last]) && isProse(line) {
			joined[last] += " " + line
		} else {
			joined = append(joined, line)
		}
	}
	return strings.Join(joined, "\n")
}

// listedName matches the start of a line in a list, such as a flag or a command, up to its description.
var listedName = lazy.Regexp(`^ +\S.*?  +`)

// hangingIndent is the column at which a line of help goes on.
func hangingIndent(line string) int {
	name := listedName().FindString(line)
	switch {
	case name != "":
		return len(name)
	case strings.HasPrefix(line, " "):
		return 6
	}
	return 0
}
