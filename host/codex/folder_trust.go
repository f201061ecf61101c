package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// inheritedTrust returns arguments that have a server trust folder for one run, if the person
// trusts the repository that it is part of. Codex counts that trust for the repository's
// subfolders and worktrees, but its remote terminal would ask again in each.
func inheritedTrust(folder string) []string {
	config, _ := os.ReadFile(filepath.Join(homeDir(os.Getenv), "config.toml")) // without it, nothing is trusted
	projects := readSettings(config).Projects
	if projects[folder].TrustLevel != "" {
		return nil
	}
	checkout, main := adapter.CheckoutsOf(folder)
	if cmp.Or(projects[checkout].TrustLevel, projects[main].TrustLevel) != "trusted" {
		return nil
	}
	key, _ := json.Marshal(folder) // a JSON string is a TOML string too
	return []string{"--config", fmt.Sprintf(`projects={%s={trust_level="trusted"}}`, key)}
}
