package gemini

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// trustOf returns whether Gemini CLI trusts dir, and whether anybody has decided that. The longest rule that covers dir counts.
func trustOf(getenv func(string) string, dir string) (trusted, decided bool) {
	const always = "GEMINI_CLI_TRUST_WORKSPACE"
	asks := setup.Lookup[*bool](readSettings(userSettings(getenv)), "security", "folderTrust", "enabled")
	switch {
	case getenv("GEMINI_RESTRICTED_MODE") == "true", getenv(always) == "false":
		return false, true
	case getenv(always) == "true", asks != nil && !*asks:
		return true, true
	}
	list := cmp.Or(getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(configDir(getenv), "trustedFolders.json"))
	longest := 0
	for rule, level := range setup.Lookup[map[string]string](readSettings(list)) {
		folder := rule
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(rule)
		}
		if len(rule) > longest && files.Within(realPath(dir), realPath(folder)) {
			longest, trusted = len(rule), level == "TRUST_FOLDER" || level == "TRUST_PARENT"
		}
	}
	return trusted, longest > 0
}

func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path) // a folder that is gone keeps its name
	return cmp.Or(resolved, path)
}

// inheritsTrust reports whether dir is in a worktree of a trusted repository, and has no rule of its own.
func inheritsTrust(getenv func(string) string, dir string) bool {
	if _, decided := trustOf(getenv, dir); decided {
		return false
	}
	_, main := adapter.CheckoutsOf(dir)
	trusted, _ := trustOf(getenv, main)
	return main != "" && trusted
}

// distrust returns a problem if Gemini CLI would run nothing of ours in dir.
func distrust(getenv func(string) string, dir string) []setup.Problem {
	trusted, _ := trustOf(getenv, dir)
	if trusted {
		return nil
	}
	return []setup.Problem{{
		What: fmt.Sprintf("Gemini CLI does not trust %s, and in such a folder it runs no hooks and no MCP server", dir),
		Fix:  "run `gemini` there and trust the folder, with /permissions if it does not ask",
	}}
}
