package lane

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/runner"
)

// These leave room in a frame for a result's errors, notes and text.
const (
	maxListedValues = 225_000 // of the frame's MaxElements: 25,000 tests, or fewer with their projects
	maxListedBytes  = frame.MaxFrame - 1<<20
)

// withoutPlan is the result when there is nothing to run.
func (r *run) withoutPlan() frame.TestRun {
	result := r.heading()
	if r.nothingFailed {
		result.Kind, result.Notes = frame.TestsNoMatch, []string{"No failure is on record for this root, so nothing ran."}
		result.Next = []string{"Run the whole suite."}
		return result
	}
	result.Kind = frame.TestsError
	result.Errors = []frame.TestError{{Message: "The root holds no project with a known runner, a test script or a Makefile target, and names no test command."}}
	result.Next = []string{safetext.Printable(r.noRunnerAdvice())}
	return result
}

func (r *run) heading() frame.TestRun {
	return frame.TestRun{
		Root: r.site.root, Commit: r.site.checkout.Head, Dirty: r.before.Dirty,
		Tests: []frame.TestResult{}, WaitedSeconds: seconds(r.waited),
	}
}

func (r *run) result(labels []frame.TestLabel, changedWorktrees []string) frame.TestRun {
	result := r.heading()
	result.Kind, result.Runners, result.Summary = r.kind(), r.plan.Names(), r.report.Summary()
	result.Projects, result.Coverage, result.ChangedWorktrees = r.outcome.Projects, r.report.Coverage, changedWorktrees
	result.Passed = result.Kind == frame.TestsFinished && result.Summary.Failed == 0 && result.Summary.Passed > 0 && !missedCoverage(result)
	result.Tests, result.Omitted = r.listed(labels)
	result.Errors = r.report.Errors
	if result.Kind == frame.TestsTimedOut {
		result.Errors = slices.Insert(result.Errors, 0, r.timeoutError())
	}
	result.Notes = slices.Concat(r.notes(result), r.report.Notes)
	result.Next = r.next(result)
	return result
}

func missedCoverage(result frame.TestRun) bool {
	return slices.ContainsFunc(result.Coverage, func(c frame.TestCoverage) bool { return len(c.Missed) > 0 })
}

// testResult describes a test with paths from the root.
func testResult(c report.Case, label frame.TestLabel) frame.TestResult {
	test := frame.TestResult{Name: oneLine(c.Name), Suite: oneLine(c.Suite), Status: c.Status, Label: label}
	if c.Source.Folder != "." {
		test.Project = oneLine(c.Source.Folder)
	}
	if c.Source.FileSuites {
		test.Suite = path.Join(test.Project, test.Suite)
	}
	if c.Detail != nil {
		test.Place, test.Message, test.Output = c.Detail.Place, c.Detail.Message, c.Detail.Output
	}
	return test
}

func (r *run) kind() frame.TestRunKind {
	switch {
	case r.outcome.Interrupted:
		return frame.TestsTimedOut
	case r.report.ErrorCount > 0:
		return frame.TestsError
	case !r.outcome.Matched && r.plan.Partial():
		return frame.TestsNoMatch
	}
	return frame.TestsFinished
}

// listed gives the failures, the passes that are not stable and the skips, as far as they fit.
func (r *run) listed(labels []frame.TestLabel) (tests []frame.TestResult, omitted int) {
	tests, omitted = []frame.TestResult{}, r.report.Summary().Skipped-len(r.report.Skips)
	room, values := maxListedBytes, maxListedValues
	add := func(c report.Case, label frame.TestLabel) {
		if room > 0 && values > 0 {
			test := testResult(c, label)
			encoded, _ := frame.JSON.Marshal(test) // the longer of the two codecs; strings cannot fail
			tests, room = append(tests, test), room-len(encoded)-len(",")
			values -= 9 // the test, and the names and values of its four fields
			if test.Project != "" {
				values -= 2
			}
		} else {
			omitted++
		}
	}
	for i, c := range r.report.Cases {
		if c.Status == frame.TestFailed {
			add(c, labels[i])
		}
	}
	for i, c := range r.report.Cases {
		if c.Status == frame.TestPassed && labels[i] != frame.LabelStable && labels[i] != "" {
			add(c, labels[i])
		}
	}
	for _, c := range r.report.Skips {
		add(c, "")
	}
	return tests, omitted
}

