package runner

import (
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

// Worktrees are the top folders of a repository's checkouts, with links resolved. One may lie inside another.
type Worktrees []string

// Holding returns the innermost worktree around path, or "".
func (w Worktrees) Holding(path string) (top string) {
	for _, dir := range w {
		if len(dir) > len(top) && files.Within(path, dir) {
			top = dir
		}
	}
	return top
}

// below lists the worktrees inside root, as paths from it.
func (w Worktrees) below(root string) []string {
	var paths []string
	for _, dir := range w {
		if dir != root && files.Within(dir, root) {
			paths = append(paths, relative(root, dir))
		}
	}
	return paths
}

// counterpart returns the place in the job's tree of a path that leads into another worktree, or else "".
func (j *Job) counterpart(path string) string {
	if len(j.Worktrees) == 0 || !filepath.IsAbs(path) {
		return ""
	}
	path = socket.Canonical(path)
	other := j.Worktrees.Holding(path)
	if other == "" || other == j.Top {
		return ""
	}
	return filepath.Join(j.Top, relative(other, path))
}

// Upwards lists dir and the folders above it, as far as top.
func Upwards(dir, top string) []string {
	dirs := []string{dir}
	for dir != top && files.Within(dir, top) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}
