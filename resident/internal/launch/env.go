package launch

import (
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// Anonymous returns a caller's environment without what says who the caller
// is or where it sits, and with the way to the sidecar at place.
func Anonymous(env program.Env, place socket.Place, hosts []launcher.Host) program.Env {
	env = git.CleanEnv(env).Without(socket.EnvHome, socket.EnvSocket, socket.EnvRole, socket.EnvTicket, prepare.EnvPort, "TMUX", "TMUX_PANE", "PWD", "OLDPWD")
	for _, host := range hosts {
		env = env.Without(host.Marks...).Without(host.Unmarked...)
	}
	for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
		if strings.HasPrefix(env.Get(name), place.Home+string(filepath.Separator)) { // the caller's scratch
			env = env.Without(name)
		}
	}
	return env.With(place.Environ()...)
}
