package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
)

func cleanupCommands(a *app) []*cobra.Command {
	var (
		args frame.Cleanup
		age  string
	)
	rm := &cobra.Command{
		Use: "rm ROLE", Short: "Remove an offline role with its scratch, logs and finished history", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			args.Role = words[0]
			return a.cleanUp(cmd.Context(), args)
		},
	}
	gc := &cobra.Command{
		Use: "gc", Short: "Remove the scratch, logs and history of long-ended sessions", Args: cobra.NoArgs,
		Long:    "Moves the scratch and logs of sessions that ended long ago to the trash, and deletes finished\nhistory. Unread mail and the files that it names, open tasks, worktrees, repositories with\nunsaved work and the scratch of live sessions stay.",
		Example: "  bedsit gc --older-than 7d --dry-run",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if args.OlderThan, err = ageInSeconds(age); err != nil {
				return err
			}
			return a.cleanUp(cmd.Context(), args)
		},
	}
	gc.Flags().StringVar(&age, "older-than", "30d", "spare what ended or changed within this `AGE`")
	for _, cmd := range []*cobra.Command{rm, gc} {
		cmd.Flags().BoolVar(&args.DryRun, "dry-run", false, "only say what would go, with its size")
	}
	return []*cobra.Command{rm, gc, trashCommand(a)}
}

// ageInSeconds reads a Go duration, or a whole number of days.
func ageInSeconds(text string) (float64, error) {
	number, inDays := strings.CutSuffix(text, "d")
	if days, err := strconv.ParseUint(number, 10, 32); err == nil && inDays {
		return float64(days) * 24 * 60 * 60, nil
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, usagef("%q is no age; write one such as 30d, 12h or 0", text)
	}
	return age.Seconds(), nil
}

func (a *app) cleanUp(ctx context.Context, args frame.Cleanup) error {
	args.Env = os.Environ()
	cleaned, err := ask[frame.Cleaned](ctx, a, frame.OpCleanup, args)
	if err != nil {
		return err
	}
	if err := a.print(cleaned, cleanedText(cleaned, args.Role)); err != nil || len(cleaned.Problems) == 0 {
		return err
	}
	return fmt.Errorf("some things could not be removed; fix that and run this again:\n%s", strings.Join(cleaned.Problems, "\n"))
}

func cleanedText(c frame.Cleaned, role string) string {
	const shown = 20
	largest := [][]string{{"SIZE", "ROLE", "PATH"}}
	for _, item := range c.Items[:min(len(c.Items), shown)] {
		largest = append(largest, []string{sizeText(item.Bytes), cmp.Or(item.Role, "-"), shortPath(item.Path)})
	}
	text := table(largest)
	if len(c.Items) > shown {
		text += "and smaller ones\n"
	}
	for _, kept := range c.Kept {
		text += "Kept " + kept.Path + ": " + kept.Reason + ".\n"
	}
	if c.DryRun {
		text += "Would remove "
	} else {
		text += "Removed "
	}
	if role != "" && len(c.Problems) == 0 {
		text += "the role " + role + " and "
	}
	amount := func(a frame.Amount) string { return fmt.Sprintf("%d (%s)", a.Count, sizeText(a.Bytes)) }
	text += fmt.Sprintf("%s: scratch folders %s, launch logs %s, test logs %s, messages %s.",
		sizeText(c.Bytes), amount(c.Scratch), amount(c.LaunchLogs), amount(c.TestLogs), amount(c.Messages))
	if c.Bytes > c.Messages.Bytes {
		text += "\nFiles go to the trash, and `bedsit trash empty` frees their space."
	}
	return strings.TrimSuffix(text+"\n"+c.Note, "\n")
}

func sizeText(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	for ; size >= 1024; size /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}
