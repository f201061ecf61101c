package lane

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/queue"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/runner"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// Timeouts, in seconds.
const (
	defaultTimeout = 120
	maxTimeout     = 24 * 60 * 60
)

// prepare makes every decision that can refuse a call, and starts nothing.
func (l *Lanes) prepare(ctx context.Context, c Caller, args frame.RunTestsArgs) (*run, error) {
	filter := runner.Filter{Files: args.Files, Name: args.Name, Project: args.Project, Tags: args.Tags}
	if err := cmp.Or(c.Permit(), filter.Check(), checkTimeout("timeout", args.Timeout)); err != nil {
		return nil, err
	}
	if len(c.Env) == 0 {
		return nil, frame.Invalidf("env", "the call brings no environment for the tests; the client must send its own with the call")
	}
	own, at, err := l.sites(ctx, c, args.Root)
	if err != nil {
		return nil, err
	}
	trees, err := worktreesOf(ctx, c, at)
	if err == nil && args.Root == "" {
		err = checkDefault(ctx, c, at, trees)
	}
	if err != nil {
		return nil, err
	}
	if filter.Files, err = filesIn(own, at, trees, args.Files); err != nil {
		return nil, err
	}
	test, err := l.settingsAt(at)
	if err != nil {
		return nil, err
	}
	r := &run{lanes: l, caller: c, site: at, lane: queue.Lane{Key: at.repo(), Width: test.Width}}
	if test.Scope.Machine {
		r.lane.Key = ""
	}
	timeout := time.Duration(cmp.Or(args.Timeout, test.Timeout) * float64(time.Second))
	plan, err := runner.Job{Root: at.root, Top: at.top(), Worktrees: trees, Settings: test, Filter: filter, Timeout: timeout}.Plan()
	if errors.Is(err, runner.ErrNoRunner) {
		return r, nil
	}
	r.plan = &plan
	return r, err
}

// sites returns where the caller is, if that is known, and where its tests are to run.
func (l *Lanes) sites(ctx context.Context, c Caller, root string) (own, at site, err error) {
	own, err = locate(ctx, c, c.Cwd)
	switch {
	case root != "":
		at, err = namedSite(ctx, c, own, root)
	case errors.Is(err, errNoFolder):
		err = frame.Invalidf("root", "your folder %q is unknown or gone, so there is no worktree to default to; give root", c.Cwd)
	case err == nil:
		at = own
		at.root, err = l.defaultRoot(own)
	}
	return own, at, err
}

// defaultRoot is the top of the caller's worktree, unless the caller is inside
// a project of its own there. A named command outranks the runners found below it.
func (l *Lanes) defaultRoot(own site) (string, error) {
	dirs := own.upwards()
	for _, dir := range dirs {
		if test, err := l.read(filepath.Join(dir, settings.ProjectFile)); err != nil || len(test.Command) > 0 {
			return dir, err
		}
	}
	if i := slices.IndexFunc(dirs, runner.IsProject); i >= 0 {
		return dirs[i], nil
	}
	return own.top(), nil
}

// settingsAt combines the root's settings with the worktree's and the user's, and fills in the defaults.
func (l *Lanes) settingsAt(at site) (settings.Test, error) {
	test, rootErr := l.read(filepath.Join(at.root, settings.ProjectFile))
	top, topErr := l.read(filepath.Join(at.top(), settings.ProjectFile))
	user, userErr := l.read(l.config)
	if err := cmp.Or(rootErr, topErr, userErr); err != nil {
		return test, err
	}
	if len(user.Command) > 0 {
		return test, frame.Errorf(frame.Invalid, "settings %s: test.command belongs in a project's %s; move it there", l.config, settings.ProjectFile)
	}
	test.Timeout = cmp.Or(test.Timeout, top.Timeout, user.Timeout, defaultTimeout)
	test.Width = cmp.Or(test.Width, top.Width, user.Width, 1)
	if test.Scope.Machine = test.Scope.Machine || top.Scope.Machine || user.Scope.Machine; user.Scope.Machine {
		test.Width = min(test.Width, cmp.Or(user.Width, 1)) // the machine is not one project's to share out
	}
	return test, nil
}

func (l *Lanes) read(path string) (settings.Test, error) {
	file, err := l.settings.Read(path)
	if err != nil {
		return settings.Test{}, err
	}
	test := file.Test
	switch {
	case test.Width < 0:
		return test, frame.Errorf(frame.Invalid, "settings %s: test.width is %d; it must be at least 1", path, test.Width)
	case test.JUnit != "" && len(test.Command) == 0:
		return test, frame.Errorf(frame.Invalid, "settings %s: test.junit needs a test.command that writes the report", path)
	}
	return test, checkTimeout("settings "+path+": test.timeout", test.Timeout)
}

func checkTimeout(name string, seconds float64) error {
	if seconds >= 0 && seconds <= maxTimeout {
		return nil
	}
	return frame.Invalidf("timeout", "%s is %v; give a number of seconds up to %d", name, seconds, maxTimeout)
}
