package lane

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/guard"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/history"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/queue"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/runner"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/tree"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
)

const (
	progressEvery = time.Second
	treeTimeout   = time.Minute // a git that hangs must not hold the lane
)

// A run is one call that has passed its checks.
type run struct {
	lanes  *Lanes
	caller Caller
	site   site
	lane   queue.Lane
	// checkouts are the repository's other worktrees.
	checkouts []git.Worktree
	job       *runner.Job
	plan      *runner.Plan // nil if there is nothing to run
	waited    time.Duration
	// before is the tree as the run found it. Known is false outside git, or if git failed.
	before         tree.State
	known          bool
	reportPatterns map[string]string
	// nothingFailed is true if the call asks for the last failures, and there are none.
	nothingFailed bool

	report  report.Report
	outcome runner.Outcome
}

// perform runs the tests. The caller holds the lane.
func (r *run) perform(ctx context.Context, id string) (frame.TestRun, error) {
	temp := r.caller.Env.Get("TMPDIR")
	if !filepath.IsAbs(temp) {
		temp = "/tmp"
	}
	g, err := guard.New(ctx, r.lanes.runLock, temp)
	if err != nil {
		return frame.TestRun{}, err
	}
	closeGuard := sync.OnceValue(g.Close)
	defer closeGuard() //nolint:errcheck // a run that gets as far as a result reports it
	log, err := r.lanes.logs.create(r.caller.Role)
	if err != nil {
		return frame.TestRun{}, err
	}
	r.plan.Env = git.CleanEnv(prepare.WithPort(r.caller.Env, r.site.root)).Without(socket.EnvTicket).With(
		socket.EnvRole+"="+r.caller.Role, "BEDSIT_SESSION="+r.caller.Session, runVariable+"="+id,
		"TMPDIR="+g.Temp, "TMP="+g.Temp, "TEMP="+g.Temp)

	var meanwhile sync.WaitGroup
	var siblings []sibling
	meanwhile.Go(func() { siblings = r.readSiblings(ctx) })
	took := r.execute(ctx, g, log)
	if err := closeGuard(); err != nil {
		r.report.Fail("The run has not ended: "+err.Error(), "")
	}
	meanwhile.Wait()
	if err := log.close(); err != nil {
		r.report.Note("The log is incomplete: " + err.Error())
	}
	if ctx.Err() != nil {
		return frame.TestRun{}, ctx.Err()
	}
	contents := r.testedContents(ctx)
	labels := r.label(contents)
	result := r.result(labels, changedPaths(siblings))
	result.Seconds, result.Log, result.Ended = seconds(took), log.path, frame.Timestamp(time.Now())
	if err := r.remember(result, labels, contents, siblings); err != nil {
		result.Notes = append(result.Notes, safetext.Excerpt("The result cannot be saved: "+err.Error(), 1000))
	}
	r.lanes.builds.removeUnused()
	return result, nil
}

func (r *run) execute(ctx context.Context, g *guard.Guard, log io.Writer) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, r.plan.Timeout)
	started := time.Now()
	var ticker sync.WaitGroup
	ticker.Go(func() { r.showProgress(ctx, started) })
	defer ticker.Wait()
	defer cancel()
	r.outcome = r.plan.Run(ctx, g, log, &r.report)
	return time.Since(started)
}

func (r *run) showProgress(ctx context.Context, started time.Time) {
	for ticks := time.Tick(progressEvery); ; {
		text := fmt.Sprintf("%s %s for %s", frame.RunningTests, strings.Join(r.plan.Names(), ", "), time.Since(started).Round(time.Second))
		summary := r.report.Summary()
		if summary != (frame.TestSummary{}) {
			text += ": " + counts(summary)
		}
		r.caller.Progress(safetext.Excerpt(text, 200))
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// readTree takes a tree that it cannot read for a dirty one.
func (r *run) readTree(ctx context.Context) (state tree.State, known bool) {
	if !r.site.inGit() {
		return tree.State{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, treeTimeout)
	defer cancel()
	state, err := tree.Read(ctx, git.New(r.caller.Env, r.site.top()), r.site.top(), r.isByproduct)
	if err != nil {
		r.report.Note("The working tree cannot be compared with its commit: " + err.Error())
		return tree.State{Dirty: true}, false
	}
	return state, true
}

func isCache(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool { return name == "__pycache__" || name == "node_modules" })
}

// isByproduct picks out the untracked files that are no part of the tree, even where git
// does not ignore them: caches, other worktrees and the reports of configured commands.
func (r *run) isByproduct(file string) bool {
	if isCache(file) || slices.Contains(r.job.Worktrees, filepath.Join(r.site.top(), file)) {
		return true
	}
	for _, dir := range runner.Upwards(filepath.Join(r.site.top(), path.Dir(file)), r.site.top()) {
		pattern := r.reportPattern(dir)
		if pattern == "" {
			continue
		}
		inside, _ := filepath.Rel(dir, filepath.Join(r.site.top(), file)) // both are absolute
		isReport, _ := path.Match(path.Clean(pattern), inside)            // the plan refuses a broken pattern
		inFolder, _ := path.Match(path.Join(pattern, "*.xml"), inside)
		return isReport || inFolder
	}
	return false
}

// reportPattern returns a folder's test.junit. It is asked for every untracked file.
func (r *run) reportPattern(dir string) string {
	if _, known := r.reportPatterns[dir]; !known {
		test, _ := r.job.Settings(dir) // the plan refuses broken settings
		r.reportPatterns[dir] = test.JUnit
	}
	return r.reportPatterns[dir]
}

// testedContents returns the fingerprint of what the run tested, or "" if that is unknown or changed under it.
func (r *run) testedContents(ctx context.Context) string {
	if !r.known {
		return ""
	}
	after, known := r.readTree(ctx)
	if !known {
		return ""
	}
	if after.Fingerprint != r.before.Fingerprint {
		r.report.Note("Files in the working tree changed during the run.")
		return ""
	}
	return contentsOf(after)
}

func contentsOf(state tree.State) string { return fmt.Sprintf("%x", state.Fingerprint) }

// folderOf returns the path from the top of the tree to a test's project.
func (r *run) folderOf(c report.Case) string { return path.Join(r.site.folder(), c.Source.Folder) }

// label returns a label for each of the report's cases. A ledger that fails does not cost the result.
func (r *run) label(contents string) []frame.TestLabel {
	if contents != "" { // a project or tag can select other code or settings under the same test names
		contents = fmt.Sprintf("%s %s %s", contents, r.plan.Filter.Project, r.plan.Filter.Tags)
	}
	results := make([]history.Result, len(r.report.Cases))
	var source *report.Source
	var folder string
	for i, c := range r.report.Cases {
		if c.Source != source {
			source, folder = c.Source, r.folderOf(c)
		}
		results[i] = history.Result{Key: history.KeyOf(folder, c.Suite, c.Name), Failed: c.Status == frame.TestFailed, Retried: c.Retried}
	}
	labels, err := r.lanes.history.Label(history.Run{Repo: r.site.repo(), Tree: contents, Results: results, Interrupted: r.outcome.Interrupted})
	if err != nil {
		r.report.Note("The tests have no labels, because their history cannot be read or saved: " + err.Error())
		return make([]frame.TestLabel, len(results))
	}
	return labels
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
