package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// TestScripts runs the real binary as a user would. Each script has a home and a sidecar of its own.
func TestScripts(t *testing.T) {
	t.Parallel()
	binary, err := rig.Binary()
	rig.Must(t, err)
	testscript.Run(t, testscript.Params{
		Dir:                 "../../testdata/script",
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "until": until, "capture": capture},
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("HOME", home)
			env.Setenv(socket.EnvHome, filepath.Join(home, ".bedsit"))
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("BEDSIT_NOTIFY", "off")
			env.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
			env.Defer(func() {
				down := exec.Command(binary, "down")
				down.Env = env.Vars
				if output, err := down.CombinedOutput(); err != nil {
					t.Errorf("stop the script's sidecar: %v: %s", err, output)
				}
			})
			return os.Mkdir(home, 0o700)
		},
	})
}

// exits CODE COMMAND... runs a command that must end with this code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exited with %d, want %s", code, args[0])
	}
}

// until PATTERN COMMAND... repeats a command until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	pattern := regexp.MustCompile("(?m)" + args[0])
	for ts.Exec(args[1], args[2:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")) {
		if ctx.Err() != nil {
			ts.Fatalf("the output never matched %s", args[0])
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// capture NAME PATTERN sets a variable to the pattern's last group in the latest output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	groups := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if groups == nil {
		ts.Fatalf("the output does not match %s", args[1])
	}
	slices.Reverse(groups)
	ts.Setenv(args[0], groups[0])
}
