package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// isCache reports whether an ignored file or folder of this name is one that
// its tool makes again. Folders such as build and dist are not: people keep things there.
func isCache(name string) bool {
	switch name {
	case "node_modules", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".vite", ".eslintcache",
		"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".venv",
		".gradle", ".zig-cache", ".dart_tool", ".cache", ".DS_Store":
		return true
	}
	return strings.HasSuffix(name, ".pyc") || strings.HasSuffix(name, ".tsbuildinfo")
}

// taggedCache reports whether a folder declares itself a cache, as Cargo's target does.
func taggedCache(folder string) bool {
	path := filepath.Join(folder, "CACHEDIR.TAG")
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	tag, _ := os.ReadFile(path) // unreadable is untagged
	return strings.HasPrefix(string(tag), "Signature: 8a477f597d28d172789f06886806bc55")
}

// valuables sorts the ignored entries of the worktree at root. It returns those
// that hold anything but caches and unchanged copies, and the repositories among them.
func valuables(root string, ignored []string, own copies) (entries, repositories []string, err error) {
	for _, entry := range ignored {
		if inCache(root, entry) {
			continue
		}
		valuable := false
		err := filepath.WalkDir(filepath.Join(root, entry), func(path string, d fs.DirEntry, err error) error {
			name := strings.TrimPrefix(path, root+"/")
			switch {
			case err != nil:
				return err
			case d.Name() == ".git":
				repositories = append(repositories, "the repository "+filepath.Dir(name)+"/")
				return skip(d)
			case isCache(d.Name()) || d.IsDir() && taggedCache(path):
				return skip(d)
			case !d.IsDir() && !valuable:
				valuable = !own.unchanged(root, name)
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
		if valuable {
			entries = append(entries, entry)
		}
	}
	return entries, repositories, nil
}

func skip(d fs.DirEntry) error {
	if d.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// inCache looks at the folders above an entry too: a cache that ignores its
// own content is listed file by file.
func inCache(root, entry string) bool {
	for at := filepath.Clean(entry); at != "."; at = filepath.Dir(at) {
		if isCache(filepath.Base(at)) || taggedCache(filepath.Join(root, at)) {
			return true
		}
	}
	return false
}
