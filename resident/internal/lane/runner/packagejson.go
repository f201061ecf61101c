package runner

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/lazy"
)

var javaScript = []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"}

// jsMarks say how a JavaScript runner shows in a project.
type jsMarks struct {
	// argsAt returns where the runner's own arguments start in a command that runs it, or else 0.
	argsAt func(words []string) int
	// config is a pattern for its configuration file, and dependency its npm package. Either may be empty.
	config, dependency string
	// sharedConfig is a pattern for another tool's file, which configures it if it has a section "test".
	sharedConfig string
	// lockFile is a pattern for a file that points to it if nothing else does.
	lockFile string
	// module is what its test files import.
	module string
}

// manifest is what matters here of a package.json.
type manifest struct {
	Name            string            `json:"name"`
	Scripts         map[string]string `json:"scripts"`
	Dependencies    map[string]string `json:"dependencies"`
	DevDependencies map[string]string `json:"devDependencies"`
	Jest            json.RawMessage   `json:"jest"`

	broken bool
}

func readManifest(dir string) manifest {
	var m manifest
	text := textOf(dir, "package.json")
	if text != "" {
		_ = json.Unmarshal([]byte(text), &m) // a field of another type is passed over, as npm does
		m.broken = !json.Valid([]byte(text))
	}
	return m
}

func (m manifest) needs(name string) bool { return m.Dependencies[name]+m.DevDependencies[name] != "" }

// findJS goes by the test script first, then by a configuration, and last by dependencies and imports.
func (marks *jsMarks) findJS(f folder) (projects []Project) {
	m := readManifest(f.dir)
	script := readScript(m)
	for _, c := range script.calls {
		if c.marks == marks {
			projects = append(projects, Project{call: c})
		}
	}
	switch {
	case len(script.calls) > 0:
		return projects
	case marks.isConfigured(f.dir) && (script.delegates || !strings.Contains(script.text, marks.dependency)):
		return []Project{{}}
	case script.runsWhole() || marks != guessJS(f, m):
		return nil
	}
	return []Project{{guessed: m.Jest == nil}}
}

func (marks *jsMarks) isConfigured(dir string) bool {
	return marks.config != "" && matches(dir, marks.config) ||
		marks.sharedConfig != "" && slices.ContainsFunc(glob(dir, marks.sharedConfig), func(file string) bool { return testSection().MatchString(textOf(dir, file)) })
}

var testSection = lazy.Regexp(`\btest["']?\s*:\s*\{`)

// guessJS picks one runner for a package that has no test script and no configuration file.
func guessJS(f folder, m manifest) *jsMarks {
	isNeeded := func(r *runner) bool { return r.js != nil && m.needs(r.js.dependency) }
	hasTests := len(f.jsFiles().find(f.dir, isJSTest)) > 0
	if !hasTests && m.Jest == nil && !slices.ContainsFunc(runners, isNeeded) {
		return nil
	}
	var installed, imported, locked *jsMarks
	for _, r := range runners {
		switch {
		case r.js == nil:
		case r.js.isConfigured(f.dir):
			return nil
		case r.js.dependency == "jest" && m.Jest != nil:
			return r.js
		case isNeeded(r):
			installed = r.js
		case r.js.dependency == "" && (f.dir == f.Root || exists(f.dir, "package.json")) && f.testsImport(r.js.module):
			imported = r.js
		case r.js.lockFile != "" && hasTests && matches(f.dir, r.js.lockFile):
			locked = r.js
		}
	}
	return cmp.Or(installed, imported, locked)
}

// jsFiles returns the index of only the tests and the package.json files. Each package searches it several times.
func (j *Job) jsFiles() Index {
	if j.jsIndex == nil {
		isManifest := named("package.json")
		j.jsIndex = &Index{Top: j.Top, Files: j.find(j.Top, func(file string) bool { return isJSTest(file) || isManifest(file) })}
	}
	return *j.jsIndex
}

// ownJSTests lists the folder's test files that lie in no package below it.
func (f folder) ownJSTests() []string {
	inner := f.jsFiles().find(f.dir, named("package.json"))
	for i, file := range inner {
		inner[i] = path.Dir(file)
	}
	inner = slices.DeleteFunc(inner, func(dir string) bool { return dir == "." })
	return f.jsFiles().find(f.dir, func(file string) bool {
		return isJSTest(file) && !hasFolder(file, holdsSamples) && !withinAny(inner, file)
	})
}

