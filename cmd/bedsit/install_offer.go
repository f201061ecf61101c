package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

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
	word := strings.ToLower(strings.TrimSpace(answer))
	if word == "y" || word == "yes" {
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
