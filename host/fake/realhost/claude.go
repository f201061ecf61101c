//go:build realhosts

package realhost

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// AddClaude puts Claude Code on the home's PATH as claude, with the model behind its default
// model's name and the project trusted. It has no settings, so it starts in auto mode.
func (h *Home) AddClaude(m *Model) {
	h.t.Helper()
	m.Serve(messagesAPI)
	const pkg = "@anthropic-ai/claude-code"
	modules := Install(h.t, "--ignore-scripts", pkg+"@"+version(h.t, "claude", pkg)).Modules()
	dir := filepath.Join(modules, "@anthropic-ai", "claude-code-"+npmPlatform())
	h.AddPath(dir)
	h.Setenv("ANTHROPIC_BASE_URL", m.URL)
	h.Setenv("ANTHROPIC_API_KEY", "dummy")
	for _, off := range []string{
		"DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
	} {
		h.Setenv(off, "1")
	}
	h.WriteFile(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"hasSeenAutoDefaultNudge":true,"customApiKeyResponses":{"approved":["dummy"]},
"projects":{%q:{"hasTrustDialogAccepted":true}}}`, h.Project))
	h.t.Cleanup(func() {
		if _, err := os.Stat(filepath.Join(h.Dir, ".claude", "jobs")); err == nil {
			h.stopDaemon(filepath.Join(dir, "claude"), "daemon", "stop", "--any")
		}
	})
}

// ClaudeReady is on Claude Code's screen once it takes a prompt.
const ClaudeReady = "❯"

// npmPlatform is how npm's packages of native binaries name this machine.
func npmPlatform() string {
	return runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
}

// stopDaemon runs a host's own command for ending what it left running in this home. It does not go
// through Command, whose context has ended by the time clean-up runs.
func (h *Home) stopDaemon(argv ...string) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = h.Project, h.Environ()
	must(h.t, cmd.Start())
	if err := waitPatiently(cmd); err != nil {
		h.t.Logf("%s: %v", strings.Join(argv, " "), err)
	}
}
