package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
		Use: "rm ROLE", Short: "Remove an offline role with its scratch, logs and settled history", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			if args.Role = words[0]; args.Role == "" {
				return usagef("name the role to remove")
			}
			return a.cleanUp(cmd.Context(), args)
		},
	}
	gc := &cobra.Command{
		Use: "gc", Short: "Delete the scratch, logs and settled history of sessions that ended long ago", Args: cobra.NoArgs,
		Long:    "Deletes the scratch, logs and settled history of sessions that ended long ago. Unread mail,\nopen tasks, worktrees and the scratch of live sessions stay.",
		Example: "  bedsit gc --older-than 7d --dry-run",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if args.OlderThan, err = ageInSeconds(age); err != nil {
				return usagef("%q is no age; write one such as 30d, 12h or 0", age)
			}
			return a.cleanUp(cmd.Context(), args)
		},
	}
	gc.Flags().StringVar(&age, "older-than", "30d", "spare what ended or changed within this `AGE`")
	for _, cmd := range []*cobra.Command{rm, gc} {
		cmd.Flags().BoolVar(&args.DryRun, "dry-run", false, "only say what would go, with its size")
	}
	return []*cobra.Command{rm, gc}
}

// ageInSeconds reads a Go duration, or a whole number of days.
func ageInSeconds(text string) (float64, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 32)
		return float64(days) * 24 * 60 * 60, err
	}
	age, err := time.ParseDuration(text)
	if age < 0 {
		return 0, errors.New("negative")
	}
	return age.Seconds(), err
}

func (a *app) cleanUp(ctx context.Context, args frame.Cleanup) error {
	cleaned, err := ask[frame.Cleaned](ctx, a, frame.OpCleanup, args)
	if err != nil {
		return err
	}
	if err := a.print(cleaned, cleanedText(cleaned, args.Role)); err != nil || len(cleaned.Problems) == 0 {
		return err
	}
	return fmt.Errorf("some things could not be deleted; fix that and run this again:\n%s", strings.Join(cleaned.Problems, "\n"))
}

func cleanedText(c frame.Cleaned, role string) string {
	const shown = 20
	var largest [][]string
	for _, item := range c.Items[:min(len(c.Items), shown)] {
		largest = append(largest, []string{sizeText(item.Bytes), cmp.Or(item.Role, "-"), item.Path})
	}
	text := table(largest)
	if len(c.Items) > shown {
		text += "and smaller ones\n"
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
	return text + fmt.Sprintf("%s: scratch folders %s, launch logs %s, test logs %s, messages %s.",
		sizeText(c.Bytes), amount(c.Scratch), amount(c.LaunchLogs), amount(c.TestLogs), amount(c.Messages))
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
