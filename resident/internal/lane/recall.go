package lane

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/history"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/runner"
)

// keptTests is how many of a result's tests are saved with it.
const keptTests = 200

func checkHistory(args frame.RunTestsArgs) error {
	switch {
	case args.History == "":
		return nil
	case !slices.Contains([]frame.TestHistory{frame.HistoryFailed, frame.HistoryLast, frame.HistoryFlaky}, args.History):
		return frame.Invalidf("history", "history is %q; give failed, last or flaky", safetext.Cut(string(args.History), 80))
	case len(args.Files)+len(args.Tags) > 0 || args.Name != "" || args.Project != "":
		return frame.Invalidf("history", "%s takes no files, name, project or tags; leave those out", args.History)
	}
	return nil
}

// recall answers from history. It runs none of the project's code, so any caller may ask, and it does not wait in line.
func (l *Lanes) recall(ctx context.Context, c Caller, args frame.RunTestsArgs) (frame.TestRun, error) {
	r, _, err := l.newRun(ctx, c, args.Root)
	if err != nil {
		return frame.TestRun{}, err
	}
	answer := r.heading()
	answer.History = args.History
	if args.History == frame.HistoryFlaky {
		answer.Kind = frame.TestsFinished
		answer.Tests, err = l.history.Flaky(r.site.repo())
		return answer, err
	}
	last, err := l.history.Last(r.site.repo(), r.site.top())
	if err != nil || last == nil {
		answer.Kind, answer.Notes = frame.TestsNoMatch, []string{"No run is on record for this worktree."}
		return answer, err
	}
	last.Result.History = args.History
	if _, err := os.Stat(last.Result.Log); err != nil {
		last.Result.Log = ""
	}
	last.Result.Stale = r.site.inGit() && (!r.known || last.Contents != contentsOf(r.before))
	if last.Result.Stale {
		last.Result.Next = append(last.Result.Next, "Run the tests again for a result of the present files.")
	}
	return last.Result, nil
}

// Verdict returns the latest result of the whole suite on exactly the present contents
// of the caller's worktree, wherever in the repository it ran. It returns nil if there is none.
func (l *Lanes) Verdict(ctx context.Context, c Caller) (*frame.TestRun, error) {
	r, _, err := l.newRun(ctx, c, "")
	if err != nil || !r.known {
		return nil, err
	}
	record, err := l.history.Verdict(r.site.repo(), contentsOf(r.before))
	if err != nil || record == nil {
		return nil, err
	}
	return &record.Result, nil
}

// remember saves a run for the calls above.
func (r *run) remember(result frame.TestRun, labels []frame.TestLabel, contents string, siblings []sibling) error {
	failing, err := r.stillFailing()
	if err != nil {
		return err
	}
	if len(result.Tests) > keptTests {
		result.Tests, result.Omitted = result.Tests[:keptTests], result.Omitted+len(result.Tests)-keptTests
	}
	seen := history.Seen{Role: r.caller.Role, Flaky: map[history.Key]frame.TestResult{}, Worktrees: r.worktreeStates(siblings)}
	for i, c := range r.report.Cases {
		if labels[i] == frame.LabelFlaky && len(seen.Flaky) < history.MaxFlaky {
			fromTop := *c.Source
			fromTop.Folder = r.folderOf(c)
			c.Source, c.Detail = &fromTop, nil
			seen.Flaky[history.KeyOf(fromTop.Folder, c.Suite, c.Name)] = testResult(c, frame.LabelFlaky)
		}
	}
	return r.lanes.history.Save(history.Record{
		Repo: r.site.repo(), Top: r.site.top(), Contents: contents, Result: result, Failing: failing,
		Whole: !r.plan.Partial() && r.site.root == r.site.top(),
	}, seen)
}

func (r *run) lastFailures() ([]runner.Failure, error) {
	last, err := r.lanes.history.Last(r.site.repo(), r.site.top())
	if err != nil || last == nil {
		return nil, err
	}
	return last.Failing, nil
}

func (r *run) isInRoot(f runner.Failure) bool {
	return files.Within(filepath.Join(r.site.top(), f.Folder), r.site.root)
}

func (r *run) failuresInRoot() ([]runner.Failure, error) {
	failures, err := r.lastFailures()
	return slices.DeleteFunc(failures, func(f runner.Failure) bool { return !r.isInRoot(f) }), err
}

// stillFailing lists this run's failures, and the earlier ones that it has not tried.
func (r *run) stillFailing() ([]runner.Failure, error) {
	earlier, err := r.lastFailures()
	triedAll := r.plan.Filter.Empty() && !r.outcome.Interrupted
	open := map[runner.Failure]bool{}
	for _, f := range earlier {
		if !triedAll || !r.isInRoot(f) {
			open[f] = true
		}
	}
	var failing []runner.Failure
	counts := map[runner.Failure]int{}
	for _, c := range r.report.Cases {
		if len(open) == 0 && c.Status != frame.TestFailed {
			continue
		}
		project := runner.Failure{Folder: r.folderOf(c), Runner: c.Source.Runner}
		test := project
		test.Suite, test.Name = c.Suite, c.Name
		delete(open, test)
		if c.Status != frame.TestFailed {
			continue
		}
		counts[project]++
		if counts[project] < runner.MaxRerun {
			failing = append(failing, test)
		} else {
			open[project] = true
		}
	}
	for _, p := range r.outcome.Projects {
		if p.Kind == frame.TestsError || p.Kind == frame.TestsTimedOut {
			open[runner.Failure{Folder: path.Join(r.site.folder(), p.Folder), Runner: p.Runner}] = true
		}
	}
	for f := range open {
		failing = append(failing, f)
	}
	return failing, err
}
