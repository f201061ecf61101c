// Package scratch finds what in a scratch folder must stay.
package scratch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// Repositories returns the worktrees at or below dir, and the repositories
// there that hold unsaved work or cannot be checked.
func Repositories(ctx context.Context, env program.Env, dir string) (kept []frame.Spared) {
	entries, _ := os.ReadDir(dir) // what cannot be read is moved as it is
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name })
	}
	isCheckout, isGitDir := has(".git"), has("HEAD") && trash.IsGitDir(dir)
	reason := ""
	if isCheckout || isGitDir {
		reason = unsavedWork(ctx, git.New(env, dir), dir, isCheckout)
	}
	for _, entry := range entries {
		if reason == "" && entry.IsDir() && ctx.Err() == nil {
			kept = append(kept, Repositories(ctx, env, filepath.Join(dir, entry.Name()))...)
		}
	}
	// A repository stays whole, since a submodule depends on the one around it.
	if (isCheckout || isGitDir) && len(kept) > 0 {
		reason = kept[0].Reason
	}
	if reason != "" {
		return []frame.Spared{{Path: dir, Reason: reason}}
	}
	return kept
}

// unsavedWork says why a checkout or a git directory must stay, or returns "".
func unsavedWork(ctx context.Context, g git.Git, dir string, isCheckout bool) (reason string) {
	var err error
	if isCheckout {
		reason, err = unsavedFiles(ctx, g.With("GIT_DIR="+filepath.Join(dir, ".git"), "GIT_WORK_TREE="+dir).Strict())
	} else {
		reason, err = unsavedCommits(ctx, g.With("GIT_DIR="+dir, "GIT_WORK_TREE="+dir))
	}
	if err != nil {
		return "it holds a repository that could not be checked: " + safetext.Excerpt(err.Error(), 300)
	}
	return reason
}

func unsavedFiles(ctx context.Context, g git.Git) (string, error) {
	gitDir, err := g.Path(ctx, "--git-dir")
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(filepath.Join(gitDir, "commondir")); err == nil {
		return "it is a worktree, which `bedsit worktree rm` removes", nil
	}
	changes, err := g.Run(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	if changes != "" || err != nil {
		return "it holds a repository with uncommitted changes", err
	}
	files, err := g.Fields(ctx, "ls-files", "-z", "-v")
	if slices.ContainsFunc(files, func(file string) bool { return !strings.HasPrefix(file, "H ") }) {
		return "it holds a repository whose files are marked assume-unchanged or skip-worktree", err
	}
	return "", err
}

func unsavedCommits(ctx context.Context, g git.Git) (string, error) {
	own, err := g.Run(ctx, "rev-list", "--max-count=1", "--all", "--not", "--remotes", "--")
	if own != "" || err != nil {
		return "it holds a repository with unpushed commits or a stash", err
	}
	list, err := g.Worktrees(ctx)
	if len(list) > 1 && slices.ContainsFunc(list[1:], func(w git.Worktree) bool { return !w.Prunable }) {
		return "it holds a repository that has worktrees", err
	}
	return "", err
}

// AllBut names everything in a folder except the paths that stay, as few names as cover it.
func AllBut(folder string, stay []string) ([]string, error) { return allBut(folder, "", stay) }

func allBut(folder, below string, stay []string) (names []string, err error) {
	dir := filepath.Join(folder, below)
	if slices.Contains(stay, dir) {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name, path := filepath.Join(below, entry.Name()), filepath.Join(dir, entry.Name())
		holdsOne := slices.ContainsFunc(stay, func(other string) bool { return files.Within(other, path) })
		if !holdsOne {
			names = append(names, name)
		} else if entry.IsDir() {
			more, err := allBut(folder, name, stay)
			if err != nil {
				return nil, err
			}
			names = append(names, more...)
		}
	}
	return names, err
}
