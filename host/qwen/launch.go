package qwen

import (
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// Launcher starts Qwen Code. binary is the path of the running bedsit.
func Launcher(binary string) launcher.Host {
	return launcher.Host{
		Name:       Name,
		AsksPerson: true,
		Usual:      frame.AutoAcceptEdits,
		Marks: []string{
			"QWEN_CODE", "QWEN_CODE_SESSION_ID", "QWEN_CODE_AGENT_ID", "QWEN_CODE_PROMPT_ID",
			"QWEN_CODE_MESSAGING_SOCKET", "QWEN_CODE_MESSAGING_TOKEN",
		},
		Unmarked: []string{
			envMode, envRoot, "QWEN_PROJECT_DIR", "QWEN_CODE_PROJECT_DIR", "QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_STARTUP_VERSION",
		},
		Ready:   func(env []string) error { return Setup(env).Ready(binary) },
		Command: launchCommand,
	}
}

func launchCommand(spec launcher.Spec) launcher.Command {
	command := launcher.Command{Wrapper: []string{adapter.RunCommand, Name}, Modes: spec.Modes, Session: spec.Session}
	mode := "default"
	switch {
	case spec.Interaction == frame.Plan:
		command.Modes.Runtime, mode = frame.ApprovalRequired, "plan"
	case spec.Runtime == frame.FullAccess:
		mode = "yolo"
	case spec.Runtime == frame.RuntimeAuto:
		mode = "auto"
	case spec.Runtime == frame.AutoAcceptEdits:
		mode = "auto-edit"
	}
	if command.Modes.Runtime.Rank() < frame.RuntimeAuto.Rank() {
		command.Env = []string{envMode + "=" + mode, envRoot + "=" + spec.Root}
	}
	opens := "--session-id"
	if spec.Resume != "" {
		command.Session, opens = spec.Resume, "--resume"
	}
	command.Args = []string{"--allowed-tools=" + strings.Join(toolRules(frame.GatedTools()), ","), "--approval-mode", mode, opens, command.Session}
	if spec.Model != "" {
		command.Args = append(command.Args, "--model", spec.Model)
	}
	if spec.Headless { // in a terminal, its mail wakes it
		// With plain input it refuses all that would need approval, before any hook or review.
		// Nobody could let it out of plan mode again.
		command.Args = append(command.Args, "--exclude-tools=enter_plan_mode", "--input-format=stream-json", "--output-format=stream-json", launcher.Prompt)
	}
	return command
}
