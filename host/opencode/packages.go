package opencode

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// At each start, opencode installs its package for plugin authors into each of its folders, unless the folder
// has a node_modules and a lock file that lists the package. Without plugins it does so in the
// background. With any plugin it waits, and offline that takes over a minute every time.
//
// bedsit's plugins import no package. So where opencode has not installed it yet and nothing else needs
// it, install adds a stand-in: just that lock file and that folder. plugin/packages.js removes the
// lock file when the person adds code of their own.
const (
	standInMark = "bedsit-stand-in"
	standInLock = `{
  "name": "` + standInMark + `",
  "lockfileVersion": 3,
  "packages": { "": { "dependencies": { "@opencode-ai/plugin": "*" } } }
}
`
)

// standIns returns the stand-ins for the folders that opencode reads in every project.
func standIns(env []string) []setup.File {
	getenv := setup.Getenv(env)
	all := standIn(settingsDir(env))
	// opencode's own installer makes the first of these.
	for _, dir := range []string{filepath.Join(getenv("HOME"), ".opencode"), getenv("OPENCODE_CONFIG_DIR")} {
		if files.Exists(dir) && !files.Same(dir, settingsDir(env)) {
			all = append(all, standIn(dir)...)
		}
	}
	return all
}

// lendStandIns puts a stand-in into each .opencode folder of the project for this start, since a new
// worktree never has the package. The plugin removes them as soon as it runs.
func lendStandIns(env []string, dir string) {
	if !files.Exists(filepath.Join(settingsDir(env), serverPath)) {
		return
	}
	for _, folder := range upTo(dir, func(folder string) bool { return files.Exists(filepath.Join(folder, ".git")) }) {
		settings := filepath.Join(folder, ".opencode")
		if !files.Exists(settings) {
			continue
		}
		for _, file := range standIn(settings) {
			change, err := file.Install("")
			if err == nil {
				_ = change.Apply() // without it, opencode only starts more slowly
			}
		}
	}
}

func standIn(dir string) []setup.File {
	lock := filepath.Join(dir, "package-lock.json")
	file := func(path, text string) setup.File {
		f := setup.OwnFile(path, "package stand-in", standInMark, func(string) []byte { return []byte(text) })
		f.Add = func(string) setup.Edit {
			return func(old []byte) ([]byte, error) {
				if old != nil || !wantsStandIn(dir, lock) {
					return old, nil
				}
				return []byte(text), nil
			}
		}
		return f
	}
	return []setup.File{file(filepath.Join(dir, "node_modules", "."+standInMark), standInMark+"\n"), file(lock, standInLock)}
}

// wantsStandIn is true if the package is not installed in dir, and no plugin or tool of the person's is there to import it.
func wantsStandIn(dir, lock string) bool {
	text, err := os.ReadFile(lock)
	if err == nil && !bytes.Contains(text, []byte(standInMark)) {
		return false
	}
	if files.Exists(filepath.Join(dir, "tool")) || files.Exists(filepath.Join(dir, "tools")) {
		return false
	}
	plugins, _ := fs.Glob(os.DirFS(dir), "plugin*/*.[jt]s") // the pattern is valid
	return !slices.ContainsFunc(plugins, func(path string) bool { return path != serverPath })
}
