package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

func trashCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "trash", Short: "List, restore and delete the files that removals have set aside", Args: cobra.NoArgs,
		Long: "Removing a worktree, and cleaning up, move the files that exist nowhere else to the trash.\nNothing in it goes by itself.",
		RunE: func(*cobra.Command, []string) error { return usagef("say what to do: ls, restore or empty") },
	}
	cmd.AddCommand(trashList(a), trashRestore(a), trashEmpty(a))
	return cmd
}

func trashList(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the trash, the newest entry first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := ask[frame.Trash](cmd.Context(), a, frame.OpTrashList, struct{}{})
			if err != nil {
				return err
			}
			if list.Count == 0 {
				return a.print(list, "The trash is empty.")
			}
			return a.print(list, trashTable(list)+fmt.Sprintf("%s, in %s.", trashAmount(list), filepath.Dir(filepath.Dir(list.Entries[0].Path))))
		},
	}
}

func trashRestore(a *app) *cobra.Command {
	var args frame.TrashRestore
	cmd := &cobra.Command{
		Use: "restore ID", Short: "Move an entry's files back; nothing is overwritten", Args: cobra.ExactArgs(1),
		Example: "  bedsit trash restore 20270102-k3xq7mwa --to rescued",
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			args.ID = words[0]
			if args.To != "" {
				if args.To, err = filepath.Abs(args.To); err != nil {
					return err
				}
			}
			restored, err := ask[frame.TrashRestored](cmd.Context(), a, frame.OpTrashRestore, args)
			if err != nil {
				return err
			}
			if len(restored.Kept) == 0 {
				return a.print(restored, fmt.Sprintf("Restored %s to %s.", restored.ID, restored.To))
			}
			if err := a.print(restored, "These stay in the trash:\n  "+strings.Join(restored.Kept, "\n  ")); err != nil {
				return err
			}
			return frame.Errorf(frame.Conflict, "some names are taken in %s, so only the other files were restored", restored.To).
				WithFix("restore the rest to another folder with --to")
		},
	}
	cmd.Flags().StringVar(&args.To, "to", "", "restore into this `FOLDER` instead of the one that they came from")
	return cmd
}

func trashEmpty(a *app) *cobra.Command {
	var (
		args frame.TrashEmpty
		age  string
	)
	cmd := &cobra.Command{
		Use: "empty [ID...]", Short: "Delete the named entries, or all, for good", Example: "  bedsit trash empty --older-than 14d",
		RunE: func(cmd *cobra.Command, ids []string) (err error) {
			args.IDs = ids
			if args.OlderThan, err = ageInSeconds(age); err != nil {
				return err
			}
			deleted, err := ask[frame.Trash](cmd.Context(), a, frame.OpTrashEmpty, args)
			if err != nil {
				return err
			}
			if args.DryRun {
				return a.print(deleted, trashTable(deleted)+"Would delete "+trashAmount(deleted)+".")
			}
			return a.print(deleted, "Deleted "+trashAmount(deleted)+".")
		},
	}
	cmd.Flags().StringVar(&age, "older-than", "0", "spare the entries made within this `AGE`")
	cmd.Flags().BoolVar(&args.DryRun, "dry-run", false, "only say what would be deleted")
	return cmd
}

func trashTable(t frame.Trash) string {
	if t.Count == 0 {
		return ""
	}
	rows := [][]string{{"ID", "WHEN", "SIZE", "KIND", "NAME", "FILES"}}
	for _, e := range t.Entries {
		made, _ := time.Parse(time.RFC3339, e.TS) // the sidecar wrote it
		rows = append(rows, []string{e.ID, made.Local().Format("2006-01-02 15:04"), sizeText(e.Bytes),
			cmp.Or(e.Kind, "-"), cmp.Or(e.Name, "-"), safetext.Excerpt(strings.Join(e.Files, " "), 60)})
	}
	return table(rows)
}

func trashAmount(t frame.Trash) string {
	if t.Count == 1 {
		return "1 entry of " + sizeText(t.Bytes)
	}
	return fmt.Sprintf("%d entries of %s", t.Count, sizeText(t.Bytes))
}
