package runner

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// A toolchain is one that has no runner here.
type toolchain struct {
	// manifests are patterns for the files that mark its projects, and extensions those of its tests. Spaces separate them.
	manifests, extensions string
	// declares, if set, matches a manifest that has tests.
	declares func() *regexp.Regexp
}

const cExtensions = ".c .cc .cpp .cxx"

var toolchains = []toolchain{
	{manifests: "pom.xml build.gradle build.gradle.kts build.sbt", extensions: ".java .kt .scala .groovy"},
	{manifests: "*.sln *.csproj *.fsproj", extensions: ".cs .fs"},
	{manifests: "CMakeLists.txt meson.build", extensions: cExtensions, declares: lazy.Regexp(`(?im)^\s*(enable_testing|add_test|test|include\s*\(\s*ctest)\s*[()]`)},
	{manifests: "Gemfile", extensions: ".rb"},
	{manifests: "mix.exs", extensions: ".exs"},
	{manifests: "composer.json", extensions: ".php"},
	{manifests: "Package.swift", extensions: ".swift"},
	{manifests: "pubspec.yaml", extensions: ".dart"},
	{manifests: "build.zig", extensions: ".zig"},
	{manifests: "stack.yaml", extensions: ".hs"},
	{manifests: "dune-project", extensions: ".ml"},
}

// This runner stands for a project whose tests the lane cannot run, so that the others cannot pass for the whole tree.
var _ = register(&runner{name: "unknown", markers: otherManifests(), find: findUnknown, run: runUnknown})

func otherManifests() (patterns []string) {
	for _, t := range toolchains {
		patterns = append(patterns, strings.Fields(t.manifests)...)
	}
	return patterns
}

func findUnknown(f folder) []Project {
	if slices.ContainsFunc(f.outer, func(p *Project) bool { return len(p.runner.language) == 0 && !p.delegates }) {
		return nil // a Makefile or a build of the same kind above it may run them
	}
	manifest, targets := f.otherManifest(), findMake(f)
	switch {
	case len(targets) > 0 && (manifest != "" || !targets[0].delegates && f.hasOtherTests(cExtensions+" .bats .lua .t")):
		return []Project{{label: makeLabel}} // beside any other runner of the folder
	case manifest != "":
		return []Project{{label: manifest}}
	case f.hasOrphanJSTests():
		return []Project{{label: "package.json"}}
	}
	return nil
}

// otherManifest returns the file that makes the folder a project of another toolchain with tests, or "".
func (f folder) otherManifest() string {
	if f.Root != "" && LooksVendored(relative(f.Root, f.dir)) {
		return ""
	}
	names := glob(f.dir, "*")
	for _, t := range toolchains {
		for pattern := range strings.FieldsSeq(t.manifests) {
			i := slices.IndexFunc(names, func(name string) bool { return name == pattern || "*"+path.Ext(name) == pattern })
			if i >= 0 && (t.declares == nil || t.declares().MatchString(textOf(f.dir, names[i]))) && f.hasOtherTests(t.extensions) {
				return names[i]
			}
		}
	}
	return ""
}

// testWord matches "test" or "spec" as a word of a path, and not in "latest" or "inspect".
var testWord = lazy.Regexp(`((^|[^A-Za-z])(test|spec)|Test|Spec)s?([^a-z]|$)`)

func (f folder) hasOtherTests(extensions string) bool {
	list := strings.Fields(extensions)
	return len(f.find(f.dir, func(file string) bool {
		return slices.Contains(list, path.Ext(file)) && testWord().MatchString(file) && !LooksVendored(path.Dir(file))
	})) > 0
}

// hasOrphanJSTests reports whether the folder is a package with test files and nothing to run them.
func (f folder) hasOrphanJSTests() bool {
	runsJS := func(r *runner) bool { return r.owns(".js") && len(r.find(f)) > 0 }
	m := readManifest(f.dir)
	needsBrowser := m.needs("@playwright/test") || m.needs("cypress") // and a server, so they are no part of a plain test run
	return exists(f.dir, "package.json") && !needsBrowser && slices.ContainsFunc(f.ownJSTests(), isNamedAsJSTest) &&
		!slices.ContainsFunc(f.outer, func(p *Project) bool { return p.runner.owns(".js") && !p.delegates }) &&
		!slices.ContainsFunc(runners, runsJS) && len(findMake(f)) == 0
}

func runUnknown(s *session) (int, error) {
	if s.project.label == makeLabel {
		return runMake(s)
	}
	return 0, s.missing("This project ("+s.project.label+") has tests, and no known runner, test script or Makefile target.",
		"Name its command in a "+settings.ProjectFile+` in `+s.dir+`: under [test], command = ["./run-tests.sh"]. It replaces the runners in and below that folder, so it must run their tests too.`)
}