func oneLine(text string) string { return strings.ReplaceAll(safetext.Printable(text), "\n", `\n`) }

func (r *run) timeoutError() frame.TestError {
	message := fmt.Sprintf("The run was ended after %v seconds.", r.plan.Timeout.Seconds())
	n := len(r.outcome.Projects)
	if n > 1 {
		last := r.outcome.Projects[n-1]
		message += fmt.Sprintf(" It had got as far as %s in %s.", last.Runner, last.Folder)
	}
	if len(r.outcome.Unfinished) > 0 {
		message += " Unfinished: " + strings.Join(r.outcome.Unfinished, "; ")
	}
	return r.report.Error(message, r.outcome.Tail)
}

func (r *run) notes(result frame.TestRun) []string {
	var notes []string
	more := r.report.ErrorCount - len(r.report.Errors)
	if more > 0 {
		notes = append(notes, fmt.Sprintf("%d more errors are in the log.", more))
	}
	if !r.plan.Filter.Empty() {
		notes = append(notes, "This run was filtered ("+describe(r.plan.Filter)+"), so it says nothing about the whole suite.")
	}
	if len(r.plan.Failures) > 0 {
		notes = append(notes, "This run was of the last failures, so it says nothing about the whole suite.")
	}
	changed := result.ChangedWorktrees
	if len(changed) > 0 {
		notes = append(notes, safetext.Excerpt("This result is not of these worktrees, which have changed and have no other agent in them; if your work is in one, give it as root: "+strings.Join(changed, ", "), 2000))
	}
	if r.site.root != r.site.top() {
		notes = append(notes, "The root is only a part of the working tree "+oneLine(r.site.top())+".")
	}
	if result.Kind == frame.TestsFinished && result.Summary.Passed+result.Summary.Failed == 0 {
		notes = append(notes, "No test ran, so this is not a pass.")
	}
	return notes
}

func (r *run) next(result frame.TestRun) []string {
	var next []string
	has := func(label frame.TestLabel) bool {
		return slices.ContainsFunc(result.Tests, func(t frame.TestResult) bool { return t.Label == label })
	}
	switch {
	case result.Kind == frame.TestsTimedOut:
		next = append(next, "Look for a test that hangs. If the suite is just slow, raise the timeout or narrow the run.")
	case result.Kind == frame.TestsNoMatch:
		next = append(next, "Check the spelling of the filters, or run without them.")
	case result.Kind == frame.TestsError:
		next = append(next, "Fix the errors first: the tests behind them did not run.")
	case missedCoverage(result):
		next = append(next, "Add tests until the coverage thresholds are met.")
	case result.Passed && r.plan.Partial():
		next = append(next, "Run without filters before you call the work done.")
	}
	if has(frame.LabelNewFailure) && has(frame.LabelPersistent) {
		next = append(next, "Start with the new failures; the persistent ones failed last time too.")
	}
	if has(frame.LabelFlaky) {
		next = append(next, "A flaky test has both passed and failed on these same files. Look for timing, order or outside state.")
	}
	if !r.outcome.Alone.Empty() {
		next = append(next, "After a fix, run the first failure alone with "+describe(r.outcome.Alone)+".")
	}
	return next
}

// describe writes a filter in the words that the tool and the command share.
func describe(f runner.Filter) string {
	var parts []string
	for _, part := range [][2]string{
		{"files", strings.Join(f.Files, " ")}, {"name", f.Name}, {"project", f.Project}, {"tags", strings.Join(f.Tags, " ")},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+" `"+safetext.Excerpt(part[1], 400)+"`")
		}
	}
	return strings.Join(parts, ", ")
}
