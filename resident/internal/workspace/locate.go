package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// outside is the refusal of a caller that is in no repository.
type outside struct{ refusal error }

func (o outside) Error() string   { return o.refusal.Error() }
func (o outside) Unwrap() []error { return []error{o.refusal, git.ErrNotRepository} }

// locate finds the caller's checkout. In the folder of a bare repository, see [git.Git.LocateProject].
func locate(ctx context.Context, c Caller) (git.Checkout, error) {
	here, err := git.New(c.Env, c.Dir).LocateProject(ctx)
	if errors.Is(err, git.ErrNotRepository) {
		return here, outside{frame.Errorf(frame.Invalid, "%s is not inside a git checkout; worktrees need one, so go to the project's folder", c.Dir)}
	}
	gone := git.LinkedDir(c.Dir)
	if err != nil && gone != "" && !exists(gone) {
		return here, refusef("the repository of %s is no longer at %s; if the project has moved, run `bedsit worktree ls` in its new folder", c.Dir, filepath.Dir(filepath.Dir(gone)))
	}
	return here, err
}

// locate also notices that the caller's project has moved.
func (m *Manager) locate(ctx context.Context, c Caller) (git.Checkout, error) {
	here, err := locate(ctx, c)
	if err != nil {
		return here, err
	}
	return here, m.followMove(ctx, c, here.CommonDir)
}

// followMove reconnects the worktrees that the repository at common had under an earlier path.
// A copy of a project gets none of them, since they still belong to the original.
func (m *Manager) followMove(ctx context.Context, c Caller, common string) error {
	others, err := m.records(`repository != ? AND git_dir != ''`, common)
	if err != nil {
		return err
	}
	for _, was := range others {
		w := was
		w.repository, w.gitDir = common, filepath.Join(common, "worktrees", filepath.Base(was.gitDir))
		if !registered(w.gitDir, w.path) || exists(was.gitDir) && git.LinkedDir(w.path) != w.gitDir {
			continue
		}
		w.source = movedPath(was.source, was.repository, common)
		if err := m.relink(ctx, git.New(c.Env, common), was, w); err != nil {
			return refusef("the project has moved, and its worktree %s could not be connected to it again: %v", w.path, err)
		}
	}
	return nil
}

// movedPath returns where path is now, if it has moved along with the repository.
func movedPath(path, from, to string) string {
	if path == from {
		return to
	}
	if exists(path) || !within(path, filepath.Dir(from)) {
		return path
	}
	return filepath.Dir(to) + path[len(filepath.Dir(from)):]
}

// relink can be repeated, and changes the ledger last.
func (m *Manager) relink(ctx context.Context, g git.Git, was, w record) error {
	if exists(w.path) {
		if _, err := g.Run(ctx, "worktree", "repair", w.path); err != nil {
			return err
		}
	}
	// Git repairs no submodule.
	for _, module := range submoduleRepositories(w.gitDir) {
		config := filepath.Join(module, "config")
		checkout, _ := g.In("/").Run(ctx, "config", "--file", config, "core.worktree") // "" if it is not checked out
		if !filepath.IsAbs(checkout) {
			checkout = filepath.Join(was.gitDir+module[len(w.gitDir):], checkout)
		}
		if !within(checkout, w.path) || !isPlainFile(filepath.Join(checkout, ".git")) {
			continue
		}
		if err := os.WriteFile(filepath.Join(checkout, ".git"), []byte("gitdir: "+module+"\n"), 0o644); err != nil {
			return err
		}
		back, _ := filepath.Rel(module, checkout) // both are absolute
		if _, err := g.In("/").Run(ctx, "config", "--file", config, "core.worktree", back); err != nil {
			return err
		}
	}
	if err := m.ports.Moved(w.gitDir); err != nil {
		return err
	}
	return m.ledger.Do(func(tx *ledger.Tx) error {
		tx.Exec(`UPDATE worktrees SET repository = ?, git_dir = ?, source = ? WHERE path = ? AND repository = ?`,
			w.repository, w.gitDir, w.source, w.path, was.repository)
		return nil
	})
}

// InRepository is true if dir is in a checkout of the repository with that common directory. It runs no git.
func InRepository(dir, common string) bool {
	top := topOf(dir)
	return top != "" && within(git.Dir(top), common)
}

// InLinkedWorktree is true if dir is in a checkout other than its repository's main one. It runs no git.
func InLinkedWorktree(dir string) bool {
	top := topOf(dir)
	return top != "" && files.Exists(filepath.Join(git.Dir(top), "commondir"))
}

// topOf returns the top folder of the checkout that holds dir, or "".
func topOf(dir string) string { return files.CheckoutTop(socket.Canonical(dir)) }
