package prepare

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// planOthers returns what is copied whatever the lock files say: what hooks,
// filters and tracked links need, ignored files of package managers, and what the settings list.
func (j *job) planOthers() (items []item) {
	if len(j.extras) == 0 {
		return nil
	}
	s := j.extras[0]
	outside, needed := s.outsideGit(), j.config.neededPaths(s.root)
	var names []string
	for _, name := range outside {
		if withinAny(name, needed) {
			names = append(names, name)
		} else if isToolFile(name) && files.Exists(filepath.Join(j.Dir, path.Dir(name))) && !j.Settings.Copy.Excludes(name) {
			names = append(names, name)
		}
	}
	for _, name := range slices.Concat(needed, j.linkedFiles(s.root)) {
		// A program among the dependencies comes with them, or not at all.
		if withinAny(name, outside) && !isDependency(s.root, name) {
			names = append(names, name)
		}
	}
	for _, name := range slices.Concat(names, j.listed(s, outside)) {
		items = append(items, item{source: s.root, name: name})
	}
	return items
}

// linkedFiles returns the regular files of the source to which Dir's tracked links would lead.
func (j *job) linkedFiles(source string) (names []string) {
	for _, link := range j.links {
		target, _ := os.Readlink(filepath.Join(j.Dir, link)) // "" if git has written it as a plain file
		name := path.Join(path.Dir(link), target)
		info, err := os.Lstat(filepath.Join(source, name))
		if err == nil && info.Mode().IsRegular() && !path.IsAbs(target) && filepath.IsLocal(name) && !j.Settings.Copy.Excludes(name) {
			names = append(names, name)
		}
	}
	return names
}

// isToolFile is true for what package managers write beside the code and some projects leave out of git.
func isToolFile(name string) bool {
	base := path.Base(name)
	return matchesAny(base, "go.work", "go.work.sum", "*.egg-info", ".python-version") ||
		slices.ContainsFunc(ecosystems, func(e *ecosystem) bool {
			return slices.ContainsFunc(e.locks, func(lock lockFile) bool { return lock.name == base })
		})
}

// isDependency is true for installed packages and what lies in them.
func isDependency(root, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if slices.ContainsFunc(ecosystems, func(e *ecosystem) bool { return e.isInstalled(root, name) }) {
			return true
		}
	}
	return false
}

// listed returns what the setting copy names among the source's files that are outside git.
func (j *job) listed(s extras, outside []string) (names []string) {
	patterns := j.Settings.Copy.Included()
	for _, name := range outside {
		for at := name; at != "."; at = path.Dir(at) {
			if patterns.Match(at) {
				names = append(names, name)
			}
		}
	}
	// Git names an ignored folder without what is below it.
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(s.root), strings.Trim(pattern, "/")) // settings have checked the pattern
		names = append(names, slices.DeleteFunc(matches, func(name string) bool { return !withinAny(name, outside) })...)
	}
	return slices.DeleteFunc(names, j.Settings.Copy.Excludes)
}
