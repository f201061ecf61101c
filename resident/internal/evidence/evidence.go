// Package evidence asks the kernel whether a command was started by an agent.
package evidence

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// Evidence is what the kernel says about who started a connection's process,
// beyond its lineage. It can only take rights away.
type Evidence struct {
	// Foreign is true if the process is in another pid namespace than the sidecar.
	Foreign bool
	// Mark is the name of a variable that shows it to be an agent's.
	Mark string
	// PossibleParents may have started it, if it has lost its parent; see [PossibleParents].
	PossibleParents []claim.Process
	// Inherited is read for a host that has no role yet.
	Inherited Inherited
}

// IsForeign reports whether a process is in another pid namespace than this one.
func IsForeign(pid int) bool {
	own, theirs := peer.Namespace(os.Getpid()), peer.Namespace(pid)
	return own != "" && theirs != "" && own != theirs
}

// RefuseForeign is the refusal for such a process.
func RefuseForeign() error {
	return frame.Errorf(frame.Unauthorized, "this process and the sidecar are in different pid namespaces, as when one is in a container").
		WithFix("run both on one side, or give this side a state folder of its own with %s", socket.EnvHome)
}

// markReader finds the variables that mark a command as an agent's, for the sidecar at place.
type markReader struct {
	place socket.Place
	hosts []launcher.Host
}

// markOf returns a variable that a command has inherited from an agent, or "".
// ancestry starts with the command, whose real environment is what counts.
func (m markReader) markOf(ancestry []peer.Info) string {
	env := program.Env(peer.Environ(ancestry[0].PID))
	names := []string{socket.EnvTicket, frame.EnvStartedBy, socket.EnvRole}
	for _, host := range m.hosts {
		names = append(names, host.Marks...)
	}
	for _, name := range names {
		personMaySet := name != socket.EnvTicket && name != frame.EnvStartedBy
		if env.Get(name) == "" || personMaySet && m.setInOwnTerminal(ancestry, name) {
			continue
		}
		if m.leadsHere(env) {
			return name
		}
	}
	return ""
}

// leadsHere reports whether an environment leads to this sidecar. A program
// whose own leads elsewhere has made this one for itself, as a test or the demo does.
func (m markReader) leadsHere(env program.Env) bool {
	path, own := cmp.Or(env.Get(socket.EnvHome), filepath.Join(env.Get("HOME"), ".bedsit")), m.place.Home
	override := env.Get(socket.EnvSocket)
	if override != "" {
		path, own = override, m.place.Socket
	}
	return !filepath.IsAbs(path) || paths.Resolve(path) == paths.Resolve(own)
}

// setInOwnTerminal reports whether a variable was set in a person's terminal,
// by them or their editor. The command must then run below that terminal's
// shell and below no host, and the terminal must not have inherited the variable.
func (m markReader) setInOwnTerminal(ancestry []peer.Info, name string) bool {
	command := ancestry[0]
	shell := slices.IndexFunc(ancestry, func(p peer.Info) bool { return p.PID == command.Session })
	if !command.Terminal || shell < 0 || slices.ContainsFunc(ancestry, m.isHost) {
		return false
	}
	return program.Env(peer.Environ(ancestry[shell].Parent)).Get(name) == ""
}

// isHost goes by name. A host that Node runs has its own only in its command line.
func (m markReader) isHost(p peer.Info) bool {
	args := peer.Args(p.PID)
	return slices.ContainsFunc(m.hosts, func(host launcher.Host) bool {
		return p.Name == host.Name || len(args) > 0 && filepath.Base(args[0]) == host.Name
	})
}

// adopted reports whether a job's parent cannot be the process that started it.
// In a container, the first process adopts jobs from inside their own session.
func adopted(job, parent peer.Info) bool {
	if parent.Session != job.Session {
		return job.PID != job.Session
	}
	return parent.PID == 1 && parent.Group != job.Group && job.PID != job.Group
}

// PossibleParents is for a job that was left in the background by a shell which has
// ended. It returns the leader of the job's session and the older processes
// of its group. For any other command it returns none.
func PossibleParents(ancestry []peer.Info) (parents []claim.Process) {
	for i, job := range ancestry[:len(ancestry)-1] {
		if !adopted(job, ancestry[i+1]) {
			continue
		}
		all, _ := peer.List() // without it there is no such evidence
		for _, p := range all {
			if p.PID == job.Session || p.Group == job.Group && p.Start < job.Start {
				parents = append(parents, claim.Process(p.Process))
			}
		}
	}
	return parents
}

// Mark returns a variable that a command has inherited from an agent of the sidecar at place, or "".
func Mark(place socket.Place, hosts []launcher.Host, ancestry []peer.Info) string {
	return markReader{place, hosts}.markOf(ancestry)
}
