package claude

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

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
			path := filepath.Join(folder, name)
			if (folder == dir || isTop(folder) || name == ".mcp.json") && files.Exists(path) {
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

func isTop(dir string) bool { return files.Exists(filepath.Join(dir, ".git")) }
