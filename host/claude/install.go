package claude

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Setup describes the install for a Claude Code that runs with env.
func Setup(env []string) setup.Host {
	dir := configDir(setup.Getenv(env))
	settings := filepath.Join(dir, "settings.json")
	return setup.Host{
		Name:      Name,
		Title:     title,
		Dir:       dir,
		Files:     []setup.File{settingsFile(settings), serversFile(statePath(env))},
		Obstacles: func(string) []setup.Problem { return obstacles(settings) },
	}
}

func configDir(getenv func(string) string) string {
	return cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(getenv("HOME"), ".claude"))
}

func settingsFile(path string) setup.File {
	allow := setup.Path{"permissions", "allow"}
	var rules []string
	for _, tool := range frame.MailTools() {
		rules = append(rules, dialect.ToolPrefix+tool)
	}
	return setup.File{
		Path:  path,
		Holds: "hooks",
		Add: func(binary string) setup.Edit {
			return setup.EditJSON(func(doc *setup.JSON) error {
				if err := doc.SetHooks(binary, Hooks(binary)); err != nil {
					return err
				}
				return doc.Include(allow, rules)
			})
		},
		Remove: func(binary string) setup.Edit {
			return setup.EditJSON(func(doc *setup.JSON) error {
				doc.Exclude(allow, rules)
				return doc.SetHooks(binary, nil)
			})
		},
		Binary: setup.HookBinary,
	}
}

func serversFile(path string) setup.File {
	const servers = "mcpServers"
	return setup.File{
		Path:  path,
		Holds: "MCP server",
		Add: func(binary string) setup.Edit {
			return setup.EditJSON(func(doc *setup.JSON) error {
				return doc.Merge(setup.Path{servers, hook.ServerName}, server(binary))
			})
		},
		Remove: func(string) setup.Edit {
			return setup.EditJSON(func(doc *setup.JSON) error {
				doc.Delete(setup.Path{servers, hook.ServerName})
				return nil
			})
		},
		Binary: func(text []byte, _ string) string {
			return setup.Lookup[string](text, servers, hook.ServerName, "command")
		},
	}
}

func obstacles(settings string) []setup.Problem {
	text, _ := os.ReadFile(settings) // an unreadable file is reported as such already
	if setup.Lookup[bool](text, "disableAllHooks") {
		return []setup.Problem{{
			What: "hooks are switched off, so bedsit refuses every tool call",
			Fix:  "remove disableAllHooks from " + settings,
		}}
	}
	return nil
}
