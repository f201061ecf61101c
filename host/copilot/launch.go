package copilot

import (
	"cmp"
	"strings"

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
		c.Args = append(c.Args, editRules(spec.Root)...)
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

// editRules allow edits, but not of the places from which git or an agent runs code. extension/ceiling.js
// asks the person about the same places, so a denial counts only when the extension or its hook has failed.
func editRules(root string) []string {
	rules := []string{"--allow-tool=write"}
	for _, file := range []string{".git", ".mcp.json", ".vscode/mcp.json", ".github/mcp.json", ".github/lsp.json", "opencode.json", "opencode.jsonc"} {
		rules = append(rules, "--deny-tool=write("+file+")")
	}
	for _, folder := range []string{
		".git", ".github/hooks", ".github/extensions", ".github/copilot", ".github/agents",
		".pi", ".omp", ".claude", ".codex", ".opencode", ".qwen", ".gemini", ".copilot",
	} {
		// A rule matches anywhere in the whole path, so it would bar all of a checkout that is in such a folder.
		if !strings.Contains(root+"/", "/"+folder+"/") {
			rules = append(rules, "--deny-tool=write("+folder+"/**)")
		}
	}
	return rules
}
