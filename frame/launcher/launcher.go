// Package launcher is how a host's adapter tells the sidecar how to start that host.
// The command hands these over at start-up; they never go over the wire.
package launcher

import (
	"strings"
	"unicode"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// Prompt is the only prompt that a launched host is given, where it
// needs one to start a turn. The task itself travels as mail, so nobody's text
// reaches a command line. It is neither a person's prompt nor a receipt.
const Prompt = "bedsit launched you. If a task comes with this message, do it and report with the complete tool. If none does, just say that you are ready."

// Config is what the command hands the sidecar so that it can launch
// agents, since the sidecar knows no host.
type Config struct {
	Hosts []Host
	// Supervisor is the command line that runs the sidecar's supervisor of one agent. It starts with the bedsit binary.
	Supervisor []string
}

// Host knows how to start one host.
type Host struct {
	// Name is the host's name, and the program to find on the caller's PATH.
	Name string
	// Usual is its mode when the operator, who has none to pass on, names none.
	Usual frame.RuntimeMode
	// AsksPerson is true if, in approval-required, the person approves each call of a tool that runs or changes something.
	AsksPerson bool
	// Marks are the variables by which it tells its child processes who it is. A
	// launched agent inherits none, and a command that has one is taken for an agent's.
	Marks []string
	// Unmarked are variables that a launched agent must not inherit either, but
	// that mark nobody, because people and other programs set them too.
	Unmarked []string
	// Ready refuses a launch, from a caller with this environment, that would never mount.
	Ready func(env []string) error
	// Unattended, if set, refuses a headless launch in dir that would skip a
	// question which only a person may answer. project is dir's project.
	Unattended func(env []string, project, dir string) error
	// Command is pure, and is given only a spec that has passed [CheckModel].
	Command func(Spec) Command
}

// Spec is what a host's command line is made from.
type Spec struct {
	// Modes are both declared, and are the most that the agent may have.
	frame.Modes
	// Model is empty for the host's own default.
	Model string
	// Session is a fresh UUID, for a host that lets us choose.
	Session string
	// Resume, if set, is the id of a conversation to go on with, in place of a new one.
	Resume string
	// Root is the agent's checkout or, without git, its folder.
	Root     string
	Headless bool
	// Superuser is true if the host will run as root.
	Superuser bool
}

// Command is a host's command line and what comes of it.
type Command struct {
	// Wrapper, if set, is arguments for the bedsit binary, which is then run in
	// the host's place: bedsit WRAPPER... PROGRAM ARGS...
	Wrapper []string
	// Args follow the program's name.
	Args []string
	// Env is added to its environment.
	Env []string
	// Modes are those that Args enforce: the spec's, or narrower where the host has no match.
	Modes frame.Modes
	// Session is the id that the session will have, or "" if the host picks it.
	Session string
}

// CheckModel refuses a model name that a host could read as a flag, a file or several words.
func CheckModel(name string) error {
	const limit = 200
	for i, r := range name {
		plain := unicode.IsLetter(r) || unicode.IsDigit(r)
		if i >= limit || !plain && (i == 0 || !strings.ContainsRune("-_.:/@[]+~", r)) {
			return frame.Invalidf("model", "%q is no model name: one starts with a letter or digit, has no spaces and is at most %d bytes long", safetext.Cut(name, 40), limit)
		}
	}
	return nil
}
