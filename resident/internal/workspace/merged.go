package workspace

import (
	"context"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// maxSquashCandidates bounds the search for a squash commit that later ones changed again.
const maxSquashCandidates = 50

type mergeStatus int

const (
	unmerged mergeStatus = iota
	squashed
	merged
	inherited // no commit beyond the base
)

// mergeCheck compares commits with the place a worktree merges into.
type mergeCheck struct {
	git  git.Git
	base string
	name string
	tip  string // "" if there is no such place
	// toDelete are branches about to be deleted, which keep nothing alive.
	toDelete []string
	// knownTips spares git a call for each of many worktrees with one target.
	knownTips map[string]string
}

// newMergeCheck falls back on the main checkout's branch for a worktree with no target.
func (r *repository) newMergeCheck(ctx context.Context, w record) (check mergeCheck, err error) {
	check = mergeCheck{git: r.store(), base: w.base, name: w.target, toDelete: r.toDelete, knownTips: r.targetTips}
	if w.byHand() && w.branch != "" { // nothing records where it was merged, so any other branch will do
		holders, _ := check.git.Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "--contains", git.Heads+w.branch, git.Heads) // it may have no commit
		for holder := range strings.FieldsSeq(holders) {
			if holder != w.branch {
				check.name = holder
			}
		}
	}
	if err := check.findTip(ctx); err != nil || check.tip != "" {
		return check, err
	}
	check.name, err = check.git.Branch(ctx)
	if err != nil || check.name == w.branch {
		check.name = ""
		return check, err
	}
	err = check.findTip(ctx)
	return check, err
}

func (check *mergeCheck) findTip(ctx context.Context) (err error) {
	if check.name == "" || slices.Contains(check.toDelete, check.name) {
		return nil
	}
	check.tip = check.knownTips[check.name]
	if check.tip == "" {
		check.tip, err = check.git.Commit(ctx, git.Heads+check.name)
	}
	if check.tip == "" {
		check.tip = check.upstream(ctx)
	}
	check.knownTips[check.name] = check.tip
	return err
}

// upstream returns the target's commit on the remote, where a pull request lands first, or "".
func (check mergeCheck) upstream(ctx context.Context) string {
	// Git fails if none is set, and any other failure only makes the check stricter.
	tip, _ := check.git.Commit(ctx, check.name+"@{upstream}")
	if tip == "" {
		tip, _ = check.git.Commit(ctx, origin+check.name)
	}
	return tip
}

func (check mergeCheck) statusOf(ctx context.Context, commit string) (mergeStatus, error) {
	var tips []string
	if check.tip != "" {
		yes, err := check.git.Contains(ctx, check.tip, commit)
		if yes || err != nil {
			return merged, err
		}
		tips = append(tips, check.tip)
		tip := check.upstream(ctx)
		if tip != "" && tip != check.tip {
			yes, err := check.git.Contains(ctx, tip, commit)
			if yes || err != nil {
				return merged, err
			}
			tips = append(tips, tip)
		}
	}
	if check.base != "" {
		yes, err := check.git.Contains(ctx, check.base, commit)
		if yes || err != nil {
			return inherited, err
		}
	}
	for _, tip := range tips {
		yes, err := squashedInto(ctx, check.git, tip, commit)
		if yes || err != nil {
			return squashed, err
		}
	}
	return unmerged, nil
}

// squashedInto reports whether merging commit into tip, or into one of its
// ancestors, would change nothing. That holds after a squash or a rebase.
func squashedInto(ctx context.Context, g git.Git, tip, commit string) (bool, error) {
	fork, err := g.Run(ctx, "merge-base", tip, commit)
	if git.Exited(err, 1) { // unrelated histories
		return false, nil
	} else if err != nil {
		return false, err
	}
	files, err := g.Fields(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", fork, commit)
	if len(files) == 0 { // commits that cancel out are in no other branch
		return false, err
	}
	const maxPaths = 100
	args := []string{"--literal-pathspecs", "rev-list", "--first-parent", "--reverse", "--no-commit-header", "--format=%H %T", tip, "^" + commit, "--"}
	touching, err := g.Run(ctx, append(args, files[:min(len(files), maxPaths)]...)...)
	if touching == "" {
		return false, err
	}
	candidates := strings.Split(touching, "\n")
	if len(candidates) > maxSquashCandidates {
		candidates = append(candidates[:maxSquashCandidates-1], candidates[len(candidates)-1])
	}
	for _, candidate := range candidates {
		id, tree, _ := strings.Cut(candidate, " ")
		result, err := g.Preview(ctx, id, commit)
		if result.Clean && result.Tree == tree || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// referenced reports whether a tag, or a branch that stays and is not among except, leads to commit.
func (check mergeCheck) referenced(ctx context.Context, commit string, except ...string) (bool, error) {
	args := []string{"rev-list", "--max-count=1", commit, "--not"}
	for _, branch := range slices.Concat(check.toDelete, except) {
		args = append(args, "--exclude="+branch)
	}
	beyond, err := check.git.Run(ctx, append(args, "--branches", "--tags", "--remotes", "--")...)
	return beyond == "", err
}

func (check mergeCheck) describe(branch string) string {
	if check.name == "" {
		return "unmerged commits on " + branch
	}
	return "commits on " + branch + " that are not merged into " + check.name
}
