package resident

import (
	"path/filepath"

	"github.com/bedsit-dev/bedsit/resident/internal/project"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// SetupCommand returns what the project of a folder runs in each new worktree, or "".
func SetupCommand(dir string) string {
	dir, _ = filepath.Abs(dir) // "" is in no project
	var cache settings.Cache
	file, _ := cache.Read(filepath.Join(project.Of(dir), settings.ProjectFile)) // adding the worktree reports a bad file
	return file.Worktree.Setup
}
