package runner

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// A goBatch is one go test command: its packages, and the flags that select tests in them.
type goBatch struct {
	packages, flags  []string
	outsideWorkspace bool
}

// goBatches turns a folder into the packages in and below it, and a file into
// the tests that it declares. go test cannot select by file, and its name
// patterns apply to all its packages, so those files get a command of their own.
func goBatches(s *session) ([]goBatch, error) {
	targets, err := s.targets()
	if err != nil {
		return nil, err
	}
	var whole goBatch
	if s.filter.Name != "" {
		whole.flags = []string{"-run=" + s.filter.Name}
	}
	if len(targets) == 0 {
		whole.packages = goPackagesBelow(s.dir, ".")
		return []goBatch{whole}, nil
	}
	chosen := map[string][]string{} // tests by package
	for _, target := range targets {
		path := PathOf(target)
		tests, pkg := goTestsIn(s.dir, path), "./"+filepath.Dir(path)
		_, id, hasID := strings.Cut(target, "::")
		switch {
		case hasID && !slices.Contains(tests, id):
			s.report.Note(path + " declares no test " + id + ".")
			return nil, errNoMatch
		case hasID:
			chosen[pkg] = append(chosen[pkg], id)
		case len(tests) > 0:
			chosen[pkg] = append(chosen[pkg], tests...)
		case filepath.Ext(path) == ".go":
			s.report.Note(path + " declares no tests, so its whole package ran.")
			whole.packages = append(whole.packages, pkg)
		default:
			whole.packages = append(whole.packages, goPackagesBelow(s.dir, path)...)
		}
	}
	return []goBatch{whole, narrowBatch(s, whole, chosen)}, nil
}

// narrowBatch runs the chosen tests of the packages that whole does not run.
func narrowBatch(s *session, whole goBatch, chosen map[string][]string) (narrow goBatch) {
	var tests []string
	for pkg, names := range chosen {
		if !whole.covers(pkg) {
			narrow.packages, tests = append(narrow.packages, pkg), append(tests, names...)
		}
	}
	slices.Sort(narrow.packages)
	if s.filter.Name == "" {
		narrow.flags = []string{"-run=" + anyOf(tests)}
		return narrow
	}
	var others []string // two patterns cannot be joined with "and", so the rest is skipped
	for _, pkg := range narrow.packages {
		for _, file := range glob(filepath.Join(s.dir, pkg), "*_test.go") {
			others = append(others, goTestsIn(s.dir, filepath.Join(pkg, file))...)
		}
	}
	others = slices.DeleteFunc(others, func(name string) bool { return slices.Contains(tests, name) })
	narrow.flags = append([]string{"-skip=" + anyOf(others)}, whole.flags...)
	return narrow
}

// noteUnbuiltFiles names the chosen files that go test passed over without a word.
func noteUnbuiltFiles(s *session) {
	if s.filter.Name != "" || len(s.filter.Files) == 0 || s.hasErrors() {
		return
	}
	seen := map[string]bool{}
	for _, c := range slices.Concat(s.report.Cases, s.report.Skips) {
		seen[c.Name] = true
	}
	for _, file := range s.filter.Files {
		tests := goTestsIn(s.dir, PathOf(file))
		if len(tests) > 0 && !slices.ContainsFunc(tests, func(name string) bool { return seen[name] }) {
			s.report.Note("No test of " + file + " ran. If it has a build constraint, give its tags.")
		}
	}
}

func (b goBatch) covers(pkg string) bool {
	return slices.ContainsFunc(b.packages, func(pattern string) bool {
		return pattern == pkg || strings.HasSuffix(pattern, "...") && selects(PathOf(pattern), pkg)
	})
}

func anyOf(names []string) string { return "^(" + strings.Join(names, "|") + ")$" }

var goTestFunc = lazy.Regexp(`(?m)^func\s+((?:Test|Fuzz|Example)[\pL\pN_]*)\s*\(`)

func goTestsIn(root, file string) (names []string) {
	if !strings.HasSuffix(file, "_test.go") {
		return nil
	}
	for _, match := range goTestFunc().FindAllStringSubmatch(textOf(root, file), -1) {
		if match[1] != "TestMain" {
			names = append(names, match[1])
		}
	}
	return names
}

// goModules names each module of a workspace, because ./... stops at a module's edge.
func goModules(dir string) (patterns []string) {
	for _, module := range workspaceModules(dir) {
		if files.Within(module, dir) {
			patterns = append(patterns, "./"+filepath.Join(relative(dir, module), "..."))
		}
	}
	return patterns
}

// goPackagesBelow returns the patterns for a folder, which in a workspace may hold several modules and be in none.
func goPackagesBelow(dir, folder string) []string {
	patterns := slices.DeleteFunc(goModules(dir), func(module string) bool { return !selects(folder, PathOf(module)) })
	inModule := slices.ContainsFunc(Upwards(filepath.Join(dir, folder), dir), func(above string) bool { return exists(above, "go.mod") })
	own := "./" + filepath.Join(folder, "...")
	if inModule && !slices.Contains(patterns, own) || len(patterns) == 0 {
		patterns = append(patterns, own)
	}
	return patterns
}
