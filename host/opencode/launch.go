package opencode

import (
	"encoding/json"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// envCeiling names the variable that holds a [ceiling] as JSON, for the plugin to enforce.
const envCeiling = "BEDSIT_OPENCODE_CEILING"

// ceiling is the most that a launched opencode may do without asking.
type ceiling struct {
	frame.Modes
	// Root is the folder in which it may edit, if it may.
	Root string `json:"root"`
}

// Launcher starts opencode. binary is the path of the running bedsit.
func Launcher(binary string) launcher.Host {
	return launcher.Host{
		Name:     name,
		Usual:    frame.FullAccess,
		Marks:    []string{"OPENCODE", "OPENCODE_PID", envCeiling},
		Unmarked: []string{"AGENT"},
		Ready:    func(env []string) error { return Setup(env).Ready(binary) },
		Command:  command,
	}
}

// command keeps the person's own rules in every mode, since they may be stricter.
func command(spec launcher.Spec) launcher.Command {
	c := launcher.Command{Wrapper: []string{adapter.RunCommand, name}, Modes: spec.Modes, Session: spec.Resume}
	if spec.Headless {
		c.Args = []string{"run"}
	}
	if spec.Resume != "" {
		c.Args = append(c.Args, "--session", spec.Resume)
	}
	if spec.Model != "" {
		c.Args = append(c.Args, "--model", spec.Model)
	}
	switch {
	case spec.Interaction == frame.Plan:
		c.Modes.Runtime = frame.ApprovalRequired
		c.Args = append(c.Args, "--agent", "plan")
	case spec.Runtime == frame.RuntimeAuto: // it has no reviewer for that
		c.Modes.Runtime = frame.AutoAcceptEdits
	}
	if c.Modes != frame.Broadest() {
		limit, _ := json.Marshal(ceiling{c.Modes, spec.Root}) // strings always encode
		// A project's settings name servers and tools, which opencode would run unasked.
		c.Env = []string{envCeiling + "=" + string(limit), "OPENCODE_DISABLE_PROJECT_CONFIG=1"}
	}
	if spec.Headless { // in a terminal, its mail wakes it
		c.Args = append(c.Args, launcher.Prompt)
	}
	return c
}
