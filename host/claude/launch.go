package claude

import "github.com/bedsit-dev/bedsit/frame"

// Launcher starts Claude Code. binary is the path of the running bedsit.
func Launcher(binary string) frame.Launcher {
	return frame.Launcher{
		Name:       Name,
		AsksPerson: true,
		Usual:      frame.AutoAcceptEdits,
		Marks: []string{
			"CLAUDECODE", "AI_AGENT", "CLAUDE_PID",
			"CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID",
			"CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
			"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
		},
		Unmarked:   []string{"CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_CODE_SSE_PORT"},
		Ready:      func(env []string) error { return Setup(env).Ready(binary) },
		Unattended: checkTrust,
		Command:    launchCommand,
	}
}

func launchCommand(spec frame.LaunchSpec) frame.LaunchCommand {
	modes, mode := spec.Modes, "manual"
	if modes.Runtime == frame.FullAccess && spec.Superuser {
		modes.Runtime = frame.Auto // it refuses to bypass permissions as root
	}
	switch {
	case modes.Interaction == frame.Plan:
		modes.Runtime, mode = frame.ApprovalRequired, "plan"
	case modes.Runtime == frame.FullAccess:
		mode = "bypassPermissions"
	case modes.Runtime == frame.Auto:
		mode = "auto"
	case modes.Runtime == frame.AutoAcceptEdits:
		mode = "acceptEdits"
	}
	args := []string{"--permission-mode", mode, "--session-id", spec.Session}
	if mode == "plan" { // or a reviewing model, not a person, would approve its commands
		args = append(args, "--settings", `{"useAutoModeDuringPlan":false}`)
	}
	if spec.Model != "" {
		args = append(args, "--model", spec.Model)
	}
	if spec.Headless { // in a terminal, its mail wakes it
		args = append(args, "--print", frame.LaunchPrompt)
	}
	return frame.LaunchCommand{Args: args, Modes: modes, Session: spec.Session}
}
