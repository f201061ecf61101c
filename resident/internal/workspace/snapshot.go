package workspace

import (
	"context"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// trees returns what is staged in a checkout and what is on disk, ignored
// files aside. The checkout and its index are left as they are. If partial is
// true, what git cannot add, such as an unreadable file, is left out.
func (r *repository) trees(ctx context.Context, s checkoutStatus, partial bool) (staged, working string, err error) {
	if staged, err = r.stagedTree(ctx, s); err != nil {
		return "", "", err
	}
	g, err := r.privateIndex(ctx, s)
	if err != nil {
		return "", "", err
	}
	g = durable(g)
	_, err = g.Run(ctx, "add", "--all", "--sparse", "--ignore-errors")
	tolerated := partial && git.Exited(err, 1)
	if err != nil && !tolerated {
		return "", "", err
	}
	lossy, err := r.stripped(ctx, g, s.root, s.changed())
	if err == nil {
		err = addVerbatim(ctx, g, s.root, lossy)
	}
	if err != nil {
		return "", "", err
	}
	working, err = g.Run(ctx, "write-tree")
	return staged, working, err
}

// stagedTree leaves out the files in conflict, which no tree can hold. Their versions are in commits.
func (r *repository) stagedTree(ctx context.Context, s checkoutStatus) (string, error) {
	g, err := r.privateIndex(ctx, s)
	if err == nil && len(s.index.conflicts) > 0 {
		_, err = g.Input(nulTerminated(s.index.conflicts)).Run(ctx, "update-index", "--force-remove", "-z", "--stdin")
	}
	if err != nil {
		return "", err
	}
	return durable(g).Run(ctx, "write-tree")
}

// snapshot makes a commit shaped like a stash: its tree is the files on disk,
// its parents are head and a commit of the index. That one also keeps the others alive.
func (r *repository) snapshot(ctx context.Context, s checkoutStatus, head string, others []string, partial bool) (string, error) {
	staged, working, err := r.trees(ctx, s, partial)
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
	} else if in.attached && !indexMatches(ctx, store(r.git, w.gitDir), "HEAD") {
		return r.saveIndex(ctx, w, append([]string{in.head}, tips...))
	}
	switch {
	case len(in.changed()) > 0:
		return r.snapshot(ctx, in.checkoutStatus, in.head, tips, true) // the files themselves go to the trash
	case len(tips) == 0:
		return "", nil
	case len(tips) == 1:
		return tips[0], nil
	}
	return r.commitTree(ctx, tips[0]+"^{tree}", "Commits of a removed worktree", tips)
}

// saveIndex commits what was staged in a worktree whose folder is gone. Its index has the only copy.
func (r *repository) saveIndex(ctx context.Context, w record, parents []string) (string, error) {
	s := checkoutStatus{gitDir: w.gitDir, git: store(r.git, w.gitDir)}
	index, err := readIndex(ctx, s.git, w.path)
	if err != nil {
		return "", err
	}
	s.index.conflicts = index.conflicts
	tree, err := r.stagedTree(ctx, s)
	if err != nil {
		return "", err
	}
	return r.commitTree(ctx, tree, "Staged in "+w.path, parents)
}
