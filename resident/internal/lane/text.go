package lane

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

// Budgets in bytes. Past the first, errors and tests get one line each; past the second, they are only counted.
const (
	detailBudget = 4500
	listBudget   = 6500
)

// Text writes a result for a model or a person. What the project printed is
// indented, so it cannot pass for a line of ours.
func Text(run frame.TestRun) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\nroot: %s (%s)\n", headline(run), oneLine(run.Root), treeState(run))
	left := max(0, run.Omitted-run.Summary.Skipped) // skips are the first to be omitted, and the text only counts them
	item := func(line, detail string) {
		if b.Len() > listBudget {
			left++
			return
		}
		if b.WriteString(line + "\n"); detail != "" && b.Len() <= detailBudget {
			b.WriteString("    " + strings.ReplaceAll(frame.Cut(detail, detailBudget/2), "\n", "\n    ") + "\n")
		}
	}
	for _, e := range run.Errors {
		item("error: "+e.Message, e.Output)
	}
	for _, t := range run.Tests {
		if t.Status != frame.TestSkipped {
			item(fmt.Sprintf("%s [%s] %s (%s)", t.Status, t.Label, t.Name, cmp.Or(t.Place, t.Suite)), t.Message)
		}
	}
	if left > 0 {
		fmt.Fprintf(&b, "… and %d more\n", left)
	}
	for _, note := range run.Notes {
		b.WriteString("note: " + note + "\n")
	}
	for _, step := range run.Next {
		b.WriteString("next: " + step + "\n")
	}
	if run.Log != "" {
		b.WriteString("log: " + oneLine(run.Log) + "\n")
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func headline(run frame.TestRun) string {
	line := strings.ToUpper(string(run.Kind))
	switch {
	case run.Passed:
		line = "PASSED"
	case run.Kind == frame.TestsFinished && run.Summary.Failed > 0:
		line = "FAILED"
	case run.Kind == frame.TestsFinished:
		line = "NO TESTS RAN"
	}
	if len(run.Runners) == 0 {
		return line
	}
	line += fmt.Sprintf(": %s in %.1fs (%s)", counts(run.Summary), run.Seconds, oneLine(strings.Join(run.Runners, ", ")))
	if run.WaitedSeconds > 0 {
		line += fmt.Sprintf(", after %.1fs in line", run.WaitedSeconds)
	}
	return line
}

func counts(s frame.TestSummary) string {
	return fmt.Sprintf("%d passed, %d failed, %d skipped", s.Passed, s.Failed, s.Skipped)
}

func treeState(run frame.TestRun) string {
	switch {
	case run.Commit == "":
		return "no commit"
	case run.Dirty:
		return "commit " + frame.Cut(run.Commit, 12) + ", dirty"
	}
	return "commit " + frame.Cut(run.Commit, 12) + ", clean"
}
