package lane

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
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
	r, own, err := l.newRun(ctx, c, args.Root)
	if err != nil {
		return nil, err
	}
	if args.Root == "" {
		if err := checkDefault(ctx, c, r.site, r.job.Worktrees); err != nil {
			return nil, err
		}
	}
	if filter.Files, err = filesIn(own, r.site, r.job.Worktrees, args.Files); err != nil {
		return nil, err
	}
	test, err := l.settingsAt(c, r.site)
	if err != nil {
		return nil, err
	}
	r.lane = queue.Lane{Key: r.site.repo(), Width: test.Width}
	if test.Scope.Machine {
		r.lane.Key = ""
	}
	r.job.Filter, r.job.Exclude = filter, test.Exclude
	r.job.Timeout = time.Duration(cmp.Or(args.Timeout, test.Timeout) * float64(time.Second))
	if args.History == frame.HistoryFailed {
		r.job.Failures, err = r.failuresInRoot()
		if err != nil || len(r.job.Failures) == 0 {
			r.nothingFailed = true
			return r, err
		}
	}
	if err := addOwnSubmodules(ctx, git.New(c.Env, r.site.top()), &r.job.Index); err != nil {
		return nil, err
	}
	if len(r.job.Below(r.site.root)) == 0 { // outside git, or in a folder that it ignores
		r.job.Index, err = runner.Walk(r.site.top(), r.site.root, isShared)
		if err != nil && len(test.Command) == 0 {
			return nil, err
		}
	}
	r.plan, err = r.job.Plan()
	if errors.Is(err, runner.ErrNoRunner) {
		return r, nil
	}
	return r, err
}

// FindsNoRunner reports whether a run in the caller's folder would find nothing to run. It starts nothing.
func (l *Lanes) FindsNoRunner(ctx context.Context, c Caller) bool {
	c.Permit = func() error { return nil }
	r, err := l.prepare(ctx, c, frame.RunTestsArgs{Root: c.Cwd})
	return err == nil && r.plan == nil
}

// newRun finds where the caller is, if that is known, and where its tests are to run. It reads that tree.
func (l *Lanes) newRun(ctx context.Context, c Caller, root string) (r *run, own site, err error) {
	if len(c.Env) == 0 {
		return nil, own, frame.Invalidf("env", "the call brings no environment for the tests; the client must send its own with the call")
	}
	r = &run{lanes: l, caller: c, reportPatterns: map[string]string{}}
	own, err = locate(ctx, c, c.Cwd)
	switch {
	case root != "":
		r.site, err = namedSite(ctx, c, own, root)
	case errors.Is(err, errNoFolder):
		err = frame.Invalidf("root", "your folder %q is unknown or gone, so there is no worktree to default to; give root", c.Cwd)
	default:
		r.site = own
	}
	if err != nil {
		return nil, own, err
	}
	r.job = &runner.Job{
		BuildFolder: l.builds.folderFor,
		Settings:    func(dir string) (settings.Test, error) { return l.read(settingsFile(c, r.site, dir)) },
	}
	if r.checkouts, r.job.Worktrees, err = worktreesOf(ctx, c, r.site); err != nil {
		return nil, own, err
	}
	r.before, r.known = r.readTree(ctx)
	r.job.Index = runner.Index{Top: r.site.top(), Files: r.before.Files, Links: r.before.Links, Submodules: r.before.Submodules}
	if root == "" {
		r.site.root, err = r.defaultRoot()
	}
	r.job.Root, r.job.Top, r.report.Root = r.site.root, r.site.top(), r.site.root
	return r, own, err
}

// defaultRoot is the top of the caller's worktree, unless the caller is inside
// a project of its own there. A named command outranks the runners found below it.
func (r *run) defaultRoot() (string, error) {
	dirs := r.site.upwards()
	for _, dir := range dirs {
		if test, err := r.job.Settings(dir); err != nil || len(test.Command) > 0 {
			return dir, err
		}
	}
	i := slices.IndexFunc(dirs, r.isProject)
	if i >= 0 {
		return dirs[i], nil
	}
	return r.site.top(), nil
}

func (r *run) isProject(dir string) bool {
	if r.site.inGit() {
		return runner.IsProject(r.job.Index, dir)
	}
	return runner.IsProject(runner.Glance(dir), dir)
}

// settingsFile returns the path of the settings that count for a folder of the tree.
func settingsFile(c Caller, at site, dir string) string {
	if inside, err := filepath.Rel(at.top(), dir); err == nil && c.SettingsFrom != "" {
		dir = filepath.Join(c.SettingsFrom, inside)
	}
	return filepath.Join(dir, settings.ProjectFile)
}

// settingsAt combines the root's settings with the worktree's and the user's, and fills in the defaults.
func (l *Lanes) settingsAt(c Caller, at site) (settings.Test, error) {
	test, rootErr := l.read(settingsFile(c, at, at.root))
	top, topErr := l.read(settingsFile(c, at, at.top()))
	user, userErr := l.read(l.config)
	if err := cmp.Or(rootErr, topErr, userErr); err != nil {
		return test, err
	}
	if len(user.Command) > 0 {
		return test, frame.Errorf(frame.Invalid, "settings %s: test.command belongs in a project's %s; move it there", l.config, settings.ProjectFile)
	}
	test.Timeout = cmp.Or(test.Timeout, top.Timeout, user.Timeout, c.DefaultTimeout, defaultTimeout)
	test.Width = cmp.Or(test.Width, top.Width, user.Width, 1)
	test.Exclude = excludedFolders(at, top, test)
	test.Scope.Machine = test.Scope.Machine || top.Scope.Machine || user.Scope.Machine
	if user.Scope.Machine {
		test.Width = min(test.Width, cmp.Or(user.Width, 1)) // the machine is not one project's to share out
	}
	return test, nil
}

// excludedFolders joins the patterns of the top and of the root, as paths from the top.
func excludedFolders(at site, top, root settings.Test) (patterns []string) {
	for _, pattern := range top.Exclude {
		patterns = append(patterns, path.Clean(pattern))
	}
	for _, pattern := range root.Exclude {
		patterns = append(patterns, path.Join(at.folder(), pattern))
	}
	return patterns
}

func isBadPattern(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err != nil || !filepath.IsLocal(pattern)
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
	case slices.ContainsFunc(test.Exclude, isBadPattern):
		return test, frame.Errorf(frame.Invalid, `settings %s: test.exclude takes folders inside the project, or patterns such as "examples/*"`, path)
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
