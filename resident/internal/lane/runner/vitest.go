package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

func vitestRunner() runner {
	return runner{
		name: "vitest",
		marks: func(dir string) bool {
			return matches(dir, "vitest.config.*") || mentions(dir, "package.json", `"vitest`)
		},
		extensions: []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"},
		run:        runVitest,
		alone: func(c report.Case) Filter {
			own := c.Name[strings.LastIndex(" > "+c.Name, " > "):] // versions differ in how they join suites
			return Filter{Files: []string{c.Suite}, Name: regexp.QuoteMeta(own) + "$"}
		},
	}
}

func runVitest(s *session) (int, error) {
	advice := "Install the dependencies of " + s.Root + " (npm install, or your package manager's command), then run again."
	vitest := findVitest(s.Root, s.Top)
	if vitest == "" {
		return 0, errors.New("vitest is not installed in this working tree. " + advice)
	}
	if link, target := foreignPackage(s.Job); link != "" {
		return 0, fmt.Errorf("%s leads to %s in another worktree, so the result would be of the wrong tree. This tree needs a node_modules of its own. %s", link, target, advice)
	}
	path := s.reportPath("vitest")
	var watch vitestWatch
	lines := &report.Lines{Each: watch.line}
	status, err := s.exec(append([]string{vitest}, vitestArgs(path, s.Job)...), io.MultiWriter(s.log, lines), advice)
	if err != nil {
		return 0, err
	}
	before, errorCount, lost := s.report.Summary(), s.report.ErrorCount, 0
	// Vitest takes a part of a path too, and passes over one that selects nothing.
	unmatched := slices.DeleteFunc(slices.Clone(s.Filter.Files), func(file string) bool { return exists(s.Root, file) })
	err = readJUnit(path, func(t *report.Testcase) {
		unmatched = slices.DeleteFunc(unmatched, func(file string) bool {
			name, _, _ := strings.Cut(filepath.Base(file), ":") // a line number may follow
			return strings.Contains(strings.ToLower(t.Classname), strings.ToLower(name))
		})
		switch status := t.Status(); {
		case t.Classname == "vitest unhandled errors" && watch.unhandled != nil: // no tests, though Vitest 5 lists them as such
		case status == frame.TestFailed && t.Name == t.Classname:
			s.report.Fail("Failed outside its tests: "+t.Name, t.Detail().Message)
		case status == frame.TestPassed && t.Time == "0" && watch.unhandled != nil:
			lost++ // Vitest reports the tests of a crashed worker as passed in no time
		default:
			s.report.Add(t.Classname, t.Name, status, t.Detail)
		}
	})
	after := s.report.Summary()
	switch ran := after.Passed+after.Failed > before.Passed+before.Failed; {
	case watch.noProject && status != 0:
		return 0, errNoMatch
	case errors.Is(err, fs.ErrNotExist):
		return 0, errors.New("vitest ended without a report. If the output shows a missing module, its install is broken or was replaced. " + advice)
	case lost > 0:
		s.report.Fail(fmt.Sprintf("vitest crashed, and %d tests have no result.", lost), watch.unhandled.String())
	case watch.unhandled != nil && status != 0:
		s.report.Fail("vitest caught errors outside any test.", watch.unhandled.String())
	case err == nil && !ran && status == 0 && s.report.ErrorCount == errorCount && (after == before || !s.Filter.Empty()):
		return 0, errNoMatch // it counts the tests that a filter leaves out as skipped
	case err == nil && len(unmatched) > 0:
		s.report.Fail("No test file matches "+strings.Join(unmatched, ", ")+".", "")
	}
	return status, err
}

func vitestArgs(reportPath string, j Job) []string {
	// Intercepted console output would pile up in Vitest's memory and in its report.
	args := []string{"run", "--reporter=default", "--reporter=junit", "--outputFile.junit=" + reportPath,
		"--no-color", "--passWithNoTests", "--disableConsoleIntercept"}
	for _, dir := range j.Worktrees.below(j.Root) {
		args = append(args, "--exclude="+regexp.QuoteMeta(dir)+"/**") // globs have the same special characters
	}
	f := j.Filter
	if f.Name != "" {
		args = append(args, "--testNamePattern="+f.Name)
	}
	if f.Project != "" {
		args = append(args, "--project="+f.Project)
	}
	if len(f.Tags) > 0 {
		args = append(args, "--tagsFilter="+f.tagExpression())
	}
	for _, file := range f.Files {
		args = append(args, "./"+file) // a bare "true" would be the value of the flag before it
	}
	return args
}

// findVitest stops at the top of the tree. Above a nested worktree lies the main
// checkout, whose node_modules links to that checkout's own packages.
func findVitest(root, top string) string {
	for _, dir := range Upwards(root, top) {
		path := filepath.Join(dir, "node_modules", ".bin", "vitest")
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return ""
}

// foreignPackage finds a package of the repository that Node would load from another worktree.
func foreignPackage(j Job) (link, target string) {
	if len(j.Worktrees) == 0 {
		return "", ""
	}
	nearer := map[string]bool{}
	for _, dir := range Upwards(j.Root, "/") {
		for _, name := range slices.Concat(glob(dir, "node_modules/[^.@]*"), glob(dir, "node_modules/@*/*")) {
			if nearer[name] {
				continue
			}
			nearer[name], link = true, filepath.Join(dir, name)
			if target = socket.Canonical(link); !strings.Contains(target, "/node_modules/") && j.counterpart(target) != "" {
				return link, target
			}
		}
	}
	return "", ""
}

// vitestWatch picks out of the output what Vitest leaves out of its report.
type vitestWatch struct {
	unhandled *report.Clip // the output from the heading of the unhandled errors on
	noProject bool
}

func (w *vitestWatch) line(line []byte) {
	switch {
	case bytes.HasPrefix(line, []byte("Vitest caught ")):
		w.unhandled = &report.Clip{Head: 1500}
	case bytes.Contains(line, []byte("Error: No projects matched the filter")):
		w.noProject = true
	case w.unhandled != nil && !bytes.Contains(line, []byte("node_modules/")):
		_, _ = w.unhandled.Write(line) // a clip takes everything
	}
}
