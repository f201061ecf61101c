package runner

import "path/filepath"

// Worktrees are the top folders of a repository's checkouts, with links resolved. One may lie inside another.
type Worktrees []string

// Holding returns the innermost worktree around path, or "".
func (w Worktrees) Holding(path string) (top string) {
	for _, dir := range w {
		if len(dir) > len(top) && Within(dir, path) {
			top = dir
		}
	}
	return top
}

// below lists the worktrees inside root, as paths from it.
func (w Worktrees) below(root string) []string {
	var paths []string
	for _, dir := range w {
		if dir != root && Within(root, dir) {
			path, _ := filepath.Rel(root, dir) // it is inside
			paths = append(paths, path)
		}
	}
	return paths
}

// counterpart returns what stands in the job's tree for a path of another
// worktree. It gives "" for any other path, or if the job's tree has nothing there.
func (j Job) counterpart(path string) string {
	other := j.Worktrees.Holding(path)
	if other == "" || other == j.Top {
		return ""
	}
	inside, _ := filepath.Rel(other, path) // it is inside
	if !exists(j.Top, inside) {
		return ""
	}
	return filepath.Join(j.Top, inside)
}

// Within reports whether path is dir or lies below it, going by their text.
func Within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// Upwards lists dir and the folders above it, as far as top.
func Upwards(dir, top string) []string {
	dirs := []string{dir}
	for dir != top && Within(top, dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}
