package runner

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

// readEvents adds what a plugin wrote to the report. Missed lists the coverage thresholds that the runner's output told of.
func (s *session) readEvents(status int, missed []string) error {
	var coverage *frame.TestCoverage
	if len(missed) > 0 {
		coverage = &frame.TestCoverage{}
	}
	suites := map[string]string{}
	err := readReport(s.path("events.jsonl"), func(file io.Reader) error {
		return report.ReadEvents(file, func(e *report.Event) {
			if suites[e.File] == "" && e.File != "" {
				suites[e.File] = relative(s.dir, absolute(s.dir, e.File))
			}
			if e.Coverage != nil {
				coverage = e.Coverage
			} else {
				s.report.AddEvent(suites[e.File], e)
			}
		})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exited with status %d and no report. If the output shows a missing module, its install is broken or was replaced", s.project.name(), status)
	}
	if coverage != nil {
		coverage.Missed = append(coverage.Missed, missed...)
		s.addCoverage(*coverage, status)
	}
	for file := range suites {
		if s.counterpart(file) != "" {
			return fmt.Errorf("%s ran %s, which is in another worktree; leave that folder out in its configuration", s.project.name(), socket.Canonical(file))
		}
	}
	if err == nil && s.ranNothing(status) {
		return errNoMatch
	}
	return err
}

// checkPartialPaths reports the files values that selected nothing. Vitest and Jest take a part of a path too, and pass over such a value.
func (s *session) checkPartialPaths() {
	suites := slices.Concat(s.suites(), s.skippedSuites())
	for _, file := range s.filter.Files {
		name, _, _ := strings.Cut(strings.ToLower(filepath.Base(file)), ":") // a line number may follow
		ran := slices.ContainsFunc(suites, func(suite string) bool { return strings.Contains(strings.ToLower(suite), name) })
		if !ran && !exists(s.dir, file) && !s.hasErrors() {
			s.report.Fail("No test file matches "+file+".", "")
		}
	}
}

var focusesTests = lazy.Regexp(`(?m)^\s*((test|it|describe|suite)\.only|fit|fdescribe)[.(]`)

// checkFocusedTests keeps a forgotten .only from passing for the tests that it switches off.
func (s *session) checkFocusedTests(suites []string) {
	if s.Partial() {
		return
	}
	for _, suite := range suites {
		if focusesTests().MatchString(textOf(s.dir, suite)) {
			s.report.Fail(suite+" marks a test as the only one to run, so its other tests did not. Remove the .only.", "")
		}
	}
}

// phrases are what Jest or Vitest prints about the things of which its reporter is not told.
type phrases struct {
	threshold string // starts the line for a missed coverage threshold
	noProject string // shows that the project filter names none
}

var tellsOfThreshold = lazy.Regexp(`(?i)(coverage|uncovered).* threshold`)

// runWithReporter runs Jest or Vitest, and reads what the lane's reporter wrote.
func (s *session) runWithReporter(argv []string, says phrases) (int, error) {
	const enough = 20
	var missed []string
	noProject := false
	lines := &report.Lines{Each: func(line []byte) {
		start := ansi.Strip(string(line[:min(len(line), 500)]))
		if text, ok := strings.CutPrefix(start, says.threshold); ok && len(missed) < enough && tellsOfThreshold().MatchString(text) {
			missed = append(missed, strings.TrimSpace(text))
		}
		noProject = noProject || strings.Contains(start, says.noProject)
	}}
	status, err := s.exec(argv, io.MultiWriter(s.log, lines), s.installAdvice())
	switch {
	case err != nil:
		return 0, err
	case noProject && s.filter.Project != "":
		return 0, errNoMatch
	}
	if err := s.readEvents(status, missed); err != nil {
		return 0, err
	}
	s.checkPartialPaths()
	s.checkFocusedTests(s.skippedSuites())
	return status, nil
}
