package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/guard"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// Outcome is what a run learned besides its report.
type Outcome struct {
	Matched  bool // some runner found a test to run
	Projects []frame.TestProject
	// Alone selects the first failed test, where its runner can.
	Alone Filter
	// Interrupted is true if the context ended the run; Unfinished and Tail say where it was.
	Interrupted bool
	Unfinished  []string
	Tail        string
}

var (
	errNoMatch     = errors.New("no test matches")
	errInterrupted = errors.New("interrupted")
)

// Run runs the projects one after another, under g. Whatever goes wrong is in the report.
func (p *Plan) Run(ctx context.Context, g *guard.Guard, log io.Writer, r *report.Report) Outcome {
	for _, note := range p.notes {
		r.Note(note)
	}
	shared := &shared{Job: p.Job, ctx: ctx, guard: g, report: r}
	shared.declaredPackages, shared.importedPackages = sync.OnceValue(p.findDeclaredPackages), sync.OnceValue(p.findImportedPackages)
	var outcome Outcome
	var done []*session
	for i, project := range p.projects {
		if slices.ContainsFunc(done, func(outer *session) bool { return outer.ranTestsOf(project) }) {
			continue
		}
		s := newSession(shared, project, strconv.Itoa(i), log)
		if len(p.projects) > 1 {
			fmt.Fprintf(log, "=== %s in %s\n", project.name(), r.Source.Folder)
		}
		kind := s.perform()
		done = append(done, s)
		if project.runner != preparation || kind != frame.TestsNoMatch {
			outcome.Projects = append(outcome.Projects, frame.TestProject{Folder: r.Source.Folder, Runner: project.name(), Kind: kind, Summary: s.summary()})
		}
		if kind == frame.TestsTimedOut {
			outcome.Interrupted, outcome.Unfinished, outcome.Tail = true, s.unfinished, s.tail.String()
			break
		}
		outcome.Matched = outcome.Matched || kind != frame.TestsNoMatch
		if s.before.Failed == 0 {
			outcome.Alone = s.alone()
		}
	}
	r.Source = nil
	if outcome.Matched && !outcome.Interrupted {
		p.checkFilesRan(done, r)
	}
	return outcome
}

// perform runs the project with the steps of its script, and says how far it got.
func (s *session) perform() frame.TestRunKind {
	status, err := s.runWithSteps()
	explained := s.summary().Failed > 0 || s.hasErrors() || s.missedCoverage
	switch {
	case errors.Is(err, errInterrupted):
		return frame.TestsTimedOut
	case errors.Is(err, errNoMatch) && !s.Partial() && s.needsTests():
		s.report.Fail(fmt.Sprintf("`%s` found no tests, though the project has test files. Check its paths and its configuration.", s.project.call.text), s.tail.String())
	case errors.Is(err, errNoMatch):
		s.noMatch = true
		return frame.TestsNoMatch
	case err != nil:
		s.report.Fail(err.Error(), s.tail.String())
	case status != 0 && !explained:
		s.report.Fail(fmt.Sprintf("%s exited with status %d, though it reported no failed test.", s.project.name(), status), s.tail.String())
	}
	if s.hasErrors() {
		return frame.TestsError
	}
	return frame.TestsFinished
}

func (s *session) runWithSteps() (int, error) {
	if err := s.isolate(); err != nil {
		return 0, err
	}
	if err := s.keepNodeCaches(); err != nil {
		return 0, err
	}
	if err := s.runSteps(s.project.call.before); err != nil {
		return 0, err
	}
	status, err := s.project.runner.run(s)
	if status != 0 || s.Partial() || err != nil && !errors.Is(err, errNoMatch) {
		return status, err
	}
	if stepErr := s.runSteps(s.project.call.after); stepErr != nil {
		return 0, stepErr
	}
	return 0, err
}

// ranTestsOf reports whether this session has run an inner project already, as a workspace's runner does.
func (s *session) ranTestsOf(inner *Project) bool {
	if s.project.runner != inner.runner || !s.project.encloses(inner) || !inner.runner.fileSuites {
		return false
	}
	if len(inner.filter.Files) > 0 && slices.Contains(s.project.inner, relative(s.dir, inner.dir)) {
		return false // those files were given to the inner one alone
	}
	if !slices.ContainsFunc(s.suites(), func(suite string) bool { return files.Within(filepath.Join(s.dir, suite), inner.dir) }) {
		return false
	}
	if s.Partial() || inner.call.marks == nil {
		return true
	}
	// The inner one's own script may run more than the outer configuration does.
	ran := map[string]bool{}
	for _, suite := range slices.Concat(s.suites(), s.skippedSuites()) {
		ran[filepath.Join(s.dir, suite)] = true
	}
	isMissed := func(file string) bool { return isNamedAsJSTest(file) && !ran[filepath.Join(inner.dir, file)] }
	return len(s.ownFiles(inner, isMissed)) == 0
}

// alone returns the filter, from the root, for the session's first failure.
func (s *session) alone() Filter {
	cases := s.report.Cases[s.firstCase:]
	i := slices.IndexFunc(cases, func(c report.Case) bool { return c.Status == frame.TestFailed })
	if i < 0 {
		return Filter{}
	}
	filter := s.project.only([]Failure{{Suite: cases[i].Suite, Name: cases[i].Name}})
	folder := s.report.Source.Folder
	for i, file := range filter.Files {
		filter.Files[i] = strings.TrimPrefix(folder+"/", "./") + file
	}
	if len(filter.Files) == 0 && filter.Name != "" && folder != "." {
		filter.Files = []string{folder}
	}
	return filter
}

// checkFilesRan keeps the tests of one named file from passing for those of another that selected nothing.
func (p *Plan) checkFilesRan(done []*session, r *report.Report) {
	if p.Filter.Name != "" || p.Filter.Project != "" || len(p.Filter.Tags) > 0 {
		return
	}
	for _, file := range p.Filter.Files {
		path := filepath.Join(p.Root, PathOf(file))
		ran := func(s *session) bool {
			return !s.noMatch && slices.Contains(owners(path, p.projects), s.project)
		}
		if !isFolder(path) && !slices.ContainsFunc(done, ran) {
			r.Fail("No test matches "+file+".", "")
		}
	}
}

// missing words the error for a runner that is not installed.
func (s *session) missing(what, advice string) error {
	if s.dir != s.Root {
		advice += fmt.Sprintf(" If this project is not meant to be tested, add %q to test.exclude in %s.", relative(s.Top, s.dir), settings.ProjectFile)
	}
	return errors.New(what + " " + advice)
}
