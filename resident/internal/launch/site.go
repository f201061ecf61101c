package launch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// A Site is the folder that an agent will run in.
type Site struct {
	Dir string
	// Checkout holds Dir. It is zero in a project without git.
	Checkout git.Checkout
	// Linked is true if it is another checkout than the project's own.
	Linked bool
}

// Sites finds where agents will run. It looks at checkouts for one caller, each only once.
// It is safe for concurrent use.
type Sites struct {
	env  program.Env
	seen *sync.Map // of git.Checkout, by folder
}

// NewSites returns a finder that knows nothing yet.
func NewSites(env program.Env) Sites { return Sites{env, new(sync.Map)} }

// checkout returns the checkout around dir, or the zero one.
func (s Sites) checkout(ctx context.Context, dir string) (git.Checkout, error) {
	if checkout, ok := s.seen.Load(dir); ok {
		return checkout.(git.Checkout), nil
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return git.Checkout{}, frame.Errorf(frame.InvalidRequest, "there is no folder %s to launch in", dir)
	}
	checkout, err := git.New(s.env, dir).Locate(ctx)
	if err != nil && !errors.Is(err, git.ErrNotRepository) {
		return checkout, frame.Errorf(frame.InvalidRequest, "cannot tell what is checked out in %s: %v", dir, err)
	}
	s.seen.Store(dir, checkout)
	return checkout, nil
}

// Home returns the folder that stands for a project when a worktree is chosen.
// That is the project, unless it is the root of a bare repository, which has no files.
func (s Sites) Home(ctx context.Context, project string) string {
	own, _ := s.checkout(ctx, project) // Choose reports a failure
	if own.Root != "" {
		return project
	}
	checkout, err := git.New(s.env, project).LocateProject(ctx)
	if err != nil {
		return project
	}
	s.seen.Store(checkout.Root, checkout)
	return checkout.Root
}

// Choose returns where an agent runs or, for a new worktree, where that is
// made from. here is the caller's folder, and own is true if project is the caller's.
func (s Sites) Choose(ctx context.Context, a frame.LaunchAgent, project, here string, own bool) (Site, error) {
	home, err := s.checkout(ctx, project)
	if err != nil {
		return Site{}, err
	}
	site := Site{Dir: project, Checkout: home}
	switch {
	case home.Root == "":
		if a.Branch != "" || a.Workspace != "" && a.Workspace != frame.InRoot {
			return site, frame.Errorf(frame.InvalidRequest, "%s is not in a git repository, so it has no branches or worktrees: launch at its root", project)
		}
	case a.Workspace == frame.InExistingWorktree:
		path := a.Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(here, path)
		}
		site, err = s.Worktree(ctx, project, path)
	case a.Workspace != frame.InRoot && own:
		// A caller that has wandered out of the repository has no checkout to share.
		at, lost := s.checkout(ctx, here)
		if lost == nil && at.CommonDir == home.CommonDir {
			site, err = siteIn(project, home, at)
		}
	}
	if err == nil && a.Workspace != frame.InNewWorktree && a.Branch != "" {
		err = expectBranch(site.Checkout, a.Branch)
	}
	return site, err
}

// Worktree returns the project's folder in the worktree whose root is path.
func (s Sites) Worktree(ctx context.Context, project, path string) (Site, error) {
	home, err := s.checkout(ctx, project)
	if err != nil {
		return Site{}, err
	}
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return Site{}, frame.Errorf(frame.InvalidRequest, "there is no worktree at %s: %v", path, err)
	}
	at, err := s.checkout(ctx, root)
	switch {
	case err != nil:
		return Site{}, err
	case at.CommonDir != home.CommonDir:
		return Site{}, frame.Errorf(frame.InvalidRequest, "%s is not a worktree of the repository of %s", root, project).
			WithFix("`git worktree list` there shows those")
	case at.Root != root:
		return Site{}, frame.Errorf(frame.InvalidRequest, "%s is inside a worktree: name its root, %s", root, at.Root)
	}
	return siteIn(project, home, at)
}

// siteIn finds, in the checkout at, the folder that project is in the checkout home.
func siteIn(project string, home, at git.Checkout) (Site, error) {
	below, err := filepath.Rel(home.Root, project)
	if err != nil {
		return Site{}, err
	}
	site := Site{Dir: filepath.Join(at.Root, below), Checkout: at, Linked: at.Root != home.Root}
	// On another branch the same name could be a link to anywhere.
	resolved, _ := filepath.EvalSymlinks(site.Dir)
	if resolved != site.Dir {
		return site, frame.Errorf(frame.InvalidRequest, "the worktree %s has no folder %s, where the project is: commit that folder, or choose another base", at.Root, below)
	}
	return site, nil
}

// Confirm refuses a site that is no longer as it was found earlier.
func (s Sites) Confirm(ctx context.Context, site Site) error {
	now, err := s.checkout(ctx, site.Dir)
	if err != nil {
		return err
	}
	if now.Root != site.Checkout.Root || now.CommonDir != site.Checkout.CommonDir {
		return frame.Errorf(frame.InvalidRequest, "%s has just become part of another checkout: launch again if that is right", site.Dir)
	}
	return expectBranch(now, site.Checkout.Branch)
}

func expectBranch(checkout git.Checkout, branch string) error {
	if checkout.Branch == branch {
		return nil
	}
	return frame.Errorf(frame.InvalidRequest, "%s is on %s, not on %s as expected; a launch never switches branches, so use new_worktree for another one",
		checkout.Root, describeHead(checkout.Branch), describeHead(branch))
}

func describeHead(branch string) string {
	if branch == "" {
		return "a detached HEAD"
	}
	return "branch " + safetext.Cut(branch, 200)
}
