package lane

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// ownerFile, in a build folder, holds the path of its project.
const ownerFile = "bedsit-project"

// buildFolders gives each project of each worktree a folder for build output, outside every tree.
type buildFolders struct {
	dir string
	// mu is held while a folder is handed out or taken away.
	mu       sync.Mutex
	cleaning sync.WaitGroup
}

func (b *buildFolders) folderFor(project string) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sum := sha256.Sum256([]byte(project))
	dir := filepath.Join(b.dir, fmt.Sprintf("%x", sum[:8]))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, ownerFile), []byte(project), 0o600)
}

// removeUnused removes, in the background, the folders of projects that are gone.
func (b *buildFolders) removeUnused() {
	b.cleaning.Go(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		entries, _ := os.ReadDir(b.dir) // there is none before the first build
		for _, entry := range entries {
			dir := filepath.Join(b.dir, entry.Name())
			project, _ := os.ReadFile(filepath.Join(dir, ownerFile)) // without it, an earlier removal was cut short
			if _, err := os.Stat(string(project)); errors.Is(err, fs.ErrNotExist) {
				_ = os.RemoveAll(dir) // the next run tries again
			}
		}
	})
}
