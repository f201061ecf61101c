package runner

import (
	"context"
	"embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/guard"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// plugins run inside the runners.
//
//go:embed plugins/*.cjs plugins/*.py
var plugins embed.FS

// shared is what the sessions of one run have in common.
type shared struct {
	*Job
	ctx    context.Context
	guard  *guard.Guard
	report *report.Report
	// These give the npm packages that the tree names. They read it at their first call.
	declaredPackages, importedPackages func() map[string]bool
}

// A session is one project's part of a run.
type session struct {
	*shared
	project *Project
	source  *report.Source
	dir     string
	filter  Filter
	env     program.Env
	// scratch is a folder of its own, so no earlier run can have written a report there.
	scratch string
	log     io.Writer
	tail    *report.Clip // of the log

	// These are the report's counts when the session began.
	before                frame.TestSummary
	firstCase, firstError int

	unfinished              []string
	missedCoverage, noMatch bool
}

func newSession(run *shared, p *Project, id string, log io.Writer) *session {
	r := run.report
	r.Source = &report.Source{Folder: relative(run.Root, p.dir), Runner: p.name(), FileSuites: p.runner.fileSuites}
	s := &session{
		shared: run, project: p, source: r.Source, dir: p.dir, filter: p.filter, env: run.Env, tail: report.NewTail(),
		// Runners leave what is in a node_modules out of their coverage, and do not transform it.
		scratch: filepath.Join(run.guard.Temp, "lane"+id, "node_modules"),
		before:  r.Summary(), firstCase: len(r.Cases), firstError: r.ErrorCount,
	}
	s.log = io.MultiWriter(s.tail, log)
	return s
}

// summary counts the session's own tests.
func (s *session) summary() frame.TestSummary {
	now := s.report.Summary()
	return frame.TestSummary{Passed: now.Passed - s.before.Passed, Failed: now.Failed - s.before.Failed, Skipped: now.Skipped - s.before.Skipped}
}

func (s *session) hasErrors() bool { return s.report.ErrorCount > s.firstError }

// suites lists the suites in which the session ran a test.
func (s *session) suites() []string { return s.suitesIn(s.report.Cases[s.firstCase:]) }

// skippedSuites lists those in which it skipped one.
func (s *session) skippedSuites() []string { return s.suitesIn(s.report.Skips) }

func (s *session) suitesIn(cases []report.Case) (suites []string) {
	for _, c := range cases {
		if c.Source == s.source && (len(suites) == 0 || suites[len(suites)-1] != c.Suite) {
			suites = append(suites, c.Suite)
		}
	}
	return suites
}

// ranNothing is true if the runner was content, and no test ran. Some runners count the tests that a filter leaves out as skipped.
func (s *session) ranNothing(status int) bool {
	own := s.summary()
	return status == 0 && !s.hasErrors() && own.Passed+own.Failed == 0 && (own.Skipped == 0 || !s.filter.Empty())
}

// exec runs a program to its end and returns its exit status. Advice says how to get it back if it is missing.
func (s *session) exec(argv []string, output io.Writer, advice string) (int, error) {
	name := filepath.Base(argv[0])
	cmd, err := s.env.Command(s.ctx, s.dir, argv[0], argv[1:]...)
	if err != nil {
		return 0, s.missing(fmt.Sprintf("%s is missing or cannot be run (%v).", name, err), advice)
	}
	path, _ := s.env.Find(s.dir, argv[0]) // Command has found it
	installed, _ := os.Stat(path)         // a program that is gone by now fails to start
	state, err := s.guard.Run(cmd, output)
	now, _ := os.Stat(path)
	switch {
	case s.ctx.Err() != nil:
		return 0, errInterrupted
	case err != nil:
		return 0, fmt.Errorf("%s cannot be run, or its interpreter is gone (%w). %s", name, err, advice)
	case !state.Exited():
		return 0, fmt.Errorf("%s crashed (%s)", name, state)
	case !state.Success() && !os.SameFile(installed, now):
		return 0, fmt.Errorf("%s was replaced or removed during the run; let the install finish, then run again", path)
	}
	return state.ExitCode(), nil
}

// path names a file in the scratch folder.
func (s *session) path(name string) string { return filepath.Join(s.scratch, name) }

// addPlugins copies plugins to the scratch folder.
func (s *session) addPlugins(names ...string) error {
	for _, name := range names {
		text, err := plugins.ReadFile("plugins/" + name)
		if err == nil {
			err = os.WriteFile(s.path(name), text, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeJSON leaves a value in the scratch folder for a plugin to read.
func (s *session) writeJSON(name string, value any) error {
	text, err := frame.JSON.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(s.path(name), text, 0o600)
}

// addCoverage records a project's figures. A missed threshold counts only if the runner failed.
func (s *session) addCoverage(c frame.TestCoverage, status int) {
	if status == 0 {
		c.Missed = nil
	}
	s.missedCoverage = s.missedCoverage || len(c.Missed) > 0
	c.Of = s.source.Folder
	s.report.AddCoverage(c)
}

func readJUnit(path string, each func(*report.Testcase)) error {
	return readReport(path, func(file io.Reader) error { return report.ReadJUnit(file, each) })
}

func readReport(path string, read func(io.Reader) error) error {
	// Without O_NONBLOCK, a named pipe in the report's place would hold the lane for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("the report %s is not a regular file", path)
	}
	if err := read(file); err != nil {
		return fmt.Errorf("the report %s cannot be trusted: %w", path, err)
	}
	return nil
}

// targets returns the files filter for a runner that takes only paths that exist.
// Each starts with "./", so none reads as a flag or a package.
func (s *session) targets() ([]string, error) {
	var targets []string
	for _, file := range s.filter.Files {
		path := PathOf(file)
		if !exists(s.dir, path) {
			s.report.Note(filepath.Join(s.source.Folder, path) + " does not exist in the root.")
			return nil, errNoMatch
		}
		targets = append(targets, "./"+file)
	}
	return targets, nil
}

// foreign lists the folders below the project's whose tests are not its own: inner projects and other worktrees.
func (s *session) foreign() []string {
	return append(s.Worktrees.below(s.dir), s.project.inner...)
}
