package launch

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

const fetchTime = 10 * time.Minute

// source says which code an agent on another machine is to start from. No code travels with it.
type source struct {
	// Remotes are the project's git remotes as [remoteKey] gives them, with origin first.
	Remotes []string `json:"remotes"`
	// Name is the project's folder name, which decides between several clones.
	Name string `json:"name"`
	// Commit is the base, unless that is the tip of Origin, a branch of origin.
	Commit string `json:"commit,omitempty"`
	Origin string `json:"origin,omitempty"`
	// Chosen is true if the launcher named a base.
	Chosen bool `json:"chosen,omitempty"`
}

var (
	scpForm     = lazy.Regexp(`^(?:[^/]*@)?([^/:]+):(.*)$`)
	commitID    = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	credentials = lazy.Regexp(`://[^/\s]*@`)
)

// remoteKey makes the addresses of one repository alike, over ssh or https, and drops any credentials.
func remoteKey(address string) string {
	host, path := "", address
	parsed, err := url.Parse(address)
	scp := scpForm().FindStringSubmatch(address)
	switch {
	case strings.Contains(address, "://") && err == nil:
		host, path = parsed.Hostname(), parsed.Path
	case strings.Contains(address, "://"): // such as one whose password has a character that a URL may not
		_, rest, _ := strings.Cut(address, "://")
		host, path, _ = strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "/")
	case scp != nil:
		host, path = scp[1], scp[2]
	}
	return strings.ToLower(host + "/" + strings.TrimSuffix(strings.Trim(filepath.Clean("/"+path), "/"), ".git"))
}

type gitRemote struct{ name, key string }

