package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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
	checkout, main := checkoutsOf(folder)
	if cmp.Or(projects[checkout].TrustLevel, projects[main].TrustLevel) != "trusted" {
		return nil
	}
	key, _ := json.Marshal(folder) // a JSON string is a TOML string too
	return []string{"--config", fmt.Sprintf(`projects={%s={trust_level="trusted"}}`, key)}
}

// checkoutsOf returns the checkout that folder is in and its repository's main one. Both are
// "" unless the repository lists that checkout, since any folder can claim to belong to it.
func checkoutsOf(folder string) (checkout, main string) {
	top, _ := exec.Command("git", "-C", folder, "rev-parse", "--show-toplevel").Output()
	listing, _ := exec.Command("git", "-C", folder, "worktree", "list", "--porcelain", "-z").Output()
	for field := range strings.SplitSeq(string(listing), "\x00") {
		if path, ok := strings.CutPrefix(field, "worktree "); ok {
			main = cmp.Or(main, path)
			if path+"\n" == string(top) {
				return path, main
			}
		}
	}
	return "", ""
}
