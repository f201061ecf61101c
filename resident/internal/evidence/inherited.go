package evidence

import (
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// Inherited is what may name the agent that started a host. A variable's mere
// presence is not enough here, since editors set some for the hosts that people start.
type Inherited struct {
	// Sessions are the values of the hosts' marks. Some hosts put their session's id in one.
	Sessions []string
	// Scratch is the name of its temporary folder, if that is a session's scratch.
	Scratch string
	// StartedBy is its mark from a sidecar, and Tmux the socket of its terminal.
	StartedBy, Tmux string
	PossibleParents []claim.Process
}

// ReadInherited looks at the environment that a host was started with.
func ReadInherited(pid int, scratchRoot string, hosts []launcher.Host) Inherited {
	ancestry, err := peer.Ancestry(pid)
	if err != nil { // it has ended
		return Inherited{}
	}
	env := program.Env(peer.Environ(pid))
	inherited := Inherited{StartedBy: env.Get(frame.EnvStartedBy), PossibleParents: PossibleParents(ancestry)}
	inherited.Tmux, _, _ = strings.Cut(env.Get("TMUX"), ",")
	temp := env.Get("TMPDIR")
	if filepath.Dir(temp) == scratchRoot {
		inherited.Scratch = filepath.Base(temp)
	}
	for _, host := range hosts {
		for _, name := range host.Marks {
			if env.Get(name) != "" {
				inherited.Sessions = append(inherited.Sessions, env.Get(name))
			}
		}
	}
	return inherited
}
