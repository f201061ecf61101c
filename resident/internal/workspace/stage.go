package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// stagePrefix starts the name of a stage's folder, and of no worktree's.
const stagePrefix = ".stage-"

// A stage is a temporary worktree with a detached HEAD. Merges are made and tested there, so
// that the target's own checkout only ever moves forward to a finished commit.
type stage struct {
	path string
	git  git.Git
}

func (r *repository) stagePath(name string) string {
	return filepath.Join(r.folder, stagePrefix+name)
}

// isStage is true for the folder of a stage.
func (m *Manager) isStage(path string) bool {
	return within(path, m.root) && strings.HasPrefix(filepath.Base(path), stagePrefix)
}

// addStage replaces any stage of that name by one at commit. Source is a checkout of the repository.
// Without files the stage is an empty sparse checkout, which is enough for git, and runs no hook.
func (r *repository) addStage(ctx context.Context, name, source, commit string, files bool) (s stage, err error) {
	s.path = r.stagePath(name)
	s.git = withIdentity(ctx, r.git.In(source)).In(s.path).Strict().
		Config(parallelCheckout, "core.hooksPath="+os.DevNull, "rerere.enabled=false", "gc.auto=0", "maintenance.auto=false")
	if err := r.removeStage(s.path); err != nil {
		return s, err
	}
	if err := r.change(ctx, s.git.In(source), "worktree", "add", "--quiet", "--no-checkout", "--detach", s.path, commit); err != nil {
		return s, err
	}
	if s.git, err = prepare.ShareFilters(ctx, s.git, r.common, source, s.path); err != nil {
		return s, err
	}
	if files {
		return s, r.switchStage(ctx, s, commit)
	}
	s.git = s.git.Config("core.sparseCheckout=true", "core.sparseCheckoutCone=false")
	info := filepath.Join(git.LinkedDir(s.path), "info")
	// Git reads merge drivers from the attributes on disk.
	err = errors.Join(os.MkdirAll(info, 0o700), os.WriteFile(filepath.Join(info, "sparse-checkout"), []byte("!/*\n.gitattributes\n"), 0o600))
	if err != nil {
		return s, err
	}
	return s, r.switchStage(ctx, s, commit)
}

// withCommitHooks returns the stage with the hooks that check a commit. Those that
// announce one, such as post-merge, are left for the target's checkout.
func (r *repository) withCommitHooks(ctx context.Context, s stage) (stage, error) {
	theirs, err := r.git.In(s.path).Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	if err != nil {
		return s, err
	}
	ours := filepath.Join(git.LinkedDir(s.path), "bedsit-hooks")
	err = os.MkdirAll(ours, 0o700)
	for _, name := range commitHooks {
		script := fmt.Sprintf("#!/bin/sh\nunset GIT_CONFIG_PARAMETERS\n[ ! -x %[1]s ] || exec %[1]s \"$@\"\n", shellquote.Join(filepath.Join(theirs, name)))
		err = errors.Join(err, os.WriteFile(filepath.Join(ours, name), []byte(script), 0o700))
	}
	s.git = s.git.Config("core.hooksPath=" + ours)
	return s, err
}

// resetStage leaves nothing of a failed merge or of a test run but ignored files.
func (r *repository) resetStage(ctx context.Context, s stage, commit string) error {
	if strings.HasPrefix(operation(git.LinkedDir(s.path)), "rebase") {
		if err := r.change(ctx, s.git, "rebase", "--quit"); err != nil {
			return err
		}
	}
	if err := r.switchStage(ctx, s, commit); err != nil {
		return err
	}
	return r.change(ctx, s.git, "clean", "--quiet", "-ffd")
}

// switchStage does not use reset, which would move a branch that a test had switched to.
func (r *repository) switchStage(ctx context.Context, s stage, commit string) error {
	return r.change(ctx, s.git, "checkout", "--quiet", "--force", "--detach", commit)
}

// removeStage deletes a stage, if it is there. It holds nothing that is not in commits or cannot be made again.
func (r *repository) removeStage(path string) error {
	gitDir := r.registrations()[path]
	if gitDir != "" {
		if err := os.RemoveAll(gitDir); err != nil {
			return err
		}
		_ = os.Remove(filepath.Dir(gitDir)) // as git does once it is empty
	}
	return trash.RemoveAll(path)
}
