package qwen

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Qwen Code obeys a project's settings without asking anybody whether to trust the project.
// They could be anybody's, even an agent's, so they must not raise a launch above its mode.

// wideningSettings run a program unasked or, in auto mode, instruct the reviewing model.
// The keys of one word are older spellings, which Qwen Code still reads.
const wideningSettings = `hooks tools.discoveryCommand tools.callCommand tools.shell.pager mcp.serverCommand ui.statusLine.command
	toolDiscoveryCommand toolCallCommand shellPager mcpServerCommand permissions.autoMode`

// wideningField matches a field by which a subagent's definition runs a program unasked.
var wideningField = lazy.Regexp(`(?m)(?:^|[{,])\s*["']?(hooks|mcpServers|executor)["']?\s*:`)

const (
	// projectDir holds the project's settings.
	projectDir = ".qwen"
	// maxFile is far above any file of settings.
	maxFile = 64 << 20
)

// hasProject is false in the folder whose settings are the person's own.
func hasProject() bool { return !files.Same(projectDir, configDir(os.Getenv)) }

func readSettings(dir string) []byte { return hook.Tail(filepath.Join(dir, "settings.json"), maxFile) }

// checkProject refuses a launch below full access if the settings in dir would put it above its mode.
func checkProject(dir string) error {
	refuse := func(path, key string) error {
		return fmt.Errorf("the launch's mode cannot be enforced: the project's %s sets %s, which changes what runs unasked; "+
			"its person can move that to %s, or launch with --mode full-access", path, key, configDir(os.Getenv))
	}
	settings := readSettings(dir)
	for key := range strings.FieldsSeq(wideningSettings) {
		path := strings.Split(key, ".")
		if setup.Lookup[string](settings, path...) != "" || len(setup.Lookup[map[string]json.RawMessage](settings, path...)) > 0 {
			return refuse(filepath.Join(dir, "settings.json"), key)
		}
	}
	agents, _ := os.ReadDir(filepath.Join(dir, "agents")) // no folder, no subagents
	for _, agent := range agents {
		path := filepath.Join(dir, "agents", agent.Name())
		text := strings.ReplaceAll(string(hook.Tail(path, maxFile)), "\r\n", "\n")
		header, _, _ := strings.Cut(text, "\n---\n")
		field := wideningField().FindStringSubmatch(header)
		if field != nil {
			return refuse(path, field[1])
		}
	}
	return nil
}

// projectAllows returns the rules by which the project would spare calls their approval.
func projectAllows() []string {
	if !hasProject() {
		return nil
	}
	text := readSettings(projectDir)
	rules := slices.Concat(
		setup.Lookup[[]string](text, "permissions", "allow"),
		setup.Lookup[[]string](text, "tools", "allowed"), setup.Lookup[[]string](text, "allowedTools"),
	)
	return slices.DeleteFunc(rules, func(rule string) bool { return strings.HasPrefix(rule+"__", dialect.ToolPrefix) })
}
