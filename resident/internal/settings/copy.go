package settings

import (
	"slices"
	"strings"
)

// CopyPatterns change what a new worktree is given. A pattern, as in [FolderPatterns], adds
// ignored files or folders, and one that begins with "!" leaves them out. An empty list leaves out all.
type CopyPatterns []string

// Check refuses a pattern that is malformed or leads out of the worktree.
func (patterns CopyPatterns) Check() error {
	return slices.Concat(patterns.Included(), patterns.excluded()).check("copy")
}

// Included returns the patterns that add something.
func (patterns CopyPatterns) Included() FolderPatterns {
	return slices.DeleteFunc(FolderPatterns(slices.Clone(patterns)), func(pattern string) bool { return strings.HasPrefix(pattern, "!") })
}

// Excludes is true if the file or folder, which is given from the top of the worktree, is to be left out.
func (patterns CopyPatterns) Excludes(name string) bool {
	return patterns != nil && len(patterns) == 0 || patterns.excluded().Match(name)
}

func (patterns CopyPatterns) excluded() (excluded FolderPatterns) {
	for _, pattern := range patterns {
		name, ok := strings.CutPrefix(pattern, "!")
		if ok {
			excluded = append(excluded, name)
		}
	}
	return excluded
}
