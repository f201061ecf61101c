// Package runner knows the test runners: how to find each in a folder, what to
// tell it, and what its exit status and its report mean.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/lane/guard"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

type runner struct {
	name       string
	marks      func(dir string) bool // the folder is the top of such a project
	extensions []string
	// run returns the exit status that the report has to account for, or else errNoMatch.
	run func(*session) (int, error)
	// alone returns the filter that selects one failed test.
	alone func(report.Case) Filter
}

func builtin() []runner { return []runner{goRunner(), vitestRunner(), pytestRunner()} }

// IsProject reports whether dir is the top of a project that needs no settings.
func IsProject(dir string) bool {
	return slices.ContainsFunc(builtin(), func(r runner) bool { return r.marks(dir) })
}

// A Job is what to run and where.
type Job struct {
	Root      string
	Top       string    // of the working tree
	Worktrees Worktrees // empty if the repository has no other
	Settings  settings.Test
	Filter    Filter
	Env       program.Env
	Timeout   time.Duration
}

// A Plan is a job with the runners that it needs.
type Plan struct {
	Job
	runners []runner
}

// ErrNoRunner is Plan's answer for a folder without a known runner or a command.
var ErrNoRunner = errors.New("no test runner")

// Plan chooses the project's own command, or else every runner that the root has.
func (j Job) Plan() (Plan, error) {
	if len(j.Settings.Command) > 0 {
		command, err := commandRunner(j.Settings, j.Filter)
		return Plan{j, []runner{command}}, err
	}
	runners := slices.DeleteFunc(builtin(), func(r runner) bool { return !r.marks(j.Root) })
	if len(runners) == 0 && hasPythonTests(j.Root) {
		runners = []runner{pytestRunner()}
	}
	if len(runners) == 0 {
		return Plan{}, ErrNoRunner
	}
	return Plan{j, runners}, nil
}

// Names names the plan's runners.
func (p Plan) Names() []string {
	var names []string
	for _, r := range p.runners {
		names = append(names, r.name)
	}
	return names
}

// Outcome is what a run learned besides its report.
type Outcome struct {
	Matched bool // some runner found a test to run
	// Alone selects the first failed test, where its runner can.
	Alone Filter
	// Interrupted says that the context ended the run; Unfinished and Tail say where it was.
	Interrupted bool
	Unfinished  []string
	Tail        string
}

var (
	errNoMatch     = errors.New("no test matches")
	errInterrupted = errors.New("interrupted")
)

// Run runs the runners one after another, under g. Whatever goes wrong is in the report.
func (p Plan) Run(ctx context.Context, g *guard.Guard, log io.Writer, r *report.Report) Outcome {
	var outcome Outcome
	for _, next := range p.runners {
		s := &session{Job: p.Job, ctx: ctx, guard: g, report: r, tail: report.NewTail()}
		s.log = io.MultiWriter(s.tail, log)
		if s.Filter.Files = p.filesFor(next); len(s.Filter.Files) == 0 && len(p.Filter.Files) > 0 {
			continue
		}
		first, failed, errorCount := len(r.Cases), r.Summary().Failed, r.ErrorCount
		status, err := next.run(s)
		explained := r.Summary().Failed > failed || r.ErrorCount > errorCount
		switch {
		case errors.Is(err, errNoMatch):
			continue
		case errors.Is(err, errInterrupted):
			return Outcome{Interrupted: true, Unfinished: s.unfinished, Tail: s.tail.String()}
		case err != nil:
			r.Fail(err.Error(), s.tail.String())
		case status != 0 && !explained:
			r.Fail(fmt.Sprintf("%s exited with status %d, though it reported no failed test.", next.name, status), s.tail.String())
		}
		outcome.Matched = true
		if i := slices.IndexFunc(r.Cases[first:], hasDetail); i >= 0 && failed == 0 && next.alone != nil {
			outcome.Alone = next.alone(r.Cases[first+i])
		}
	}
	return outcome
}

func hasDetail(c report.Case) bool { return c.Detail != nil }

// filesFor leaves out the files that belong to another of the plan's runners.
func (p Plan) filesFor(r runner) []string {
	return slices.DeleteFunc(slices.Clone(p.Filter.Files), func(file string) bool {
		owns := func(r runner) bool { return slices.Contains(r.extensions, filepath.Ext(PathOf(file))) }
		return !owns(r) && slices.ContainsFunc(p.runners, owns)
	})
}
