package workspace

import (
	"context"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// maxSquashCandidates bounds the search for a squash commit that later ones changed again.
const maxSquashCandidates = 50

type standing int

const (
	unmerged standing = iota
	squashed
	merged
	inherited // no commit beyond the base
)

// judge compares commits with the place a worktree merges into.
type judge struct {
	git  git.Git
	base string
	name string
	tip  string // "" if there is no such place
	// doomed are branches about to be deleted, which keep nothing alive.
	doomed []string
}

// newJudge falls back on the main checkout's branch for a worktree with no target.
func (r *repository) newJudge(ctx context.Context, w record) (j judge, err error) {
	j = judge{git: r.store(), base: w.base, name: w.target, doomed: r.doomed}
	if w.byHand() && w.branch != "" { // nothing records where it was merged, so any other branch will do
		holders, _ := j.git.Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "--contains", git.Heads+w.branch, git.Heads) // it may have no commit
		for holder := range strings.FieldsSeq(holders) {
			if holder != w.branch {
				j.name = holder
			}
		}
	}
	if err := j.findTip(ctx); err != nil || j.tip != "" {
		return j, err
	}
	if j.name, err = j.git.Branch(ctx); err != nil || j.name == w.branch {
		j.name = ""
		return j, err
	}
	err = j.findTip(ctx)
	return j, err
}

func (j *judge) findTip(ctx context.Context) (err error) {
	if j.name == "" || slices.Contains(j.doomed, j.name) {
		return nil
	}
	if j.tip, err = j.git.Commit(ctx, git.Heads+j.name); j.tip == "" {
		j.tip = j.upstream(ctx)
	}
	return err
}

// upstream returns the target's commit on the remote, where a pull request lands first, or "".
func (j judge) upstream(ctx context.Context) string {
	// Git fails if none is set, and any other failure only makes the verdict stricter.
	tip, _ := j.git.Commit(ctx, j.name+"@{upstream}")
	if tip == "" {
		tip, _ = j.git.Commit(ctx, origin+j.name)
	}
	return tip
}

func (j judge) standing(ctx context.Context, commit string) (standing, error) {
	var tips []string
	if j.tip != "" {
		if yes, err := j.git.Contains(ctx, j.tip, commit); yes || err != nil {
			return merged, err
		}
		tips = append(tips, j.tip)
		if tip := j.upstream(ctx); tip != "" && tip != j.tip {
			if yes, err := j.git.Contains(ctx, tip, commit); yes || err != nil {
				return merged, err
			}
			tips = append(tips, tip)
		}
	}
	if j.base != "" {
		if yes, err := j.git.Contains(ctx, j.base, commit); yes || err != nil {
			return inherited, err
		}
	}
	for _, tip := range tips {
		if yes, err := squashedInto(ctx, j.git, tip, commit); yes || err != nil {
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
		if result, _, err := g.Preview(ctx, id, commit); result == tree || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// referenced reports whether a tag, or a branch that stays and is not among except, leads to commit.
func (j judge) referenced(ctx context.Context, commit string, except ...string) (bool, error) {
	args := []string{"rev-list", "--max-count=1", commit, "--not"}
	for _, branch := range slices.Concat(j.doomed, except) {
		args = append(args, "--exclude="+branch)
	}
	beyond, err := j.git.Run(ctx, append(args, "--branches", "--tags", "--remotes", "--")...)
	return beyond == "", err
}

func (j judge) complaint(branch string) string {
	if j.name == "" {
		return "unmerged commits on " + branch
	}
	return "commits on " + branch + " that are not merged into " + j.name
}
