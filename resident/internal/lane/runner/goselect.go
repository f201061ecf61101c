package runner

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"
)

// A goBatch is one go test command: its packages, and the flags that select tests in them.
type goBatch struct{ packages, flags []string }

// goBatches turns a folder into the packages in and below it, and a file into
// the tests that it declares. go test cannot select by file, and its name
// patterns apply to all its packages, so those files get a command of their own.
func goBatches(s *session) ([]goBatch, error) {
	targets, err := s.targets()
	if err != nil {
		return nil, err
	}
	var whole goBatch
	if s.Filter.Name != "" {
		whole.flags = []string{"-run=" + s.Filter.Name}
	}
	if len(targets) == 0 {
		whole.packages, err = goModules(s)
		return []goBatch{whole}, err
	}
	chosen := map[string][]string{} // tests by package
	for _, target := range targets {
		path := PathOf(target)
		tests, pkg := goTestsIn(s.Root, path), "./"+filepath.Dir(path)
		switch _, id, hasID := strings.Cut(target, "::"); {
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
			whole.packages = append(whole.packages, "./"+filepath.Join(path, "..."))
		}
	}
	batches := []goBatch{whole, narrowBatch(s, whole, chosen)}
	return slices.DeleteFunc(batches, func(b goBatch) bool { return len(b.packages) == 0 }), nil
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
	if s.Filter.Name == "" {
		narrow.flags = []string{"-run=" + anyOf(tests)}
		return narrow
	}
	var others []string // two patterns cannot be joined with "and", so the rest is skipped
	for _, pkg := range narrow.packages {
		for _, file := range glob(filepath.Join(s.Root, pkg), "*_test.go") {
			others = append(others, goTestsIn(s.Root, filepath.Join(pkg, file))...)
		}
	}
	others = slices.DeleteFunc(others, func(name string) bool { return slices.Contains(tests, name) })
	narrow.flags = append([]string{"-skip=" + anyOf(others)}, whole.flags...)
	return narrow
}

// noteUnbuiltFiles names the chosen files that go test passed over without a word.
func noteUnbuiltFiles(s *session) {
	if s.Filter.Name != "" || len(s.Filter.Files) == 0 || s.report.ErrorCount > 0 {
		return
	}
	seen := map[string]bool{}
	for _, c := range slices.Concat(s.report.Cases, s.report.Skips) {
		seen[c.Name] = true
	}
	for _, file := range s.Filter.Files {
		if tests := goTestsIn(s.Root, PathOf(file)); len(tests) > 0 && !slices.ContainsFunc(tests, func(name string) bool { return seen[name] }) {
			s.report.Note("No test of " + file + " ran. If it has a build constraint, give its tags.")
		}
	}
}

func (b goBatch) covers(pkg string) bool {
	return slices.ContainsFunc(b.packages, func(pattern string) bool {
		return pattern == pkg || strings.HasSuffix(pattern, "...") && Within(PathOf(pattern), pkg)
	})
}

func anyOf(names []string) string { return "^(" + strings.Join(names, "|") + ")$" }

var goTestFunc = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^func\s+((?:Test|Fuzz|Example)[\pL\pN_]*)\s*\(`)
})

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
func goModules(s *session) ([]string, error) {
	patterns := []string{"./..."}
	if mentions(s.Root, "go.work", "use") {
		work, err := modfile.ParseWork("go.work", []byte(textOf(s.Root, "go.work")), nil)
		if err != nil {
			return nil, err
		}
		patterns = nil
		for _, use := range work.Use {
			if filepath.IsLocal(use.Path) {
				patterns = append(patterns, "./"+filepath.Join(use.Path, "..."))
			}
		}
	}
	noteOtherModules(s, patterns)
	return patterns, nil
}

// noteOtherModules names the modules near the root that the patterns leave out.
func noteOtherModules(s *session, patterns []string) {
	var others []string
	for _, file := range slices.Concat(glob(s.Root, "[^._]*/go.mod"), glob(s.Root, "[^._]*/[^._]*/go.mod")) {
		dir := filepath.Dir(file)
		if !slices.Contains(patterns, "./"+dir+"/...") && !strings.Contains(dir, "testdata") && !exists(s.Root, dir+"/.git") {
			others = append(others, dir)
		}
	}
	if len(others) > 0 {
		s.report.Note("These are Go modules of their own and did not run; give one as the root to test it: " + strings.Join(others, ", "))
	}
}
