package claude

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
)

// Launcher starts Claude Code. binary is the path of the running bedsit.
func Launcher(binary string) launcher.Host {
	return launcher.Host{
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

func launchCommand(spec launcher.Spec) launcher.Command {
	modes, mode := spec.Modes, "manual"
	if modes.Runtime == frame.FullAccess && spec.Superuser {
		modes.Runtime = frame.RuntimeAuto // it refuses to bypass permissions as root
	}
	switch {
	case modes.Interaction == frame.Plan:
		modes.Runtime, mode = frame.ApprovalRequired, "plan"
	case modes.Runtime == frame.FullAccess:
		mode = "bypassPermissions"
	case modes.Runtime == frame.RuntimeAuto:
		mode = "auto"
	case modes.Runtime == frame.AutoAcceptEdits:
		mode = "acceptEdits"
	}
	session, opens := spec.Session, "--session-id"
	if spec.Resume != "" {
		session, opens = spec.Resume, "--resume"
	}
	args := []string{"--permission-mode", mode, opens, session}
	for _, tool := range frame.GatedTools() {
		args = append(args, "--allowedTools="+dialect.ToolPrefix+tool)
	}
	if mode == "plan" { // or a reviewing model, not a person, would approve its commands
		args = append(args, "--settings", `{"useAutoModeDuringPlan":false}`)
	}
	if spec.Model != "" {
		args = append(args, "--model", spec.Model)
	}
	if spec.Headless { // in a terminal, its mail wakes it
		args = append(args, "--print", launcher.Prompt)
	}
	return launcher.Command{Args: args, Modes: modes, Session: session}
}
