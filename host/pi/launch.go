package pi

import (
	"cmp"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
)

// askShell has the extension ask the person before each shell command. Without the extension, pi refuses the flag.
const askShell = "--bedsit-ask-shell"

// Launcher starts h. binary is the path of the running bedsit.
func (h Host) Launcher(binary string) launcher.Host {
	l := launcher.Host{
		Name:  string(h),
		Usual: frame.FullAccess,
		Marks: []string{
			"PI_SESSION_ID", "PI_SESSION_FILE", "PI_SUBAGENT_CHILD", "PI_SUBAGENT_PARENT_SESSION",
			"PI_CODING_AGENT", "AI_AGENT", EnvEditsWithin,
		},
		Ready:   func(env []string) error { return h.Setup(env).Ready(binary) },
		Command: piCommand,
	}
	if h == Omp {
		l.Marks, l.Unmarked = []string{"OMPCODE", "CLAUDECODE"}, []string{"AGENT"}
		l.Command, l.AsksPerson = ompCommand, true
	}
	return l
}

// piCommand withholds the tools that a mode would ask about, since pi cannot ask. The extension asks for its shell.
func piCommand(spec launcher.Spec) launcher.Command {
	const readOnly = "read,grep,find,ls," + ToolPrefix + "*"
	session := cmp.Or(spec.Resume, spec.Session) // the flag opens the conversation if there is one
	c := launcher.Command{Args: []string{"--session-id", session}, Modes: spec.Modes, Session: session}
	// --tools alone would leave it the tools of MCP servers.
	switch {
	case spec.Interaction == frame.Plan:
		c.Modes.Runtime = frame.ApprovalRequired
		c.Args = append(c.Args, "--no-mcp", "--tools", readOnly)
	case spec.Runtime == frame.ApprovalRequired:
		c.Args = append(c.Args, askShell, "--no-mcp", "--tools", readOnly+",bash")
	case spec.Runtime != frame.FullAccess: // it has no reviewer for auto
		c.Modes.Runtime = frame.AutoAcceptEdits
		c.Args = append(c.Args, askShell, "--no-mcp", "--tools", readOnly+",bash,edit,write")
		c.Env = []string{EnvEditsWithin + "=" + spec.Root}
	}
	c.Args = append(c.Args, modelAndPrompt(spec)...)
	return c
}

// ompCommand has omp ask about everything in any mode but the broadest, because
// its own mode for edits accepts them anywhere on the machine. With full access
// it keeps the person's setting, which may be stricter.
func ompCommand(spec launcher.Spec) launcher.Command {
	// Without this flag it would leave a project at ~ for a temporary folder.
	c := launcher.Command{Args: []string{"--allow-home"}, Modes: spec.Modes, Session: spec.Resume}
	if spec.Resume != "" {
		c.Args = append(c.Args, "--resume", spec.Resume)
	}
	if spec.Modes != frame.Broadest() {
		c.Modes.Runtime = frame.ApprovalRequired
		c.Args = append(c.Args, "--approval-mode", "always-ask")
	}
	if spec.Interaction == frame.Plan {
		c.Args = append(c.Args, "--tools", "read,grep,glob")
	}
	c.Args = append(c.Args, modelAndPrompt(spec)...)
	return c
}

func modelAndPrompt(spec launcher.Spec) (args []string) {
	if spec.Model != "" {
		args = append(args, "--model", spec.Model)
	}
	if spec.Headless { // in a terminal, its mail wakes it
		args = append(args, "--print", launcher.Prompt)
	}
	return args
}
