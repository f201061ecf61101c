package runner

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

// isolate keeps the project away from other worktrees' sources, dependencies and
// build output. What it cannot redirect is an error that names it.
func (s *session) isolate() error {
	if err := os.MkdirAll(s.scratch, 0o700); err != nil {
		return err
	}
	if s.mayUse(".rs") && s.project.runner.only == nil && s.sharesCargoBuild() {
		if err := s.useOwnCargoBuild(); err != nil {
			return err
		}
	}
	if len(s.Worktrees) == 0 {
		return nil
	}
	s.redirectSearchPaths()
	// Above a nested worktree lies the main checkout, whose go.work is not for this tree.
	dirs := Upwards(s.dir, "/")
	work := slices.IndexFunc(dirs, func(dir string) bool { return exists(dir, "go.work") })
	if s.env.Get("GOWORK") == "" && work >= 0 && s.counterpart(dirs[work]) != "" {
		s.env = s.env.With("GOWORK=off")
	}
	return cmp.Or(s.checkCommand(), s.checkLinks(), s.checkLocalDependencies(), s.checkNodeModules(), s.isolatePython())
}

// mayUse reports whether the project's runner can load files with this extension. A command or a script can load any.
func (s *session) mayUse(extension string) bool {
	return s.project.runner.only == nil || s.project.runner.owns(extension)
}

func wrongTree(what, target, advice string) error {
	return fmt.Errorf("%s leads to %s in another worktree, so the result would be of the wrong tree. %s", what, socket.Canonical(target), advice)
}

// redirectSearchPaths points the variables by which toolchains find code at this tree.
func (s *session) redirectSearchPaths() {
	for _, pair := range slices.Clone(s.env) {
		name, _, _ := strings.Cut(pair, "=")
		isSearchPath := strings.HasSuffix(name, "PATH") && name != "GOPATH" ||
			slices.Contains([]string{"GOWORK", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "RUBYLIB", "PERL5LIB", "BUNDLE_GEMFILE"}, name)
		if !isSearchPath {
			continue
		}
		entries := filepath.SplitList(s.env.Get(name))
		for i, entry := range entries {
			own := s.counterpart(entry)
			isVenv := exists(entry, "pyvenv.cfg") || exists(entry, "../pyvenv.cfg")
			switch {
			case own == "" || isVenv && !exists(own, "."): // isolatePython checks an environment that this tree lacks
			case name == "GOWORK" && !exists(own, "."):
				entries[i] = "off"
			default:
				entries[i] = own
				s.report.Note(fmt.Sprintf("%s held %s of another worktree, so the run had %s instead.", name, entry, own))
			}
		}
		value := strings.Join(entries, ":")
		if value != s.env.Get(name) {
			s.env = s.env.With(name + "=" + value)
		}
	}
}

// checkCommand looks for paths into another worktree in a configured command.
func (s *session) checkCommand() error {
	words := strings.FieldsFunc(strings.Join(s.project.settings.Command, " "), func(r rune) bool { return strings.ContainsRune(" =:;&|'\"", r) })
	for _, word := range words {
		file := absolute(s.dir, word)
		if strings.Contains(word, "/") && s.counterpart(file) != "" && exists(file, ".") {
			return wrongTree(word+" in test.command", file, "Give a path inside this tree.")
		}
	}
	return nil
}

// checkLinks looks at the committed links, and at the folders in which builds and dependencies usually lie.
func (s *session) checkLinks() error {
	var links []string
	for _, link := range s.Links {
		link = filepath.Join(s.Top, link)
		if files.Within(link, s.dir) {
			links = append(links, link)
		}
	}
	for _, dir := range Upwards(s.dir, s.Top) {
		for _, name := range []string{"src", "lib", "build", "_build", "dist", "out", "vendor", "deps"} {
			links = append(links, filepath.Join(dir, name))
		}
	}
	for _, link := range links {
		if _, err := os.Readlink(link); err == nil && s.counterpart(link) != "" {
			return wrongTree(link, link, "Replace the link with a copy, or with a link inside this tree.")
		}
	}
	return nil
}

// localPath matches the paths in replace and use lines of Go, and in Cargo's path dependencies.
var localPath = lazy.Regexp(`(?m)(?:=>\s*|^\s*(?:use\s+)?|\bpath\s*=\s*)["']?((?:\.\.)?/[^\s"']+)`)

// checkLocalDependencies looks for dependencies by path that lead into another worktree.
func (s *session) checkLocalDependencies() error {
	isManifest := func(file string) bool {
		name := path.Base(file)
		return (name == "go.mod" || name == "go.work") && s.mayUse(".go") || name == "Cargo.toml" && s.mayUse(".rs")
	}
	manifests := s.find(s.dir, isManifest)
	for _, dir := range Upwards(s.dir, s.Top) {
		if isManifest("go.work") { // git often ignores it
			manifests = append(manifests, relative(s.dir, filepath.Join(dir, "go.work")))
		}
	}
	for _, manifest := range manifests {
		if hasFolder(manifest, holdsSamples) {
			continue
		}
		file := filepath.Join(s.dir, manifest)
		for _, match := range localPath().FindAllStringSubmatch(textOf(s.dir, manifest), -1) {
			target := absolute(filepath.Dir(file), match[1])
			if s.counterpart(target) != "" && exists(target, ".") {
				return wrongTree(match[1]+" in "+file, target, "Give a path inside this tree.")
			}
		}
	}
	return nil
}
