package settings

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Worktree holds the settings of worktrees.
type Worktree struct {
	// Disposable are the ignored folders that a removal deletes instead of moving them to the trash.
	Disposable FolderPatterns `toml:"disposable"`
	// Copy changes which ignored files a new worktree is given.
	Copy CopyPatterns `toml:"copy"`
	// Setup is a shell command that is run in each new worktree.
	Setup string `toml:"setup"`
}

// With adds a project's settings to the user's.
func (w Worktree) With(project Worktree) Worktree {
	w.Disposable = slices.Concat(w.Disposable, project.Disposable)
	w.Setup = cmp.Or(project.Setup, w.Setup)
	if len(project.Copy) > 0 {
		w.Copy = slices.Concat(w.Copy, project.Copy)
	} else if project.Copy != nil {
		w.Copy = project.Copy
	}
	return w
}

// FolderPatterns name folders as .gitignore does: a name at any depth, or with
// a slash before its end, a path from the top. Wildcards do not match a slash.
type FolderPatterns []string

// Check refuses a pattern that is malformed or leads out of the worktree.
func (patterns FolderPatterns) Check() error { return patterns.check("disposable") }

func (patterns FolderPatterns) check(setting string) error {
	for _, pattern := range patterns {
		name := strings.Trim(pattern, "/")
		_, err := path.Match(name, "")
		if err != nil || !fs.ValidPath(name) || name == "." || strings.Contains(name, "**") || strings.HasPrefix(name, "!") {
			return fmt.Errorf(`worktree.%s: %.200q names no folder in a worktree; write a name such as "node_modules", or a path such as "packages/*/dist"`, setting, pattern)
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
