//go:build realhosts

package realhost

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// AddCodex puts Codex on the home's PATH as codex, with the model behind its default model's name
// and the project trusted. That model calls tools from scripts. Plain codex starts the shared
// daemon, which copies 400 MB into the home and is stopped when the test ends.
func (h *Home) AddCodex(m *Model) {
	h.t.Helper()
	m.Serve(responsesAPI)
	const pkg = "@openai/codex"
	modules := Install(h.t, pkg+"@"+version(h.t, "codex", pkg)).Modules()
	dirs, err := filepath.Glob(filepath.Join(modules, "@openai", "codex-"+npmPlatform(), "vendor", "*", "bin"))
	if len(dirs) != 1 {
		h.t.Fatalf("want one folder with Codex's binary, got %v, %v", dirs, err)
	}
	h.AddPath(dirs[0])
	h.Setenv("MOCK_KEY", "dummy")
	h.WriteFile(".codex/app-server-daemon/settings.json", `{"updater":{"autoUpdateEnabled":false}}`)
	h.WriteFile(".codex/config.toml", fmt.Sprintf(`model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { apps = false, plugins = false, remote_plugin = false }
model_providers.mock = { name = "mock", base_url = "%s/v1", env_key = "MOCK_KEY", wire_api = "responses" }

[projects.%q]
trust_level = "trusted"
`, m.URL, h.Project))
	h.t.Cleanup(func() {
		if _, err := os.Stat(filepath.Join(h.Dir, ".codex", "app-server-daemon", "daemon.pid")); err == nil {
			h.stopDaemon(filepath.Join(dirs[0], "codex"), "app-server", "daemon", "stop")
		}
	})
}

const (
	// CodexReady is on Codex's screen once its thread has started.
	CodexReady = " default · "
	// CodexAsksForTrust is on its screen while it asks about new hooks.
	CodexAsksForTrust = "Trust all and continue"
)

// TrustCodexHooks answers the question that Codex's terminal asks about new hooks, as a person
// would. The trust is saved in the home, so later runs there need none.
func (term *Terminal) TrustCodexHooks() {
	term.home.t.Helper()
	term.WaitFor(CodexAsksForTrust)
	// Codex drops the keys that come just after it asks.
	Eventually(term.home.t, "Codex to take the answer", func() bool {
		screen := term.Screen()
		if strings.Contains(screen, "› 2. Trust all") || !strings.Contains(screen, "Trust all") {
			return true
		}
		term.Press("2")
		return false
	})
	term.Press("Enter")
	term.WaitFor(CodexReady)
}
