package runner

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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
		for _, manifest := range s.find(s.dir, named("package.json")) {
			starts = append(starts, filepath.Join(s.dir, path.Dir(manifest)))
		}
	}
	folders := map[string]map[string]bool{}
	for _, start := range starts {
		nearer := map[string]bool{}
		for _, dir := range Upwards(start, "/") {
			modules := filepath.Join(dir, "node_modules")
			if folders[modules] == nil {
				folders[modules] = s.installedIn(modules)
			}
			for _, name := range slices.Sorted(maps.Keys(folders[modules])) {
				if folders[modules][name] && !nearer[name] && s.usesPackage(name) {
					link := filepath.Join(modules, name)
					return wrongTree(link, link, "This tree needs a node_modules of its own. "+s.installAdvice())
				}
				nearer[name] = true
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

var importedPackage = lazyRegexp(`\b(?:from|import|require|mock)\s*\(?\s*["']((?:@[\w.-]+/)?\w[\w.-]*)`)

// usesPackage reports whether a package.json of the tree depends on the package, or a file imports it.
func (s *shared) usesPackage(name string) bool {
	if s.packages != nil {
		return s.packages[name]
	}
	s.packages = map[string]bool{}
	for _, file := range s.find(s.Top, named("package.json")) {
		m := readManifest(filepath.Join(s.Top, path.Dir(file)))
		for _, dependencies := range []map[string]string{m.Dependencies, m.DevDependencies} {
			for dependency := range dependencies {
				s.packages[dependency] = true
			}
		}
	}
	isSource := func(file string) bool {
		return slices.Contains(javaScript, path.Ext(file)) || strings.HasSuffix(file, ".vue") || strings.HasSuffix(file, ".svelte")
	}
	for _, file := range s.find(s.Top, isSource) {
		for _, match := range importedPackage().FindAllStringSubmatch(textOf(s.Top, file), -1) {
			s.packages[match[1]] = true
		}
	}
	return s.packages[name]
}
