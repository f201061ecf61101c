package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/resident"
	"github.com/bedsit-dev/bedsit/resident/backup"
)

func backupCommands(a *app) []*cobra.Command {
	return []*cobra.Command{{
		Use: "backup FILE", Short: "Copy the ledger to a new file, even while agents work", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, files []string) error { return a.backup(files[0]) },
	}, {
		Use: "restore FILE", Short: "Replace the ledger with a backup, and keep the old one", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error { return a.restore(cmd.Context(), files[0]) },
	}, {
		Use: "salvage", Short: "Recover a damaged ledger, and keep the original", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.salvage(cmd.Context()) },
	}}
}

func (a *app) backup(file string) error {
	place, err := socket.Locate()
	if err != nil {
		return err
	}
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	if err := backup.Save(place, file); err != nil {
		return err
	}
	return a.print(struct {
		File string `json:"file"`
	}{file}, "The ledger is backed up in "+file)
}

func (a *app) restore(ctx context.Context, file string) error {
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	return a.replaceLedger(ctx, func(place socket.Place, stopSidecar func() error) (backup.Replaced, string, error) {
		done, err := backup.Restore(place, file, stopSidecar)
		return done, "Restored " + file, err
	})
}

func (a *app) salvage(ctx context.Context) error {
	return a.replaceLedger(ctx, func(place socket.Place, stopSidecar func() error) (backup.Replaced, string, error) {
		if backup.Check(place) == nil {
			return backup.Replaced{}, "The ledger has no damage, so nothing was changed.", nil
		}
		done, err := backup.Salvage(place, stopSidecar)
		text := fmt.Sprintf("Saved into a new ledger: messages %d (unread %d), tasks %d, roles %d.",
			done.Rows["messages"], done.Rows["owed"], done.Rows["tasks"], done.Rows["roles"])
		if len(done.Damaged) > 0 {
			text += "\nSomething may be missing from: " + strings.Join(done.Damaged, ", ") + "."
		}
		return done, text, err
	})
}

// replaceLedger runs replace for the operator, prints its text, and starts the sidecar again unless a person had stopped it.
func (a *app) replaceLedger(ctx context.Context, replace func(place socket.Place, stopSidecar func() error) (backup.Replaced, string, error)) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	if err := requireOperator(ctx, options, "replace the ledger"); err != nil {
		return err
	}
	place, restart := options.Place, false
	done, text, err := replace(place, func() error {
		restart = !place.KeptDown()
		ctx, cancel := context.WithTimeout(ctx, dialTime)
		defer cancel()
		_, err := host.Down(ctx, place, options.Hello)
		return err
	})
	if done.Kept != "" {
		text += "\nThe ledger that was there is kept as " + done.Kept
	}
	if err == nil {
		err = a.print(done, text)
	}
	if restart {
		err = errors.Join(err, place.KeepDown(false))
	}
	if restart && err == nil {
		err = host.Up(ctx, place, options.Binary)
	}
	return err
}

// requireOperator refuses a command that an agent has started. It starts no sidecar, since the ledger may be unusable.
func requireOperator(ctx context.Context, options host.Options, action string) error {
	options.Binary, options.Patience = "", patience
	conn, err := host.Dial(ctx, options)
	if errors.Is(err, host.ErrUnreachable) || errors.Is(err, host.ErrLost) {
		return resident.CheckOperator(options.Place, launching().Hosts)
	} else if err != nil {
		return err
	}
	defer conn.Close()
	if conn.Welcome().Role != frame.Operator {
		return frame.Errorf(frame.Forbidden, "only the operator may %s", action).WithFix("ask your person to run this in a terminal of their own")
	}
	return nil
}
