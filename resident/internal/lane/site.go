package lane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/runner"
)

// A site is a folder and the checkout around it. Symbolic links are resolved.
type site struct {
	root     string
	checkout git.Checkout // zero outside git
}

func (s site) inGit() bool { return s.checkout.Root != "" }

// top is the top of the working tree. Outside git, each folder is a tree of its own.
func (s site) top() string {
	if !s.inGit() {
		return s.root
	}
	return s.checkout.Root
}

// repo is the same for all worktrees of a repository.
func (s site) repo() string {
	if !s.inGit() {
		return s.root
	}
	return s.checkout.CommonDir
}

// folder is the root's path from the top.
func (s site) folder() string {
	folder, _ := filepath.Rel(s.top(), s.root) // both are absolute
	return folder
}

func (s site) linked() bool {
	return s.inGit() && filepath.Dir(s.checkout.CommonDir) != s.checkout.Root
}

// upwards lists the root and the folders above it, as far as the top. Outside git
// it goes as far as they are the user's alone, since their settings name a command to run.
func (s site) upwards() []string {
	if s.inGit() {
		return runner.Upwards(s.root, s.top())
	}
	dirs := runner.Upwards(s.root, "/")
	i := slices.IndexFunc(dirs[1:], isShared)
	if i >= 0 {
		return dirs[:i+1]
	}
	return dirs
}

func isShared(dir string) bool {
	var stat unix.Stat_t
	return unix.Stat(dir, &stat) != nil || int(stat.Uid) != os.Getuid() || stat.Mode&unix.S_IWOTH != 0
}

var errNoFolder = errors.New("not an existing folder")

func locate(ctx context.Context, c Caller, dir string) (site, error) {
	root, err := peer.TruePath(dir)
	if err != nil || !filepath.IsAbs(dir) {
		return site{}, errNoFolder
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return site{}, errNoFolder
	}
	checkout, err := git.New(c.Env, root).Locate(ctx)
	if err != nil && !errors.Is(err, git.ErrNotRepository) {
		return site{}, frame.Errorf(frame.Invalid, "cannot tell which working tree %s is in: %v", root, err)
	}
	return site{root, checkout}, nil
}

// namedSite checks the root that a call names against the caller's own site, which is zero if unknown.
func namedSite(ctx context.Context, c Caller, own site, root string) (site, error) {
	path := filepath.Clean(root)
	if !filepath.IsAbs(path) {
		if own.root == "" {
			return site{}, frame.Invalidf("root", "root %q is relative, and your folder %q is unknown or gone; give an absolute path", root, c.Cwd)
		}
		path = filepath.Join(own.root, path)
	}
	named, err := locate(ctx, c, path)
	if errors.Is(err, errNoFolder) && c.FindWorktree != nil && !filepath.IsAbs(root) {
		if worktree, err := c.FindWorktree(ctx, root); err == nil {
			return namedSite(ctx, c, own, worktree)
		}
	}
	switch {
	case errors.Is(err, errNoFolder):
		return site{}, frame.Invalidf("root", "root %s is not an existing folder, nor the branch or role of a worktree; name one in the repository of %s, or leave root out", safetext.Cut(path, 1000), c.Cwd)
	case err != nil || !own.inGit():
		return named, err
	case named.repo() != own.repo():
		return site{}, frame.Invalidf("root", "root %s is not in the repository of your working tree %s; name a folder of that repository, or leave root out", named.root, own.top())
	case named.top() != own.top() && files.Within(path, own.top()) && !files.Within(path, named.top()):
		return site{}, wrongTree("root", path, own.top(), named.top()) // a link in the caller's tree leads out of it
	}
	return named, nil
}

// filesIn rewrites the files filter as paths from the root. A relative one starts
// at the caller's folder if it exists there, else at the root.
func filesIn(own, at site, trees runner.Worktrees, given []string) ([]string, error) {
	var relative []string
	for _, file := range given {
		path := runner.PathOf(file)
		if !filepath.IsAbs(path) {
			near := filepath.Join(own.root, path)
			if _, err := os.Stat(near); err == nil && own.checkout.Root == at.checkout.Root && files.Within(near, at.root) {
				path = near
			} else {
				path = filepath.Join(at.root, path)
			}
		}
		path = socket.Canonical(path)
		if err := checkInside(at, trees, path); err != nil {
			return nil, err
		}
		path, _ = filepath.Rel(at.root, path) // it is inside
		relative = append(relative, runner.Rebase(file, path))
	}
	return relative, nil
}

// noRunnerAdvice points to the project around a root that has none itself.
func (r *run) noRunnerAdvice() string {
	i := slices.IndexFunc(r.site.upwards()[1:], r.isProject)
	if i >= 0 {
		return fmt.Sprintf("The project is at %s. Use that root, and narrow the run with files.", r.site.upwards()[1+i])
	}
	return `Name the project's command in .bedsit.toml: under [test], command = ["./run-tests.sh"].`
}
