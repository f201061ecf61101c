package claude

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Launcher starts Claude Code. binary is the path of the running bedsit.
func Launcher(binary string) frame.Launcher {
	return frame.Launcher{
		Name:  Name,
		Usual: frame.AutoAcceptEdits,
		Marks: []string{
			"CLAUDECODE", "AI_AGENT", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE",
			"CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID",
			"CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SSE_PORT",
			"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
		},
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

// checkTrust stands in for the trust dialog, which --print skips while still
// running the folder's hooks and MCP servers.
func checkTrust(env []string, project, dir string) error {
	own := ownSettings(dir)
	if own == "" {
		return nil
	}
	state, _ := os.ReadFile(statePath(env)) // without the file, nothing is trusted
	for _, start := range []string{project, dir} {
		for folder := range upwards(start) {
			if setup.Lookup[bool](state, "projects", folder, "hasTrustDialogAccepted") {
				return nil
			}
		}
	}
	return fmt.Errorf("headless, Claude Code would run what %s says without asking, and nobody has trusted that project; run `claude` once in %s and answer its question", own, project)
}

// ownSettings returns a file by which the checkout around dir can run programs, or "".
func ownSettings(dir string) string {
	names := []string{".mcp.json", ".claude/settings.json", ".claude/settings.local.json"}
	for folder := range upwards(dir) {
		_, err := os.Lstat(filepath.Join(folder, ".git"))
		top := err == nil
		if folder != dir && !top {
			continue
		}
		for _, name := range names {
			if _, err := os.Lstat(filepath.Join(folder, name)); err == nil {
				return filepath.Join(folder, name)
			}
		}
		if top {
			break
		}
	}
	return ""
}

// statePath is the file in which Claude Code keeps its MCP servers and the folders it trusts.
func statePath(env []string) string {
	getenv := setup.Getenv(env)
	return filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), getenv("HOME")), ".claude.json")
}

// upwards yields dir and each folder above it.
func upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}
