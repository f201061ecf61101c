package land

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/lane"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// suiteTime is what a whole suite gets where no settings say. The lane's own default suits the few tests that an agent runs at a time.
const suiteTime = 30 * time.Minute

// withoutTests is the advice for a project in which no tests are found.
const withoutTests = "Land with --no-test, or in .bedsit.toml name a [test] command or set test = false under [land]."

// wantsTests follows the target's settings, which are in folder, and else the user's.
func (s *Feature) wantsTests(folder string) (bool, error) {
	for _, path := range []string{filepath.Join(folder, settings.ProjectFile), s.Place.Config()} {
		file, err := s.Settings.Read(path)
		if err != nil {
			return false, err
		}
		if file.Land.Test != nil {
			return *file.Land.Test, nil
		}
	}
	return true, nil
}

// lacksTests reports whether a worktree, as it stands, could not land for want of tests.
// Any other trouble is left for its landing to report.
func (s *Feature) lacksTests(ctx context.Context, who workspace.Caller, candidate workspace.Candidate) bool {
	target, err := s.worktrees.Manager.OpenTarget(ctx, who, []workspace.Candidate{candidate})
	if err != nil {
		return false
	}
	defer target.Close(ctx)
	folder, remove, err := target.Settings(ctx)
	defer remove()
	if err != nil {
		return false
	}
	wanted, err := s.wantsTests(folder)
	return wanted && err == nil && s.lanes.Lanes.FindsNoRunner(ctx, lane.Caller{Cwd: candidate.Path, Env: who.Env, SettingsFrom: folder})
}

// landPassing tests the whole chain and lands it. If that fails it halves the rest, landing each part that passes,
// until one landing fails on top of what has landed. Those after that one stay queued.
func (rd *round) landPassing(ctx context.Context) error {
	var failure frame.TestRun
	landed, failing := 0, len(rd.chain)+1 // the first landed have landed, and the first failing fail together
	for end := len(rd.chain); end > landed; end = (landed + failing) / 2 {
		part := rd.chain[landed:end]
		run, err := rd.test(ctx, part[len(part)-1].Commit, branchesOf(part)+" on "+rd.line.target)
		switch {
		case err != nil:
			return err
		case !run.Passed:
			failing, failure = end, run
			if run.Kind == frame.TestsTimedOut {
				err = rd.afterTimeout(ctx)
			}
		default:
			landed, rd.tested, rd.alone = end, part[len(part)-1].Commit, run
			err = rd.land(ctx, part)
		}
		if err != nil {
			return err
		}
	}
	if landed == len(rd.chain) {
		return nil
	}
	return rd.blame(ctx, rd.chain[landed], failure)
}

// afterTimeout finds out whether the suite is too slow or a branch makes it hang. In that case the
// runs that look for the branch get only a few times what the target needs.
func (rd *round) afterTimeout(ctx context.Context) error {
	if err := rd.testTarget(ctx); err != nil {
		return err
	}
	if rd.alone.Kind == frame.TestsTimedOut {
		return fmt.Errorf("the tests of %[1]s run out of time even with no branch on it; raise timeout under [test] in its .bedsit.toml, then land again\n%s",
			rd.line.target, lane.Text(rd.alone))
	}
	if rd.alone.Passed {
		rd.timeout = min(rd.timeout, 2*time.Minute+time.Duration(5*rd.alone.Seconds)*time.Second)
	}
	return nil
}

// testTarget makes sure that alone is the result of the target as it stands.
func (rd *round) testTarget(ctx context.Context) error {
	if rd.tested == rd.target.Base {
		return nil
	}
	run, err := rd.test(ctx, rd.target.Base, rd.line.target+" alone")
	if err == nil {
		rd.tested, rd.alone = rd.target.Base, run
	}
	return err
}

func (rd *round) targetFails() bool { return rd.tested == rd.target.Base && !rd.alone.Passed }

// blame fails a landing whose tests fail on top of the target, once it is known whether the target passes alone.
func (rd *round) blame(ctx context.Context, l *landing, failure frame.TestRun) error {
	if err := rd.testTarget(ctx); err != nil {
		return err
	}
	switch {
	case rd.target.Moved(ctx):
		return workspace.ErrTargetMoved
	case rd.targetFails() && hasNoTests(failure):
		rd.fail(ctx, l, frame.LandRefused, "No tests were found, and nothing lands untested unasked. "+withoutTests, nobody)
	case rd.targetFails() && !hasNoTests(rd.alone):
		cause := l.Target + " fails its tests alone"
		if rd.alone.Kind != frame.TestsFinished {
			cause = "The tests of " + l.Target + " alone do not run to their end in a fresh worktree"
		}
		rd.fail(ctx, l, frame.LandTestsFailed, cause+", so no branch is to blame. Mend that, then land again.\n"+lane.Text(rd.alone), nobody)
	default:
		rd.fail(ctx, l, frame.LandTestsFailed, fmt.Sprintf("The tests fail once it is merged into %s.\n%s", l.Target, lane.Text(failure)), itsWorker)
	}
	return nil
}

func hasNoTests(run frame.TestRun) bool {
	return len(run.Runners) == 0 || run.Kind == frame.TestsNoMatch
}

// test runs the whole suite on a commit, with the target's settings.
func (rd *round) test(ctx context.Context, commit, what string) (frame.TestRun, error) {
	rd.say("testing %s", what)
	dir, err := rd.target.Show(ctx, commit)
	if err != nil {
		return frame.TestRun{}, err
	}
	run, err := rd.lanes.Lanes.Run(ctx, lane.Caller{
		Role: frame.Sidecar, Cwd: dir, Env: rd.who.Env, SettingsFrom: rd.settings, DefaultTimeout: rd.timeout.Seconds(),
		Permit: func() error { return nil }, // each asker was allowed when it asked
		Progress: func(text string) {
			if strings.HasPrefix(text, frame.WaitingForLane) {
				rd.say("%s", text)
			} else {
				rd.say("testing %s", what)
			}
		},
	}, frame.RunTestsArgs{Root: dir})
	// The stage will be gone, so nobody should be sent there.
	run.Root, run.Next, run.Notes = "a temporary worktree", nil, append(run.Notes, rd.target.Missing...)
	if run.Kind == frame.TestsTimedOut {
		run.Next = []string{"If the suite needs longer, raise timeout under [test] in the .bedsit.toml of " + rd.line.target + "."}
	}
	return run, cmp.Or(err, ctx.Err())
}

func branchesOf(list []*landing) string {
	names := make([]string, len(list))
	for i, l := range list {
		names[i] = l.Branch
	}
	return strings.Join(names, ", ")
}
