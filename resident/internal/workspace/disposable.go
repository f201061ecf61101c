package workspace

import (
	"cmp"
	"io/fs"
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
// The project's file is read in the main checkout, since an agent can edit the
// one in its worktree, and can add further worktrees from there.
func (r *repository) disposablePatterns(w record) (patterns settings.FolderPatterns) {
	files := []string{r.config}
	project := cmp.Or(r.mainCheckout(), w.source)
	if project != "" && !within(project, r.root) {
		files = append(files, filepath.Join(project, settings.ProjectFile))
	}
	for _, file := range files {
		read, err := r.Settings.Read(file)
		if err != nil {
			r.note = "Nothing was taken as disposable from the " + frame.AsError(err).Message
			continue
		}
		patterns = append(patterns, read.Worktree.Disposable...)
	}
	return patterns
}

// disposableFolders returns the folders that a pattern names and that git ignores wholly.
func disposableFolders(root string, ignored []string, patterns settings.FolderPatterns) (folders []string) {
	isIgnored := setOf(ignored)
	for _, pattern := range patterns {
		// Status lists an ignored folder without what is below it.
		below, _ := fs.Glob(os.DirFS(root), strings.Trim(pattern, "/")) // settings have checked the pattern
		for _, name := range below {
			if slices.ContainsFunc(withParents(name), func(dir string) bool { return isIgnored[dir+"/"] }) {
				folders = append(folders, name)
			}
		}
	}
	for _, entry := range ignored {
		name, isFolder := strings.CutSuffix(entry, "/")
		if isFolder && patterns.Match(name) {
			folders = append(folders, name)
		}
	}
	return slices.DeleteFunc(folders, func(name string) bool {
		return slices.ContainsFunc(withParents(name), func(dir string) bool { return exists(filepath.Join(root, dir, ".git")) })
	})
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
