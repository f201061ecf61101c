package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// comb walks a checkout for what git's status does not tell. It returns the
// ignored entries that hold anything but caches and unchanged copies, and
// describes the repositories and unreadable folders that it meets.
func comb(s survey, copies digests) (valuable, foreign []string) {
	ignored, own := setOf(s.ignored), map[string]bool{s.root: true}
	for _, sub := range s.submodules {
		own[sub.root] = true
	}
	entry, disposable := "", map[string]bool{} // the latest ignored entry, and the verdict on each so far
	_ = filepath.WalkDir(s.root, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, s.root+"/")
		if err != nil {
			foreign = append(foreign, "the unreadable folder "+name+"/")
			return fs.SkipDir
		}
		if d.IsDir() {
			name += "/"
		}
		if ignored[name] {
			if entry, disposable[name] = name, true; inCache(s.root, name) {
				return skip(d)
			}
		}
		switch {
		case d.Name() == ".git":
			if d.IsDir() || !own[filepath.Dir(path)] { // and so not a mere link to the checkout's history
				foreign = append(foreign, "the repository "+filepath.Dir(filepath.Clean(name))+"/")
			}
			return skip(d)
		case entry == "" || !within(name, filepath.Clean(entry)):
		case isCache(d.Name()) || d.IsDir() && taggedCache(path):
			return skip(d)
		case !d.IsDir() && disposable[entry]:
			disposable[entry] = copies.unchanged(s.root, name)
		}
		return nil
	})
	return slices.DeleteFunc(slices.Clone(s.ignored), func(entry string) bool { return disposable[entry] }), foreign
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
