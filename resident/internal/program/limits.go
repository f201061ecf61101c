package program

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/peer"
)

// limits are what [frame.LimitsScript] printed. Only digits and "unlimited" get in, so they are safe in a script.
type limits struct {
	umask    string
	byOption map[string]limit
}

type limit struct{ soft, hard string }

var (
	umaskLine  = lazy.Regexp(`\A0?([0-7]{3})\n`)
	limitLines = lazy.Regexp(`(?m)^([a-z]) (\d{1,20}|unlimited)\n[a-z] (\d{1,20}|unlimited)$`)
	shellName  = lazy.Regexp(`^[A-Za-z_]\w*$`)
)

func parseLimits(text string) limits {
	l := limits{byOption: map[string]limit{}}
	umaskMatch := umaskLine().FindStringSubmatch(text)
	if umaskMatch != nil {
		l.umask = umaskMatch[1]
	}
	for _, match := range limitLines().FindAllStringSubmatch(text, 26) {
		l.byOption[match[1]] = limit{match[2], match[3]}
	}
	return l
}

// inherited is what this process's children get by themselves.
var inherited = sync.OnceValue(func() limits { return parseLimits(peer.OwnLimits()) })

// Umask returns the caller's umask, or the usual 022 if it sent none.
func (e Env) Umask() fs.FileMode {
	umask, err := strconv.ParseUint(parseLimits(e.Get(frame.EnvLimits)).umask, 8, 32)
	if err != nil {
		return 0o022
	}
	return fs.FileMode(umask)
}

// script returns the shell commands that lead from the limits in force to l.
func (l limits) script(inForce limits) (commands []string) {
	if l.umask != "" && l.umask != inForce.umask {
		commands = append(commands, "umask "+l.umask)
	}
	for _, option := range slices.Sorted(maps.Keys(l.byOption)) {
		want, have := l.byOption[option], inForce.byOption[option]
		if want.hard != have.hard { // only root can raise it, so others get as near as they may
			commands = append(commands, fmt.Sprintf("ulimit -%[1]s %[2]s || ulimit -S -%[1]s $(ulimit -H -%[1]s)", option, want.hard))
		}
		if want != have {
			commands = append(commands, fmt.Sprintf("ulimit -S -%s %s", option, want.soft))
		}
	}
	return commands
}

// limited returns the command line and environment that run argv under the
// caller's umask and limits. Go cannot set those for one child, so where they
// differ from this process's a shell sets them, and then becomes the program.
func (e Env) limited(argv []string) ([]string, Env) {
	sent, env := e.Get(frame.EnvLimits), e.Without(frame.EnvLimits)
	if sent == "" {
		return argv, env
	}
	commands := parseLimits(sent).script(inherited())
	if len(commands) == 0 {
		return argv, env
	}
	// A shell drops variables whose names it cannot spell, and macOS's drops DYLD_*. They pass it under other names.
	var unset, restore string
	for i, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		if name != "" && !shellName().MatchString(name) || strings.HasPrefix(name, "DYLD_") {
			alias := "BEDSIT_PASS_" + strconv.Itoa(i)
			env[i], unset, restore = alias+"="+pair, unset+" -u "+alias, restore+` "$`+alias+`"`
		}
	}
	become := `exec "$@"`
	if restore != "" {
		become = "exec /usr/bin/env" + unset + " --" + restore + ` "$@"`
	}
	script := "{ " + strings.Join(commands, "; ") + "; } 2>/dev/null; " + become
	return append([]string{"/bin/sh", "-c", script, "bedsit"}, argv...), env
}