// testsImport reports whether one of the package's first test files imports the module.
func (f folder) testsImport(module string) bool {
	const enough = 20
	files := f.ownJSTests()
	return slices.ContainsFunc(files[:min(len(files), enough)], func(file string) bool {
		text := textOf(f.dir, file)
		return strings.Contains(text, `"`+module+`"`) || strings.Contains(text, `'`+module+`'`)
	})
}

var jsTestName = lazy.Regexp(`[._-](test|spec)\.[^./]+$|(^|/)(test|__tests__)/|(^|/)test(-[^/]*)?\.[^./]+$`)

// isJSTest is true for a file that some runner takes for a test by default.
func isJSTest(file string) bool {
	return (strings.Contains(file, "test") || strings.Contains(file, "spec")) && slices.Contains(javaScript, path.Ext(file)) && jsTestName().MatchString(file)
}

// isNamedAsJSTest is true for a file that is surely a test, and no helper in a folder of tests.
func isNamedAsJSTest(file string) bool {
	return isJSTest(file) && (strings.Contains(file, ".test.") || strings.Contains(file, ".spec."))
}

// hasSubProjects reports whether a Vitest or Jest configuration lists projects of its own.
func (p *Project) hasSubProjects() bool {
	return matches(p.dir, "vitest.workspace.*") || p.configMatches(listsProjects())
}

// findsTestsByDefault is true if a JavaScript runner has nothing but the usual names to find its tests by, and its script does no more.
func (p *Project) findsTestsByDefault() bool {
	hasSteps := len(p.call.before)+len(p.call.after) > 0
	hasPaths := slices.ContainsFunc(p.call.args, func(word string) bool {
		return strings.Contains(word, "=") || !isFlag(word) && word != "run"
	})
	return p.runner.js != nil && !hasSteps && !hasPaths && !p.runner.js.isConfigured(p.dir) && readManifest(p.dir).Jest == nil
}

// needsTests is true if the project's own script would fail because Vitest or Jest finds none of its test files.
func (s *session) needsTests() bool {
	p := s.project
	return p.call.marks != nil && p.call.marks.dependency != "" && !allowsNoTests().MatchString(p.call.text) && !p.configMatches(allowsNoTests()) &&
		len(s.ownFiles(p, isJSTest)) > 0
}

var (
	allowsNoTests = lazy.Regexp(`passWithNoTests|pass-with-no-tests`)
	listsProjects = lazy.Regexp(`\b(projects|workspace)["']?\s*:`)
	// pathsPlugin matches the options of vite-tsconfig-paths, which has "projects" too.
	pathsPlugin = lazy.Regexp(`(?i)paths\(\s*\{[^}]*`)
)

// configMatches searches the files that may configure the project's runner.
func (p *Project) configMatches(pattern *regexp.Regexp) bool {
	if p.runner.js == nil || p.runner.js.config == "" {
		return false
	}
	files := slices.Concat(glob(p.dir, p.runner.js.config), glob(p.dir, p.runner.js.sharedConfig), p.call.args)
	return pattern.Match(readManifest(p.dir).Jest) || slices.ContainsFunc(files, func(file string) bool {
		return pattern.MatchString(pathsPlugin().ReplaceAllString(textOf(p.dir, strings.TrimPrefix(file, "--config=")), ""))
	})
}

func (s *session) installAdvice() string {
	return "Install the dependencies of " + s.dir + " (npm install, or your package manager's command), then run again."
}

// binFolders stop at the top of the tree. Above a nested worktree lies the main
// checkout, whose node_modules links to that checkout's own packages.
func (s *session) binFolders() (dirs []string) {
	for _, dir := range Upwards(s.dir, s.Top) {
		dirs = append(dirs, filepath.Join(dir, "node_modules", ".bin"))
	}
	return dirs
}

// onlyJS selects tests by their files and the last part of their names, since runners differ in how they join suites.
func onlyJS(failures []Failure) Filter {
	names := distinct(failures, func(f Failure) string {
		return regexp.QuoteMeta(f.Name[strings.LastIndex(" > "+f.Name, " > "):])
	})
	filter := Filter{Files: suitesOf(failures), Name: names[0] + "$"}
	if len(names) > 1 || strings.HasPrefix(filter.Name, "-") {
		filter.Name = "(" + strings.Join(names, "|") + ")$"
	}
	return filter
}

func suitesOf(failures []Failure) []string {
	return distinct(failures, func(f Failure) string { return f.Suite })
}
