package workspace

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// Git keeps the repositories of a worktree's submodules in its entry for that
// worktree, so they would be deleted with it.

// spareModules is the folder, among a worktree's files in the trash, for the
// repositories of submodules that were not checked out.
const spareModules = ".git-modules"

func modulesFolder(gitDir string) string { return filepath.Join(gitDir, "modules") }

// submoduleRepositories lists those in a git directory, each before its own submodules'.
func submoduleRepositories(gitDir string) (found []string) {
	_ = filepath.WalkDir(modulesFolder(gitDir), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && trash.IsGitDir(path) { // what cannot be read goes to the trash as it is
			found = append(append(found, path), submoduleRepositories(path)...)
			return fs.SkipDir
		}
		return nil
	})
	return found
}

// unpushedSubmodules describes the submodules, checked out or not, that have commits or stashes of their own.
func (r *repository) unpushedSubmodules(ctx context.Context, gitDir string) (found []string) {
	for _, module := range submoduleRepositories(gitDir) {
		name := strings.TrimPrefix(module, modulesFolder(gitDir)+"/")
		own, err := store(r.git, module).Run(ctx, "rev-list", "--max-count=1", "--all", "--not", "--remotes", "--tags", "--")
		if err != nil {
			found = append(found, unreadableSubmodule(name, err))
		} else if own != "" {
			found = append(found, "unpushed commits in the submodule "+name)
		}
	}
	return found
}

func unreadableSubmodule(name string, err error) string {
	return fmt.Sprintf("the submodule %s, which git cannot read (%v)", name, err)
}

// rescueSubmodules moves each submodule's repository into its checkout, which
// has been moved aside, so that git works there in the trash and after a
// restore. It can be repeated.
func (r *repository) rescueSubmodules(ctx context.Context, w record) error {
	for _, module := range slices.Backward(submoduleRepositories(w.gitDir)) {
		g, config := r.git.In("/"), filepath.Join(module, "config")
		checkout, err := g.Run(ctx, "config", "--file", config, "core.worktree")
		if err == nil {
			_, err = g.Run(ctx, "config", "--file", config, "--unset-all", "core.worktree")
		}
		if err != nil { // it is not checked out, or is damaged, and goes among the spare ones
			continue
		}
		if !filepath.IsAbs(checkout) {
			checkout = filepath.Join(module, checkout)
		}
		name, inside := strings.CutPrefix(checkout, w.path+"/")
		link := filepath.Join(w.aside(), name, ".git")
		if !inside || !isPlainFile(link) {
			continue
		}
		if err := os.Remove(link); err != nil {
			return err
		}
		if err := trash.Move(module, link); err != nil {
			return err
		}
	}
	if !exists(modulesFolder(w.gitDir)) || !holdsFiles(modulesFolder(w.gitDir)) {
		return nil
	}
	to := filepath.Join(w.aside(), spareModules)
	if exists(to) {
		to += "-" + rand.Text()
	}
	if err := os.MkdirAll(w.aside(), 0o700); err != nil {
		return err
	}
	return trash.Move(modulesFolder(w.gitDir), to)
}

// isPlainFile is true for a regular file with no symbolic link in its path.
func isPlainFile(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path) // "" if it fails
	info, err := os.Lstat(path)
	return err == nil && resolved == path && info.Mode().IsRegular()
}
