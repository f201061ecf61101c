package settings

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// Worktree holds the settings of worktrees.
type Worktree struct {
	// Disposable are the ignored folders that a removal deletes instead of moving them to the trash.
	Disposable FolderPatterns `toml:"disposable"`
}

// FolderPatterns name folders as .gitignore does: a name at any depth, or with
// a slash before its end, a path from the top. Wildcards do not match a slash.
type FolderPatterns []string

// Check refuses a pattern that is malformed or leads out of the worktree.
func (patterns FolderPatterns) Check() error {
	for _, pattern := range patterns {
		name := strings.Trim(pattern, "/")
		_, err := path.Match(name, "")
		if err != nil || !fs.ValidPath(name) || name == "." || strings.Contains(name, "**") || strings.HasPrefix(name, "!") {
			return fmt.Errorf(`worktree.disposable: %.200q names no folder in a worktree; write a name such as "node_modules", or a path such as "packages/*/dist"`, pattern)
		}
	}
	return nil
}

// Match is true if a pattern names the folder, which is given from the top of the worktree.
func (patterns FolderPatterns) Match(folder string) bool {
	for _, pattern := range patterns {
		name := folder
		if !strings.Contains(strings.TrimRight(pattern, "/"), "/") {
			name = path.Base(folder)
		}
		matches, _ := path.Match(strings.Trim(pattern, "/"), name) // Check has seen it
		if matches {
			return true
		}
	}
	return false
}
