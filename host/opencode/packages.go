package opencode

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// At each start, opencode installs its package for plugin authors into its folder, unless the folder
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

func standIn(dir string) []setup.File {
	lock := filepath.Join(dir, "package-lock.json")
	file := func(path, text string) setup.File {
		f := setup.OwnFile(path, "stand-in for opencode's plugin package", standInMark, func(string) []byte { return []byte(text) })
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
	return !slices.ContainsFunc([]string{"plugin", "plugins", "tool", "tools"}, func(folder string) bool {
		entries, _ := os.ReadDir(filepath.Join(dir, folder)) // it need not exist
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			return entry.Name() != filepath.Base(serverPath) && slices.Contains([]string{".js", ".ts"}, filepath.Ext(entry.Name()))
		})
	})
}
