package codex

import (
	"cmp"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Setup describes the install for a Codex that runs with env.
func Setup(env []string) setup.Host {
	dir := homeDir(setup.Getenv(env))
	hooks, config := filepath.Join(dir, "hooks.json"), filepath.Join(dir, "config.toml")
	return setup.Host{
		Name:      Name,
		Title:     title,
		Dir:       dir,
		Files:     []setup.File{hooksFile(hooks), configFile(config)},
		Obstacles: func(running string) []setup.Problem { return obstacles(hooks, config, running) },
	}
}

func homeDir(getenv func(string) string) string {
	return cmp.Or(getenv("CODEX_HOME"), filepath.Join(getenv("HOME"), ".codex"))
}

func hooksFile(path string) setup.File {
	return setup.File{
		Path:  path,
		Holds: "hooks",
		Add: func(binary string) setup.Edit {
			return setup.RefuseBOM(setup.EditJSON(func(doc *setup.JSON) error { return doc.SetHooks(binary, Hooks(binary)) }))
		},
		Remove: func(binary string) setup.Edit {
			return setup.EditJSON(func(doc *setup.JSON) error { return doc.SetHooks(binary, nil) })
		},
		Binary: setup.HookBinary,
	}
}

func configFile(path string) setup.File {
	table := setup.Path{"mcp_servers", hook.ServerName}
	return setup.File{
		Path:  path,
		Holds: "MCP server",
		Add: func(binary string) setup.Edit {
			return setup.EditTOML(func(doc *setup.TOML) error {
				if err := doc.Merge(table, server(binary)); err != nil {
					return err
				}
				var errs []error
				for _, tool := range frame.MailTools() {
					errs = append(errs, doc.Default(table, setup.Path{"tools", tool, "approval_mode"}, "approve"))
				}
				return cmp.Or(errs...)
			})
		},
		Remove: func(string) setup.Edit {
			return setup.EditTOML(func(doc *setup.TOML) error { return doc.Delete(table) })
		},
		Binary: func(text []byte, _ string) string { return readSettings(text).Servers[hook.ServerName].Command },
	}
}
