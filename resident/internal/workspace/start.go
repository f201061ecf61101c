package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

const (
	remotes       = "refs/remotes/"
	origin        = remotes + "origin/"
	maxBranchName = 200
	fetchTimeout  = 5 * time.Minute
	askTimeout    = 5 * time.Second
)

// start is where a new worktree begins.
type start struct {
	commit string
	target string
	exists bool   // the branch is already there
	tracks string // or else it is origin's, and this is its ref
}

// plainBranchName matches names that are valid without asking git.
var plainBranchName = lazy.Regexp(`^[\w-]+(/[\w-]+)*$`)

func checkBranchName(ctx context.Context, g git.Git, field, name string) error {
	bad := frame.Invalidf(field, "%q is no valid branch name; use one such as fix/login", safetext.Cut(name, maxBranchName))
	if name == "" || len(name) > maxBranchName || name == "HEAD" || name == "@" || name[0] == '-' ||
		strings.HasPrefix(name, "refs/") || strings.ContainsRune(name, 0) {
		return bad
	}
	if plainBranchName().MatchString(name) {
		return nil
	}
	// Not --branch, which would expand @{-1}.
	_, err := g.Run(ctx, "check-ref-format", git.Heads+name)
	if git.Exited(err, 1) {
		return bad
	}
	return err
}

func (r *repository) chooseStart(ctx context.Context, here git.Checkout, req AddRequest) (start, error) {
	g := r.git.In(here.Root)
	tip, err := g.Commit(ctx, git.Heads+req.Branch)
	if err != nil {
		return start{}, err
	}
	chosen := req.Base != "" || req.FromOrigin
	if tip != "" {
		if chosen {
			return start{}, refusef("the branch %s already exists, so it cannot be given a base; leave the base out to check it out as it is, or choose another name", req.Branch)
		}
		if err := refuseCheckedOut(ctx, g, req.Branch); err != nil {
			return start{}, err
		}
	}
	if here.Root != here.CommonDir { // a bare repository has no folder to keep it for
		if err := refuseDefaultBranch(ctx, g, req.Branch); err != nil {
			return start{}, err
		}
	}
	switch {
	case tip != "":
		return start{commit: tip, exists: true}, nil
	case req.FromOrigin:
		return r.startFromOrigin(ctx, g, cmp.Or(strings.TrimPrefix(req.Base, "origin/"), here.Branch))
	case chosen:
		return startFromBase(ctx, g, req.Base, here.Branch)
	}
	tip, err = g.Commit(ctx, origin+req.Branch)
	if tip != "" || err != nil {
		return start{commit: tip, tracks: origin + req.Branch}, err
	}
	return start{commit: here.Head, target: here.Branch}, nil
}

func refuseCheckedOut(ctx context.Context, g git.Git, branch string) error {
	list, err := g.Worktrees(ctx)
	for _, w := range list {
		if w.Branch == branch && w.Prunable {
			return refusef("the branch %s is checked out in %s, whose folder is gone; remove that worktree first", branch, w.Path)
		} else if w.Branch == branch {
			return refusef("the branch %s is already checked out in %s; work there, or choose another name", branch, w.Path)
		}
	}
	return err
}

// refuseDefaultBranch keeps that branch free for the project's own folder.
func refuseDefaultBranch(ctx context.Context, g git.Git, branch string) error {
	names, err := g.Run(ctx, "remote")
	for remote := range strings.FieldsSeq(names) {
		isDefault, err := isDefaultOf(ctx, g, remote, branch)
		if err != nil {
			return err
		}
		if isDefault {
			return refusef("%s is the default branch of %s, and a worktree would keep it from the project's own folder; add a new branch with %s as its base", branch, remote, branch)
		}
	}
	return err
}

func isDefaultOf(ctx context.Context, g git.Git, remote, branch string) (bool, error) {
	prefix := remotes + remote + "/"
	known, err := g.Run(ctx, "symbolic-ref", "--quiet", prefix+"HEAD")
	if !git.Exited(err, 1) {
		return known == prefix+branch, err
	}
	// Only a clone is sure to have recorded the default, so the remote must be asked.
	tip, err := g.Commit(ctx, prefix+branch)
	if tip == "" {
		return false, err
	}
	asking, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answer, _ := g.Run(asking, "ls-remote", "--symref", "--", remote, "HEAD") // it may be out of reach
	if strings.HasPrefix(answer, "ref: ") {
		return strings.HasPrefix(answer, "ref: "+git.Heads+branch+"\t"), nil
	}
	return slices.Contains([]string{"main", "master", "trunk"}, branch), nil
}

// startFromBase merges back into the base if that is a branch here, and else into current.
func startFromBase(ctx context.Context, g git.Git, base, current string) (start, error) {
	name := strings.TrimPrefix(base, git.Heads)
	if checkBranchName(ctx, g, "base", name) == nil { // and so not main~2
		tip, err := g.Commit(ctx, git.Heads+name)
		if tip != "" || err != nil {
			return start{commit: tip, target: name}, err
		}
	}
	commit, err := g.Commit(ctx, base)
	if commit == "" {
		return start{}, cmp.Or(err, error(frame.Invalidf("base", "%q names no commit in this repository; fetch it, or start from origin", safetext.Cut(base, maxBranchName))))
	}
	if name, ok := strings.CutPrefix(base, "origin/"); ok && checkBranchName(ctx, g, "base", name) == nil {
		return start{commit: commit, target: name}, nil
	}
	return start{commit: commit, target: current}, nil
}

func (r *repository) startFromOrigin(ctx context.Context, g git.Git, branch string) (start, error) {
	if branch == "" {
		return start{}, frame.Invalidf("base", "HEAD is detached, so name the branch of origin to start from as the base")
	}
	if err := checkBranchName(ctx, g, "base", branch); err != nil {
		return start{}, err
	}
	if _, err := g.Run(ctx, "remote", "get-url", "origin"); git.Exited(err, 2) {
		return start{}, refusef("this repository has no remote named origin; start from a local base instead")
	}
	fetching, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	err := g.Change(fetching, r.lock, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
		"origin", "+"+git.Heads+branch+":"+origin+branch)
	if err != nil {
		return start{}, refusef("could not fetch %s from origin, so nothing was added: %v", branch, err)
	}
	commit, err := g.Commit(ctx, origin+branch)
	return start{commit: commit, target: branch}, err
}
