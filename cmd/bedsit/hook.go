package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/adapters"
)

func hookUsage() string {
	return "bedsit hook [" + strings.Join(adapters.HookNames(), "|") + "]\n" +
		"handles one of that host's hook events, read from standard input. Without a\n" +
		"name it tells the host from the event. `bedsit install` makes the host run it."
}

// runHook never exits with 2, which a host takes as an order to block what it was doing.
func runHook(args []string) (code int) {
	defer func() {
		bug := recover()
		if bug != nil {
			fmt.Fprintln(os.Stderr, "bedsit: internal error:", bug)
			code = 1
		}
	}()
	name := strings.Join(args, " ")
	switch {
	case name == "-h", name == "--help":
		fmt.Println(hookUsage())
		return 0
	case name != "" && !slices.Contains(adapters.HookNames(), name), isTerminal(os.Stdin):
		fmt.Fprintln(os.Stderr, hookUsage())
		return 1
	}
	// Any other code would put an error on the host's screen at every tool call.
	if err := adapters.HandleHook(name, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bedsit:", safetext.Printable(err.Error()))
	}
	return 0
}
