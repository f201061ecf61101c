package opencode

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tailscale/hujson"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// run becomes opencode, unless it has a ceiling that the project would get round.
// A launch checks this late because its worktree does not exist sooner.
func run(program string, args []string) (int, error) {
	dir, err := syscall.Getwd() // which has no links
	if err != nil {
		return 0, err
	}
	setting := os.Getenv(envCeiling)
	if setting == "" {
		lendStandIns(os.Environ(), dir)
	} else {
		var limit ceiling
		if err := json.Unmarshal([]byte(setting), &limit); err != nil {
			return 0, fmt.Errorf("%s: %w", envCeiling, err)
		}
		if err := refusePlugins(limit.Root, dir); err != nil {
			return 0, err
		}
	}
	return 0, syscall.Exec(program, append([]string{program}, args...), os.Environ())
}

// upTo returns dir and the folders above it, as far as the first that is the top.
func upTo(dir string, isTop func(string) bool) []string {
	if isTop(dir) || dir == filepath.Dir(dir) {
		return []string{dir}
	}
	return append(upTo(filepath.Dir(dir), isTop), dir)
}

// refusePlugins fails if the project has plugins. opencode runs those unasked
// even when it is told to ignore the project's settings, and a plugin may do anything.
func refusePlugins(root, dir string) error {
	for _, folder := range upTo(dir, func(folder string) bool { return files.Same(folder, root) }) {
		found := pluginIn(folder)
		if found != "" {
			return fmt.Errorf("opencode would run the plugin code of %s unasked, so it cannot be held below full access here; launch another host, or this one with full-access", filepath.Join(folder, found))
		}
	}
	return nil
}

// pluginIn returns a file in dir that is a plugin or may name one, or "".
func pluginIn(dir string) string {
	folder := os.DirFS(dir)
	plugins, _ := fs.Glob(folder, ".opencode/plugin*/*.[jt]s") // the pattern is valid
	if len(plugins) > 0 {
		return plugins[0]
	}
	for _, path := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		text, _ := fs.ReadFile(folder, path) // opencode cannot read it either
		if len(text) > 0 && mayNamePlugins(text) {
			return path
		}
	}
	return ""
}

// mayNamePlugins is also true of a text that is not valid here, since opencode's parser may take it.
func mayNamePlugins(settings []byte) bool {
	// The newline ends a comment on the last line.
	standard, err := hujson.Standardize(append(settings, '\n'))
	var members map[string]json.RawMessage // a struct would also match other spellings of the keys
	if err != nil || json.Unmarshal(standard, &members) != nil {
		return true
	}
	for _, key := range []string{"plugin", "plugins"} {
		var entries []json.RawMessage
		if members[key] != nil && (json.Unmarshal(members[key], &entries) != nil || len(entries) > 0) {
			return true
		}
	}
	return false
}
