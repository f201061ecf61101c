package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// commitHooks are the hooks that see a commit before it is made, and may need the project's files.
var commitHooks = []string{"pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "pre-rebase"}

// laterHooks are the other hooks that a commit, a merge or a checkout can start.
var laterHooks = []string{"post-commit", "post-merge", "post-checkout", "post-rewrite", "pre-auto-gc"}

// bookkeepingHooks run at any change of a branch or an index, so also when a worktree is added or removed.
var bookkeepingHooks = []string{"post-index-change", "reference-transaction"}

// hasHook is true if git would run one of the named hooks in a checkout, or if that cannot be told.
func hasHook(ctx context.Context, g git.Git, names []string) bool {
	folder, err := g.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	// Newer gits also take hooks from their settings.
	configured, _ := g.Run(ctx, "config", "--get-regexp", `^hook\..*\.event$`) // it fails if there is none
	return err != nil || slices.ContainsFunc(names, func(name string) bool {
		info, err := os.Stat(filepath.Join(folder, name))
		return err == nil && info.Mode()&0o111 != 0 || strings.Contains(configured, name)
	})
}

// permitHooks waits until the caller may run the hooks of the checkouts. If they have none it needs no
// permission, and the returned git settings keep a hook that appears later from running.
func (c Caller) permitHooks(ctx context.Context, checkouts ...string) (settings []string, err error) {
	return c.permit(ctx, slices.Concat(commitHooks, laterHooks, bookkeepingHooks), checkouts...)
}

// permitBookkeeping waits until the caller may add or remove worktrees from a checkout.
func (c Caller) permitBookkeeping(ctx context.Context, checkout string) error {
	_, err := c.permit(ctx, bookkeepingHooks, checkout)
	return err
}

func (c Caller) permit(ctx context.Context, hooks []string, checkouts ...string) (settings []string, err error) {
	if c.MayRun == nil || c.Role == "" {
		return nil, nil
	}
	for _, root := range checkouts {
		if exists(root) && hasHook(ctx, git.New(c.Env, root), hooks) {
			return nil, c.MayRun(ctx, root)
		}
	}
	return []string{"core.hooksPath=" + os.DevNull}, nil
}
