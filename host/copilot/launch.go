package copilot

import (
	"cmp"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
)

// These tell the extension what a launch allows; see extension/ceiling.js.
const (
	envCeiling     = "BEDSIT_CEILING"
	envEditsWithin = "BEDSIT_EDITS_WITHIN"
)

func newLauncher(binary string) launcher.Host {
	return launcher.Host{
		Name:  name,
		Usual: frame.AutoAcceptEdits,
		Marks: []string{"COPILOT_AGENT_SESSION_ID", "COPILOT_CLI", "COPILOT_LOADER_PID", envCeiling, envEditsWithin},
		// The first two would raise its permissions.
		Unmarked: []string{"COPILOT_ALLOW_ALL", "COPILOT_ASSISTED_APPROVAL", "COPILOT_CLI_BINARY_VERSION", "COPILOT_CLI_RESOLVED_DIST_DIR"},
		Ready:    func(env []string) error { return describeSetup(env).Ready(binary) },
		Command:  command,
	}
}

func command(spec launcher.Spec) launcher.Command {
	session := cmp.Or(spec.Resume, spec.Session) // the flag opens the conversation if there is one
	c := launcher.Command{Args: []string{"--session-id", session, "--mode", "interactive"}, Modes: spec.Modes, Session: session}
	switch {
	case spec.Interaction == frame.Plan:
		// Copilot's own plan mode ends in a question whose answer lifts it.
		c.Modes.Runtime = frame.ApprovalRequired
		c.Args = append(c.Args, "--deny-tool=write", "--deny-tool=shell")
		c.Env = []string{envCeiling + "=" + string(frame.Plan)}
	case spec.Runtime == frame.FullAccess:
		c.Args = append(c.Args, "--allow-all")
	case spec.Runtime == frame.ApprovalRequired:
		c.Env = []string{envCeiling + "=" + string(frame.ApprovalRequired)}
	default: // its reviewer for auto is an experiment that the person must switch on
		c.Modes.Runtime = frame.AutoAcceptEdits
		c.Args = append(c.Args, "--allow-tool=write")
		// An edit of these runs code. The extension asks the person about one, and without the extension it is denied.
		for _, barred := range []string{".git", ".git/**", ".github/hooks/**", ".github/extensions/**", ".github/copilot/**"} {
			c.Args = append(c.Args, "--deny-tool=write("+barred+")")
		}
		c.Env = []string{envCeiling + "=" + string(frame.AutoAcceptEdits), envEditsWithin + "=" + spec.Root}
	}
	if spec.Model != "" {
		c.Args = append(c.Args, "--model", spec.Model)
	}
	if spec.Headless { // in a terminal, its mail wakes it
		c.Args = append(c.Args, "--prompt", launcher.Prompt)
	}
	return c
}