// remotesOf returns a repository's remotes, with origin first.
func remotesOf(ctx context.Context, g git.Git) (remotes []gitRemote) {
	settings, _ := g.Fields(ctx, "config", "-z", "--get-regexp", `^remote\..*\.url$`) // it fails if there is none
	for _, setting := range settings {
		key, address, _ := strings.Cut(setting, "\n")
		r := gitRemote{strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url"), remoteKey(address)}
		if r.name == "origin" {
			remotes = slices.Insert(remotes, 0, r)
		} else {
			remotes = append(remotes, r)
		}
	}
	return remotes
}

// findSource resolves an agent's base in its launcher's checkout. The remark, if any, says what stays behind.
func findSource(ctx context.Context, by asker, a frame.LaunchAgent, machine string) (from source, remark string, err error) {
	sites := NewSites(git.CleanEnv(by.env))
	home := sites.Home(ctx, a.Project)
	if checkout, err := sites.checkout(ctx, home); err == nil && checkout.Root == "" {
		return from, "", frame.Errorf(frame.ProjectNotFound, "%s is not in a git repository, and code reaches %s only by git", a.Project, machine).
			WithFix("launch from a clone of a repository that %s has too", machine)
	}
	site, err := sites.Choose(ctx, a, home, by.Cwd, a.Project == by.Project)
	if err != nil {
		return from, "", err
	}
	g := git.New(sites.env, site.Dir)
	from = source{Name: filepath.Base(a.Project), Chosen: a.Base != ""}
	for _, r := range remotesOf(ctx, g) {
		from.Remotes = append(from.Remotes, r.key)
	}
	if len(from.Remotes) == 0 {
		return from, "", frame.Errorf(frame.ProjectNotFound, "%s has no git remote, and code reaches %s only through one", a.Project, machine).
			WithFix("push it to a remote, and clone that on %s", machine)
	}
	if a.FromOrigin {
		from.Origin = cmp.Or(a.Base, site.Checkout.Branch)
		return from, "", nil
	}
	switch {
	case a.Base != "":
		from.Commit, err = g.Commit(ctx, a.Base)
	case a.Branch != "":
		from.Commit, err = firstCommit(ctx, g, git.Heads+a.Branch, "refs/remotes/origin/"+a.Branch, "HEAD")
	default:
		from.Commit = site.Checkout.Head
	}
	if from.Commit == "" {
		return from, "", cmp.Or(err, error(frame.Invalidf("base", "%.200q names no commit in %s", cmp.Or(a.Base, "HEAD"), site.Dir).WithFix("commit or fetch first")))
	}
	if from.Commit != site.Checkout.Head {
		return from, "", nil
	}
	changes, err := g.Run(ctx, "--no-optional-locks", "status", "--porcelain")
	if changes != "" {
		remark = fmt.Sprintf("The uncommitted changes in %s did not go to %s, which starts from commit %.12s.", site.Checkout.Root, machine, from.Commit)
	}
	return from, remark, err
}

func firstCommit(ctx context.Context, g git.Git, revisions ...string) (commit string, err error) {
	for _, revision := range revisions {
		if commit, err = g.Commit(ctx, revision); commit != "" || err != nil {
			break
		}
	}
	return commit, err
}

// clone is a project here that has the code of a [source].
type clone struct {
	project string
	git     git.Git
	// remotes names those that it shares with the launcher's.
	remotes []string
}

// findClone returns the best of the projects that share a remote with the source: by the earliest remote, and then by name.
func (from source) findClone(ctx context.Context, env program.Env, projects []string) (best clone, err error) {
	bestRank := -1
	for _, project := range projects {
		c, rank := clone{project: project, git: git.New(env, project)}, -1
		for _, r := range remotesOf(ctx, c.git) {
			at := slices.Index(from.Remotes, r.key)
			if at >= 0 {
				c.remotes, rank = append(c.remotes, r.name), max(rank, 2*(len(from.Remotes)-at))
			}
		}
		if rank > 0 && filepath.Base(project) == from.Name {
			rank++
		}
		if rank > bestRank {
			best, bestRank = c, rank
		}
	}
	if bestRank < 0 {
		return best, frame.Errorf(frame.ProjectNotFound, "no shared project has the git remote %s", safetext.Excerpt(strings.Join(from.Remotes, " or "), 500)).
			WithFix("a person can clone it there, and run `bedsit ls` once in the clone")
	}
	return best, nil
}

// baseFor gets a source's commit into a clone, and returns the base for a new worktree: that, or "" to go on with a branch that exists.
func (s *Feature) baseFor(ctx context.Context, c clone, from source, branch string) (string, error) {
	if !commitID().MatchString(from.Commit) {
		return "", frame.Invalidf("base", "%.80q is no commit id", from.Commit)
	}
	select {
	case s.fetching <- struct{}{}:
		defer func() { <-s.fetching }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if err := c.fetch(ctx, from.Commit); err != nil || branch == "" || from.Chosen {
		return from.Commit, err
	}
	tip, err := c.git.Commit(ctx, git.Heads+branch)
	if tip == "" {
		return from.Commit, err
	}
	contains, err := c.git.Contains(ctx, tip, from.Commit)
	if err == nil && !contains {
		err = frame.Errorf(frame.Conflict, "the branch %s exists already, and lacks your commit %.12s", branch, from.Commit).WithFix("name another branch")
	}
	return "", err
}

// fetch asks for the branches and then for the commit itself, which a clone of one branch would not get otherwise.
func (c clone) fetch(ctx context.Context, commit string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	g := c.git.With("GIT_TERMINAL_PROMPT=0")
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"}
	has := func() bool {
		found, _ := g.Commit(ctx, commit) // a failure counts as no
		return found != ""
	}
	var failure error
	for _, remote := range c.remotes {
		if !has() {
			_, err := g.Run(ctx, append(slices.Clone(fetch), remote)...)
			failure = cmp.Or(failure, err)
		}
		if !has() {
			_, _ = g.Run(ctx, append(slices.Clone(fetch), remote, commit)...) // it fails if the commit was never pushed
		}
	}
	switch {
	case has():
		return nil
	case failure != nil:
		return frame.Errorf(frame.CommitNotFound, "%s lacks commit %.12s, and could not fetch: %s", c.project, commit, safetext.Excerpt(credentials().ReplaceAllString(failure.Error(), "://"), 1000)).
			WithFix("a person can make `git fetch` work there")
	}
	return frame.Errorf(frame.CommitNotFound, "commit %.12s is not in %s, nor on its remote", commit, c.project).WithFix("push it first, or give a base that is pushed")
}
