package workspace

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// disposablePatterns returns the folders that the user and the project give up.
func (r *repository) disposablePatterns(w record) settings.FolderPatterns {
	joined, err := r.worktreeSettings(r.projectFolder(w.source))
	if err != nil {
		r.note = "Nothing was taken as disposable from the " + frame.AsError(err).Message
	}
	return joined.Disposable
}

// disposableFolders returns the folders that a pattern names, and in which git ignores every file.
func disposableFolders(s checkoutStatus, patterns settings.FolderPatterns) (folders []string) {
	if len(patterns) == 0 {
		return nil
	}
	// Status lists a folder that ignores its own content, as a virtual environment does, file by file.
	var candidates []string
	for _, entry := range s.ignored {
		dir, isFolder := strings.CutSuffix(entry, "/")
		if !isFolder {
			dir = path.Dir(entry)
		}
		candidates = append(candidates, slices.DeleteFunc(withParents(dir), func(name string) bool { return !patterns.Match(name) })...)
	}
	// It lists any other ignored folder without what is below it.
	isIgnored := setOf(s.ignored)
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(s.root), strings.Trim(pattern, "/")) // settings have checked the pattern
		for _, name := range matches {
			if slices.ContainsFunc(withParents(path.Dir(name)), func(dir string) bool { return isIgnored[dir+"/"] }) {
				candidates = append(candidates, name)
			}
		}
	}
	notIgnored := parentsOf(slices.Concat(slices.Collect(maps.Keys(s.index.blobs)), s.index.submodules, s.edited, s.untracked))
	for name := range setOf(candidates) {
		inRepository := slices.ContainsFunc(withParents(name), func(dir string) bool { return exists(filepath.Join(s.root, dir, ".git")) })
		if !notIgnored[name] && !inRepository {
			folders = append(folders, name)
		}
	}
	return folders
}

// parentsOf returns the folders above the relative paths.
func parentsOf(names []string) map[string]bool {
	parents := map[string]bool{}
	for _, name := range names {
		for dir := path.Dir(name); dir != "." && !parents[dir]; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	return parents
}

// withParents returns a relative path and the folders above it.
func withParents(name string) (names []string) {
	for ; name != "."; name = path.Dir(name) {
		names = append(names, name)
	}
	return names
}

// dispose empties a disposable folder, but for the repositories in it, and
// names what is left. Without remove it only looks.
func dispose(root, dir string, remove bool) (left []string) {
	folder := filepath.Join(root, dir)
	if remove {
		trash.MakeWritable(folder)
	}
	entries, err := os.ReadDir(folder)
	isRepository := slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return entry.Name() == ".git" || entry.Name() == "HEAD" && trash.IsGitDir(folder)
	})
	if err != nil || isRepository {
		return []string{dir + "/"}
	}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		var rest []string
		if entry.IsDir() {
			rest = dispose(root, name, remove)
		}
		if len(rest) == 0 && remove && os.Remove(filepath.Join(root, name)) != nil {
			rest = []string{trash.DisplayName(dir, entry)}
		}
		left = append(left, rest...)
	}
	return left
}
