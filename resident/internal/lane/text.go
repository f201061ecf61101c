package lane

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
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
	writeProjects(&b, run)
	left := max(0, run.Omitted-run.Summary.Skipped) // skips are the first to be omitted, and the text only counts them
	item := func(line, detail string) {
		if b.Len() > listBudget {
			left++
			return
		}
		b.WriteString(line + "\n")
		if detail != "" && b.Len() <= detailBudget {
			b.WriteString("    " + strings.ReplaceAll(safetext.Cut(detail, detailBudget*3/4), "\n", "\n    ") + "\n")
		}
	}
	for _, e := range run.Errors {
		item("error: "+e.Message, e.Output)
	}
	for _, t := range run.Tests {
		if t.Status != frame.TestSkipped {
			item(fmt.Sprintf("%s [%s] %s (%s)", t.Status, t.Label, t.Name, placeOf(t)), detailOf(t))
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

// writeProjects lists the projects if there are several, and the coverage. Those that need attention are never left out for others.
func writeProjects(b *strings.Builder, run frame.TestRun) {
	const most = 12
	listed := 0
	for _, p := range run.Projects {
		isFine := p.Kind == frame.TestsFinished && p.Summary.Failed == 0 || p.Kind == frame.TestsNoMatch
		if len(run.Projects) > 1 && listed < most && (!isFine || len(run.Projects) <= most) {
			outcome := counts(p.Summary)
			if p.Kind == frame.TestsNoMatch {
				outcome = "no tests"
			} else if p.Kind != frame.TestsFinished {
				outcome = string(p.Kind) + ", " + outcome
			}
			fmt.Fprintf(b, "project: %s (%s): %s\n", oneLine(p.Folder), oneLine(p.Runner), outcome)
			listed++
		}
	}
	if listed < len(run.Projects) && len(run.Projects) > 1 {
		fmt.Fprintf(b, "projects: %d in all\n", len(run.Projects))
	}
	for i, c := range run.Coverage {
		if i < most || len(c.Missed) > 0 && b.Len() < detailBudget {
			fmt.Fprintf(b, "coverage of %s: %s\n", c.Of, figures(c))
			for _, missed := range c.Missed {
				b.WriteString("    " + missed + "\n")
			}
		}
	}
}

func figures(c frame.TestCoverage) string {
	var parts []string
	for i, percent := range []*float64{c.Lines, c.Statements, c.Branches, c.Functions} {
		if percent != nil {
			parts = append(parts, fmt.Sprintf("%.4g%% of %s", *percent, []string{"lines", "statements", "branches", "functions"}[i]))
		}
	}
	return strings.Join(parts, ", ")
}

func placeOf(t frame.TestResult) string {
	place := cmp.Or(t.Place, t.Suite)
	if !strings.HasPrefix(place, t.Project) {
		return place + " in " + t.Project
	}
	return place
}

func detailOf(t frame.TestResult) string {
	if t.Output == "" {
		return t.Message
	}
	return t.Message + "\nIt printed:\n" + t.Output
}

func headline(run frame.TestRun) string {
	switch {
	case run.History == frame.HistoryFlaky:
		return fmt.Sprintf("FLAKY TESTS: %d", len(run.Tests))
	case run.History == "" || run.Ended == "":
		return verdict(run)
	case run.Stale:
		return verdict(run) + ", at " + run.Ended + ", BEFORE THE FILES CHANGED"
	}
	return verdict(run) + ", at " + run.Ended
}

// outcome is the verdict in a word or three.
func outcome(run frame.TestRun) string {
	switch {
	case run.Passed:
		return "passed"
	case run.Kind != frame.TestsFinished:
		return string(run.Kind)
	case run.Summary.Failed > 0:
		return "failed"
	case missedCoverage(run):
		return "coverage threshold missed"
	}
	return "no tests ran"
}

func verdict(run frame.TestRun) string {
	line := strings.ToUpper(outcome(run))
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
		return "commit " + safetext.Cut(run.Commit, 12) + ", dirty"
	}
	return "commit " + safetext.Cut(run.Commit, 12) + ", clean"
}
