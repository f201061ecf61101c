package land

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/lane"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// wantsTests follows the target's settings, and else the user's.
func (rd *round) wantsTests() (bool, error) {
	for _, path := range []string{filepath.Join(rd.settings, settings.ProjectFile), rd.Place.Config()} {
		file, err := rd.Settings.Read(path)
		if err != nil {
			return false, err
		}
		if file.Land.Test != nil {
			return *file.Land.Test, nil
		}
	}
	return true, nil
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
		default:
			if err := rd.land(ctx, part); err != nil {
				return err
			}
			landed, rd.passed = end, rd.target.Base
		}
	}
	if landed == len(rd.chain) {
		return nil
	}
	return rd.blame(ctx, rd.chain[landed], failure)
}

// blame fails a landing whose tests fail on top of the target, once it is known whether the target passes alone.
func (rd *round) blame(ctx context.Context, l *landing, failure frame.TestRun) error {
	base := rd.target.Base
	if base != rd.passed && base != rd.broken {
		run, err := rd.test(ctx, base, l.Target+" alone")
		if err != nil {
			return err
		}
		if run.Passed {
			rd.passed = base
		} else {
			rd.broken, rd.brokenRun = base, run
		}
	}
	switch {
	case rd.target.Moved(ctx):
		return workspace.ErrTargetMoved
	case base == rd.broken && hasNoTests(failure):
		rd.fail(ctx, l, frame.LandRefused, "No tests were found, and nothing lands untested unasked. Land with --no-test, "+
			"or in .bedsit.toml name a [test] command or set test = false under [land].", nobody)
	case base == rd.broken && !hasNoTests(rd.brokenRun):
		rd.fail(ctx, l, frame.LandTestsFailed, fmt.Sprintf("%s fails its tests alone, so no branch is to blame. Mend it, then land again.\n%s",
			l.Target, lane.Text(rd.brokenRun)), nobody)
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
		Role: frame.Sidecar, Cwd: dir, Env: rd.who.Env, SettingsFrom: rd.settings,
		Permit:   func() error { return nil }, // each asker was allowed when it asked
		Progress: func(text string) { rd.say("testing %s: %s", what, text) },
	}, frame.RunTestsArgs{Root: dir})
	// The lane's advice is about the stage, which will be gone.
	run.Next, run.Notes = nil, append(run.Notes, rd.target.Missing...)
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
