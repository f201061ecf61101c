package claude

import (
	"cmp"
	"fmt"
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
	for _, folder := range append(upToTop(project), upToTop(dir)...) {
		if setup.Lookup[bool](state, "projects", folder, "hasTrustDialogAccepted") {
			return nil
		}
	}
	return fmt.Errorf("headless, Claude Code would run what %s says without asking, and nobody has trusted that project; run `claude` once in %s and answer its question", own, project)
}

// ownSettings returns a file by which the checkout around dir can run programs, or "".
func ownSettings(dir string) string {
	for _, folder := range upToTop(dir) {
		for _, name := range []string{".mcp.json", ".claude/settings.json", ".claude/settings.local.json"} {
			// Without git, the folders above include the home, whose settings are the person's own.
			if path := filepath.Join(folder, name); (folder == dir || isTop(folder) || name == ".mcp.json") && exists(path) {
				return path
			}
		}
	}
	return ""
}

// statePath is the file in which Claude Code keeps its MCP servers and the folders it trusts.
func statePath(env []string) string {
	getenv := setup.Getenv(env)
	return filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), getenv("HOME")), ".claude.json")
}

// upToTop returns dir and the folders above it, as far as the top of its checkout: trust reaches no further.
func upToTop(dir string) []string {
	if isTop(dir) || dir == filepath.Dir(dir) {
		return []string{dir}
	}
	return append([]string{dir}, upToTop(filepath.Dir(dir))...)
}

func isTop(dir string) bool { return exists(filepath.Join(dir, ".git")) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
