package qwen

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// day is in milliseconds, in which Qwen Code reads a server's timeout and a hook's of 1000 or more.
const day = dialect.ApprovalTimeout * 1000

// Setup describes the install for a Qwen Code that runs with env.
func Setup(env []string) setup.Host {
	dir := configDir(setup.Getenv(env))
	settings := filepath.Join(dir, "settings.json")
	return setup.Host{
		Name: Name, Title: title, Dir: dir,
		Files:     []setup.File{settingsFile(settings)},
		Obstacles: func(string) []setup.Problem { return obstacles(settings) },
	}
}

func configDir(getenv func(string) string) string {
	dir := cmp.Or(getenv("QWEN_HOME"), "~/.qwen")
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		return filepath.Join(getenv("HOME"), dir[1:])
	}
	return dir
}

func hookCommand(binary string) string { return shellquote.Join(binary, "hook", Name) }

func handler(command string, timeout int) []dialect.Handler {
	return []dialect.Handler{{Type: "command", Command: command, Timeout: timeout}}
}

// hooks lists what settings.json must hold for the bedsit binary at an absolute path.
func hooks(binary string) []dialect.Spec {
	run := handler(hookCommand(binary), 10)
	return []dialect.Spec{
		{Event: "SessionStart", Handlers: run},
		{Event: "UserPromptSubmit", Handlers: run},
		{Event: "PreToolUse", Matcher: "^" + dialect.ToolPrefix, Handlers: run},
		{Event: "PermissionRequest", Handlers: handler(hookCommand(binary), day)},
		{Event: "PostToolBatch", Handlers: run},
		{Event: "Stop", Handlers: run},
		{Event: "StopFailure", Handlers: run},
		{Event: "Notification", Matcher: "idle_prompt", Handlers: run},
	}
}

// serverEntry is a member of mcpServers.
type serverEntry struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	// AlwaysLoad keeps the tools from hiding behind a search.
	AlwaysLoad bool `json:"alwaysLoadTools"`
	// Timeout replaces a default of ten minutes, too short for a wait or a test run.
	Timeout int `json:"timeout"`
}

func toolRules(tools []string) (rules []string) {
	for _, tool := range tools {
		rules = append(rules, dialect.ToolPrefix+tool)
	}
	return rules
}

func settingsFile(path string) setup.File {
	allow, server := setup.Path{"permissions", "allow"}, setup.Path{"mcpServers", hook.ServerName}
	rules := toolRules(frame.MailTools())
	return setup.File{
		Path:  path,
		Holds: "hooks and MCP server",
		Add: func(binary string) setup.Edit {
			return setup.Comments.Edit(func(doc *setup.JSON) error {
				return errors.Join(
					doc.SetHooks(binary, hooks(binary)),
					doc.Merge(server, serverEntry{Command: binary, Args: []string{"mcp"}, AlwaysLoad: true, Timeout: day}),
					doc.Include(allow, rules),
				)
			})
		},
		Remove: func(binary string) setup.Edit {
			return setup.Comments.Edit(func(doc *setup.JSON) error {
				doc.Exclude(allow, rules)
				doc.Delete(server)
				return doc.SetHooks(binary, nil)
			})
		},
		Binary:     setup.HookBinary,
		SwitchesOn: "bedsit's mail tools run without approval",
	}
}

func obstacles(settings string) (problems []setup.Problem) {
	text, _ := os.ReadFile(settings) // an unreadable file is reported as such already
	if setup.Lookup[bool](text, "disableAllHooks") {
		problems = append(problems, setup.Problem{
			What: "hooks are switched off, so bedsit refuses every tool call",
			Fix:  "remove disableAllHooks from " + settings,
		})
	}
	return problems
}
