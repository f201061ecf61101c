package runner

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

// checkNodeModules refuses if Node would load a package that this tree uses from
// another worktree: through a link, or from the checkout around a nested worktree.
func (s *session) checkNodeModules() error {
	if !s.mayUse(".js") {
		return nil
	}
	starts := []string{s.dir}
	if s.project.runner.js == nil || len(s.project.inner) == 0 { // then the packages below are its own too
		for _, manifest := range s.jsFiles().find(s.dir, named("package.json")) {
			starts = append(starts, filepath.Join(s.dir, path.Dir(manifest)))
		}
	}
	var foreign []string // the packages that Node would take from another worktree
	folders := map[string]map[string]bool{}
	for _, start := range starts {
		nearer := map[string]bool{}
		for _, dir := range Upwards(start, "/") {
			modules := filepath.Join(dir, "node_modules")
			if folders[modules] == nil {
				folders[modules] = s.installedIn(modules)
			}
			for _, name := range slices.Sorted(maps.Keys(folders[modules])) {
				if folders[modules][name] && !nearer[name] {
					foreign = append(foreign, filepath.Join(modules, name))
				}
				nearer[name] = true
			}
		}
	}
	// The manifests come first, because reading every source file is slow.
	for _, used := range []func() map[string]bool{s.declaredPackages, s.importedPackages} {
		for _, dir := range foreign {
			name := dir[strings.LastIndex(dir, "/node_modules/")+len("/node_modules/"):]
			if used()[name] {
				return wrongTree(dir, dir, "This tree needs a node_modules of its own. "+s.installAdvice())
			}
		}
	}
	return nil
}

// installedIn maps each package of a node_modules to whether it lies in another worktree.
func (s *session) installedIn(modules string) map[string]bool {
	packages := map[string]bool{}
	var add func(scope string)
	add = func(scope string) {
		dir := filepath.Join(modules, scope)
		entries, _ := os.ReadDir(dir) // most folders have none
		isForeign := len(entries) > 0 && s.counterpart(socket.Canonical(dir)) != ""
		for _, entry := range entries {
			name := path.Join(scope, entry.Name())
			switch {
			case entry.Name()[0] == '.':
			case scope == "" && name[0] == '@':
				add(name)
			case entry.Type()&os.ModeSymlink != 0:
				packages[name] = s.counterpart(filepath.Join(modules, name)) != ""
			default:
				packages[name] = isForeign
			}
		}
	}
	add("")
	return packages
}

var importedPackage = lazy.Regexp(`^\s*\(?\s*["']((?:@[\w.-]+/)?\w[\w.-]*)`)

// findDeclaredPackages returns the packages on which a package.json of the tree depends.
func (j *Job) findDeclaredPackages() map[string]bool {
	packages := map[string]bool{}
	for _, file := range j.jsFiles().find(j.Top, named("package.json")) {
		m := readManifest(filepath.Join(j.Top, path.Dir(file)))
		for _, dependencies := range []map[string]string{m.Dependencies, m.DevDependencies} {
			for dependency := range dependencies {
				packages[dependency] = true
			}
		}
	}
	return packages
}

// findImportedPackages returns the packages that a source file of the tree imports.
func (j *Job) findImportedPackages() map[string]bool {
	packages := map[string]bool{}
	isSource := func(file string) bool {
		return slices.Contains(javaScript, path.Ext(file)) || strings.HasSuffix(file, ".vue") || strings.HasSuffix(file, ".svelte")
	}
	for _, file := range j.find(j.Top, isSource) {
		text := textOf(j.Top, file)
		// A search for each word is many times faster than one regular expression for them all.
		for _, word := range []string{"from", "import", "require", "mock"} {
			for _, rest, found := strings.Cut(text, word); found; _, rest, found = strings.Cut(rest, word) {
				match := importedPackage().FindStringSubmatch(rest[:min(len(rest), 300)])
				if match != nil {
					packages[match[1]] = true
				}
			}
		}
	}
	return packages
}
