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
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/guard"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/history"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/queue"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/runner"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/tree"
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
	plan   *runner.Plan // nil if the root has no runner
	waited time.Duration

	report  report.Report
	outcome runner.Outcome
}

// perform runs the tests. The caller holds the lane.
func (r *run) perform(ctx context.Context, id string) (frame.TestRun, error) {
	r.report.Root = r.site.root
	temp := r.caller.Env.Get("TMPDIR")
	if !filepath.IsAbs(temp) {
		temp = "/tmp"
	}
	g, err := guard.New(ctx, r.lanes.fence, temp)
	if err != nil {
		return frame.TestRun{}, err
	}
	closeGuard := sync.OnceFunc(g.Close)
	defer closeGuard()
	log, err := r.lanes.logs.create(r.caller.Role)
	if err != nil {
		return frame.TestRun{}, err
	}
	r.plan.Env = git.CleanEnv(r.caller.Env).Without(socket.EnvTicket).With(
		socket.EnvRole+"="+r.caller.Role, "BEDSIT_SESSION="+r.caller.Session, runVariable+"="+id,
		"TMPDIR="+g.Temp, "TMP="+g.Temp, "TEMP="+g.Temp)

	before, known := r.readTree(ctx)
	took := r.execute(ctx, g, log)
	closeGuard()
	if err := log.close(); err != nil {
		r.report.Note("The log is incomplete: " + err.Error())
	}
	if ctx.Err() != nil {
		return frame.TestRun{}, ctx.Err()
	}
	var contents string
	if known {
		contents = r.testedContents(ctx, before)
	}
	result := r.result(before, r.label(contents))
	result.Seconds, result.Log = seconds(took), log.path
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
		text := fmt.Sprintf("running %s for %s", strings.Join(r.plan.Names(), ", "), time.Since(started).Round(time.Second))
		if summary := r.report.Summary(); summary != (frame.TestSummary{}) {
			text += ": " + counts(summary)
		}
		r.caller.Progress(frame.Excerpt(text, 200))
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

// isByproduct picks out the untracked files that runs leave even where git does not ignore them.
func (r *run) isByproduct(file string) bool {
	if isCache(file) {
		return true
	}
	if r.plan == nil || r.plan.Settings.JUnit == "" {
		return false
	}
	pattern := path.Join(r.site.folder(), r.plan.Settings.JUnit)
	isReport, _ := path.Match(pattern, file) // the pattern was checked with the plan
	inFolder, _ := path.Match(pattern+"/*.xml", file)
	return isReport || inFolder
}

// testedContents names what the run tested, or gives "" if the tree changed under it.
// A project or tag can select other code or settings under the same test names.
func (r *run) testedContents(ctx context.Context, before tree.State) string {
	after, known := r.readTree(ctx)
	if !known {
		return ""
	}
	if after.Fingerprint != before.Fingerprint {
		r.report.Note("Files in the working tree changed during the run.")
		return ""
	}
	return fmt.Sprintf("%x %s %s", before.Fingerprint, r.plan.Filter.Project, r.plan.Filter.Tags)
}

// label returns a label for each of the report's cases. A ledger that fails does not cost the result.
func (r *run) label(contents string) []frame.TestLabel {
	results, folder := make([]history.Result, len(r.report.Cases)), r.site.folder()
	for i, c := range r.report.Cases {
		results[i] = history.Result{Key: history.KeyOf(folder, c.Suite, c.Name), Failed: c.Status == frame.TestFailed}
	}
	labels, err := r.lanes.history.Label(history.Run{Repo: r.site.repo(), Tree: contents, Results: results, Interrupted: r.outcome.Interrupted})
	if err != nil {
		r.report.Note("The tests have no labels, because their history cannot be read or saved: " + err.Error())
		return make([]frame.TestLabel, len(results))
	}
	return labels
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
