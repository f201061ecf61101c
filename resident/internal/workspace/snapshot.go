package workspace

import (
	"context"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// trees returns what is staged in a checkout and what is on disk, ignored
// files aside. The checkout and its index are left as they are.
func (r *repository) trees(ctx context.Context, s survey) (staged, working string, err error) {
	g, err := r.privateIndex(ctx, s)
	if err != nil {
		return "", "", err
	}
	g = durable(g)
	if !s.index.conflicted {
		if staged, err = g.Run(ctx, "write-tree"); err != nil {
			return "", "", err
		}
	}
	if _, err := g.Run(ctx, "add", "--all", "--sparse"); err != nil {
		return "", "", err
	}
	lossy, _, err := r.stripped(ctx, g, s.root, s.changed())
	if err == nil {
		err = addVerbatim(ctx, g, s.root, lossy)
	}
	if err != nil {
		return "", "", err
	}
	working, err = g.Run(ctx, "write-tree")
	if s.index.conflicted {
		staged = working
	}
	return staged, working, err
}

// snapshot makes a commit shaped like a stash: its tree is the files on disk,
// its parents are head and a commit of the index. That one also keeps the others alive.
func (r *repository) snapshot(ctx context.Context, s survey, head string, others []string) (string, error) {
	staged, working, err := r.trees(ctx, s)
	if err != nil {
		return "", err
	}
	index, err := r.commitTree(ctx, staged, "Staged in "+s.root, append([]string{head}, others...))
	if err != nil {
		return "", err
	}
	return r.commitTree(ctx, working, "Uncommitted work in "+s.root, []string{head, index})
}

// commitTree works without an identity or a signing key of the user's.
func (r *repository) commitTree(ctx context.Context, tree, message string, parents []string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", strings.ToValidUTF8(message, "?"), tree}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return asBedsit(durable(r.store())).Run(ctx, args...)
}

func asBedsit(g git.Git) git.Git {
	return g.With("GIT_AUTHOR_NAME=bedsit", "GIT_AUTHOR_EMAIL=bedsit@localhost", "GIT_COMMITTER_NAME=bedsit", "GIT_COMMITTER_EMAIL=bedsit@localhost")
}

// durable makes git sync loose objects and refs, which by default it does not.
// What it saves is about to be the only copy.
func durable(g git.Git) git.Git {
	return g.Config("core.fsync=loose-object,reference", "core.fsyncMethod=batch")
}

// pin keeps the saved commit from git's garbage collection.
func (r *repository) pin(ctx context.Context, w record) error {
	return r.change(ctx, durable(r.store()), "update-ref", w.recoveryRef(), w.saved)
}

func (r *repository) unpin(ctx context.Context, w record) error {
	if w.saved == "" {
		return nil
	}
	return r.change(ctx, r.store(), "update-ref", "-d", w.recoveryRef())
}

// save returns one commit that leads to all that would be lost, or "" if nothing would.
func (r *repository) save(ctx context.Context, w record, in inspection) (string, error) {
	tips := in.orphans
	if in.present {
		tips = append(tips, autostashes(in.gitDir)...)
	} else if g := durable(store(r.git, w.gitDir)); in.attached && !staged(ctx, g, "HEAD") {
		// The folder is gone, so its index has the only copy. One with conflicts makes no tree.
		if tree, err := g.Run(ctx, "write-tree"); err == nil {
			return r.commitTree(ctx, tree, "Staged in "+w.path, append([]string{in.head}, tips...))
		}
	}
	switch {
	case len(in.changed()) > 0:
		return r.snapshot(ctx, in.survey, in.head, tips)
	case len(tips) == 0:
		return "", nil
	case len(tips) == 1:
		return tips[0], nil
	}
	return r.commitTree(ctx, tips[0]+"^{tree}", "Commits of a removed worktree", tips)
}
