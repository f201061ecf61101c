package gemini

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Setup describes the install for a Gemini CLI that runs with env.
func Setup(env []string) setup.Host {
	getenv := setup.Getenv(env)
	policy := setup.OwnFile(filepath.Join(userPolicies(getenv), "bedsit.toml"), "policy", policyMark, func(string) []byte { return encodePolicy(mailRules()) })
	policy.SwitchesOn = "bedsit's mail tools run without a question"
	return setup.Host{
		Name:      Name,
		Title:     title,
		Dir:       configDir(getenv),
		Files:     []setup.File{settingsFile(userSettings(getenv)), policy},
		Obstacles: func(string) []setup.Problem { return obstacles(userSettings(getenv)) },
		Here: func() []setup.Problem {
			dir, _ := os.Getwd() // no rule trusts ""
			return distrust(getenv, dir)
		},
	}
}

func hooks(binary string) []dialect.Spec {
	// Gemini CLI takes any exit code above 1, such as that of a missing binary, as an order to block the tool.
	command := shellquote.Join(binary, "hook", Name) + " || true"
	run := []dialect.Handler{{Type: "command", Name: hook.ServerName, Command: command, Timeout: 10_000}}
	return []dialect.Spec{
		{Event: "SessionStart", Handlers: run},
		{Event: "BeforeAgent", Handlers: run},
		{Event: "BeforeTool", Matcher: "^" + toolPrefix, Handlers: run},
		{Event: "AfterTool", Handlers: run},
		{Event: "Notification", Handlers: run},
		{Event: "AfterAgent", Handlers: run},
		{Event: "SessionEnd", Matcher: "exit", Handlers: run},
	}
}

// serverEntry is a member of mcpServers in settings.json.
type serverEntry struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	// Timeout, in milliseconds, replaces the ten minutes after which it would give up on a wait or a test run.
	Timeout int `json:"timeout"`
}

func settingsFile(path string) setup.File {
	server := setup.Path{"mcpServers", hook.ServerName}
	return setup.File{
		Path:  path,
		Holds: "hooks, MCP server",
		Add: func(binary string) setup.Edit {
			return setup.RefuseBOM(setup.Comments.Edit(func(doc *setup.JSON) error {
				if err := doc.SetHooks(binary, hooks(binary)); err != nil {
					return err
				}
				return doc.Merge(server, serverEntry{binary, []string{"mcp"}, dialect.ApprovalTimeout * 1000})
			}))
		},
		Remove: func(binary string) setup.Edit {
			return setup.Comments.Edit(func(doc *setup.JSON) error {
				doc.Delete(server)
				return doc.SetHooks(binary, nil)
			})
		},
		Binary: setup.HookBinary,
	}
}

func obstacles(path string) (problems []setup.Problem) {
	text := readSettings(path)
	enabled := setup.Lookup[*bool](text, "hooksConfig", "enabled")
	if enabled != nil && !*enabled || slices.Contains(setup.Lookup[[]string](text, "hooksConfig", "disabled"), hook.ServerName) {
		problems = append(problems, setup.Problem{
			What: "bedsit's hooks are switched off, so it refuses every tool call",
			Fix:  "switch them on under hooksConfig in " + path,
		})
	}
	allowed := setup.Lookup[[]string](text, "mcp", "allowed")
	if len(allowed) > 0 && !slices.Contains(allowed, hook.ServerName) || slices.Contains(setup.Lookup[[]string](text, "mcp", "excluded"), hook.ServerName) {
		problems = append(problems, setup.Problem{What: "bedsit's MCP server is not allowed to start", Fix: "allow it under mcp in " + path})
	}
	return problems
}
