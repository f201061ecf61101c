package runner

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// A toolchain is one that has no runner here.
type toolchain struct {
	// manifests are patterns for the files that mark its projects, and extensions those of its tests. Spaces separate them.
	manifests, extensions string
	// hasTests, if set, decides whether a project has tests, in place of the names of its files.
	hasTests func(f folder, manifest string) bool
}

const (
	cExtensions = ".c .cc .cpp .cxx"
	// makeExtensions are those of tests that usually have only a Makefile to run them.
	makeExtensions = cExtensions + " .bats .lua .t"
)

var toolchains = []toolchain{
	{manifests: "pom.xml build.gradle build.gradle.kts build.sbt", extensions: ".java .kt .scala .groovy"},
	{manifests: "*.sln *.slnx *.csproj *.fsproj", extensions: ".cs .fs"},
	{manifests: "CMakeLists.txt meson.build", hasTests: hasCTests},
	{manifests: "deno.json deno.jsonc", hasTests: hasDenoTests},
	{manifests: "MODULE.bazel WORKSPACE WORKSPACE.bazel", hasTests: hasBazelTests},
	{manifests: "Gemfile", extensions: ".rb"},
	{manifests: "mix.exs", extensions: ".exs"},
	{manifests: "rebar.config gleam.toml", extensions: ".erl .gleam"},
	{manifests: "project.clj deps.edn", extensions: ".clj .cljc .cljs"},
	{manifests: "composer.json", extensions: ".php"},
	{manifests: "Package.swift", extensions: ".swift"},
	{manifests: "pubspec.yaml", extensions: ".dart"},
	{manifests: "build.zig", extensions: ".zig"},
	{manifests: "stack.yaml *.cabal", extensions: ".hs"},
	{manifests: "dune-project", extensions: ".ml"},
}

var (
	cTest     = lazy.Regexp(`(?im)^\s*(enable_testing|add_test|test|include\s*\(\s*ctest)\s*[()]`)
	denoTest  = lazy.Regexp(`\bDeno\.test\b|\bstd(@[\d.]+)?/testing\b`)
	bazelTest = lazy.Regexp(`(?m)^\s*(\w+)_test\s*\(`)
)

func hasCTests(f folder, manifest string) bool {
	return cTest().MatchString(textOf(f.dir, manifest)) && f.hasOtherTests(cExtensions)
}

// hasDenoTests reads the tests, because a package for Node may have a deno.json only to be published.
func hasDenoTests(f folder, _ string) bool {
	usesDeno := func(file string) bool { return denoTest().MatchString(textOf(f.dir, file)) }
	return !f.scriptMentions("deno") && slices.ContainsFunc(f.ownJSTests(), usesDeno)
}

// bazelTwins maps the starts of Bazel's test rules to the file with which a known runner takes the same tests.
var bazelTwins = map[string]string{"go": "go.mod", "rust": "Cargo.toml", "js": "package.json", "jest": "package.json", "vitest": "package.json"}

func hasBazelTests(f folder, _ string) bool {
	if f.scriptMentions("bazel") {
		return false
	}
	for _, file := range f.find(f.dir, isBazelBuild) {
		dirs := Upwards(filepath.Join(f.dir, path.Dir(file)), f.dir)
		for _, rule := range bazelTest().FindAllStringSubmatch(textOf(f.dir, file), -1) {
			language, _, _ := strings.Cut(rule[1], "_")
			twin := bazelTwins[language]
			hasTwin := twin != "" && slices.ContainsFunc(dirs, func(dir string) bool { return exists(dir, twin) })
			if !hasTwin && language != "py" { // pytest needs no manifest
				return true
			}
		}
	}
	return false
}

func isBazelBuild(file string) bool {
	return (path.Base(file) == "BUILD" || path.Base(file) == "BUILD.bazel") && !LooksVendored(path.Dir(file))
}

// scriptMentions reports whether the test script of the folder's package, or of one around it, names a program.
func (f folder) scriptMentions(program string) bool {
	return slices.ContainsFunc(Upwards(f.dir, f.Top), func(dir string) bool {
		scripts := readManifest(dir).Scripts
		commands, _ := commandsOf(scripts, "test", nil) // without them, its own text must do
		return strings.Contains(scripts["test"]+strings.Join(commands, " "), program)
	})
}

func (t toolchain) hasTestsIn(f folder, manifest string) bool {
	if t.hasTests != nil {
		return t.hasTests(f, manifest)
	}
	return f.hasOtherTests(t.extensions)
}

// testWord matches "test" or "spec" as a word of a path, and not in "latest" or "inspect".
var testWord = lazy.Regexp(`((^|[^A-Za-z])(test|spec)|Test|Spec)s?([^a-z]|$)`)

func (f folder) hasOtherTests(extensions string) bool {
	list := strings.Fields(extensions)
	return len(f.find(f.dir, func(file string) bool {
		return slices.Contains(list, path.Ext(file)) && testWord().MatchString(file) && !LooksVendored(path.Dir(file))
	})) > 0
}
