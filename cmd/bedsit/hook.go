package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
)

const hookUsage = "bedsit hook claude|codex handles one of that host's hook events, read from standard input.\n" +
	"`bedsit install` makes the host run it."

// runHook never exits with 2, which a host takes as an order to block what it was doing.
func runHook(args []string) (code int) {
	defer func() {
		if bug := recover(); bug != nil {
			fmt.Fprintln(os.Stderr, "bedsit: internal error:", bug)
			code = 1
		}
	}()
	var err error
	switch strings.Join(args, " ") {
	case claude.Name:
		err = claude.RunHook(os.Stdin, os.Stdout)
	case codex.Name:
		err = codex.RunHook(os.Stdin, os.Stdout)
	case "-h", "--help":
		fmt.Println(hookUsage)
	default:
		fmt.Fprintln(os.Stderr, hookUsage)
		return 1
	}
	// Any other code would put an error on the host's screen at every tool call.
	if err != nil {
		fmt.Fprintln(os.Stderr, "bedsit:", frame.Printable(err.Error()))
	}
	return 0
}
