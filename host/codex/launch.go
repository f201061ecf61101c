package codex

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// Launcher starts Codex. binary is the path of the running bedsit.
func Launcher(binary string) launcher.Host {
	return launcher.Host{
		Name:  Name,
		Usual: frame.AutoAcceptEdits,
		Marks: []string{
			"CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
		},
		Ready:   func(env []string) error { return Setup(env).Ready(binary) },
		Command: launchCommand,
	}
}

func launchCommand(spec launcher.Spec) launcher.Command {
	var args []string
	if spec.Headless {
		args = []string{noDaemon, "exec", "--skip-git-repo-check"}
	}
	// The person's own settings could hand approvals to a model, which is the mode auto.
	personApproves := []string{"--config", `approvals_reviewer="user"`}
	modes := spec.Modes
	switch {
	case modes.Interaction == frame.Plan: // it has no flag for plan mode: forbid every change instead
		modes.Runtime = frame.ApprovalRequired
		args = append(args, "--sandbox", "read-only", "--config", `approval_policy="never"`)
	case modes.Runtime == frame.FullAccess:
		args = append(args, "--sandbox", "danger-full-access")
	case modes.Runtime == frame.RuntimeAuto:
		args = append(args, "--approve-for-me")
	case modes.Runtime == frame.AutoAcceptEdits:
		args = append(append(args, "--sandbox", "workspace-write"), personApproves...)
	default:
		args = append(append(args, "--sandbox", "read-only"), personApproves...)
	}
	for _, tool := range frame.GatedTools() {
		args = append(args, "--config", "mcp_servers."+hook.ServerName+".tools."+tool+`.approval_mode="approve"`)
	}
	if spec.Model != "" {
		args = append(args, "--model", spec.Model)
	}
	if spec.Resume != "" {
		args = append(args, "resume", spec.Resume)
	}
	if spec.Headless {
		return launcher.Command{Args: append(args, launcher.Prompt), Modes: modes, Session: spec.Resume}
	}
	// In a terminal, its mail wakes it.
	return launcher.Command{Wrapper: []string{adapter.RunCommand, Name}, Args: args, Modes: modes, Session: spec.Resume}
}
