package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// maxSquashCandidates bounds the search for a squash commit that later ones changed again.
const maxSquashCandidates = 50

// history is what would become of a worktree's commits if it were removed.
type history struct {
	head string
	// unmerged describes the commits that stand in the way.
	unmerged []string
	// orphans are tips that need a recovery ref: unmerged ones, and the originals of a squash.
	orphans []string
	// doomedTip is set if the branch is to be deleted.
	doomedTip string
}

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
	if yes, err := j.git.Contains(ctx, j.base, commit); yes || err != nil {
		return inherited, err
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

// readHistory judges the worktree's branch, its HEAD, and commits left behind on a detached HEAD.
func (r *repository) readHistory(ctx context.Context, w record, attached, present bool) (h history, err error) {
	j, err := r.newJudge(ctx, w)
	if err != nil {
		return h, err
	}
	tip, err := j.git.Commit(ctx, git.Heads+w.branch)
	if err == nil && tip != "" {
		err = h.judgeBranch(ctx, j, w, tip, present)
	}
	if err != nil || !attached {
		return h, err
	}
	g := store(r.git, w.gitDir)
	if h.head, err = g.Commit(ctx, "HEAD"); err != nil || h.head == "" {
		return h, err
	}
	loose, err := leftBehind(ctx, g)
	if err != nil {
		return h, err
	}
	if h.head != tip {
		current, err := g.Branch(ctx)
		if err != nil {
			return h, err
		}
		if current == "" {
			loose = append(loose, h.head)
		} else if _, err := h.judge(ctx, j, h.head, j.complaint(current)); err != nil {
			return h, err
		}
	}
	return h, h.judgeLoose(ctx, j, loose)
}

func (j judge) complaint(branch string) string {
	if j.name == "" {
		return "unmerged commits on " + branch
	}
	return "commits on " + branch + " that are not merged into " + j.name
}

func (h *history) judge(ctx context.Context, j judge, commit, complaint string) (standing, error) {
	standing, err := j.standing(ctx, commit)
	if standing == unmerged {
		h.unmerged = append(h.unmerged, complaint)
		h.orphans = append(h.orphans, commit)
	}
	return standing, err
}

func (h *history) judgeBranch(ctx context.Context, j judge, w record, tip string, present bool) error {
	standing, err := h.judge(ctx, j, tip, j.complaint(w.branch))
	if standing == unmerged && !present {
		// With the folder gone there is nothing to protect, and the branch keeps its commits.
		*h = history{}
		return err
	}
	if err != nil || !w.madeBranch {
		return err
	}
	switch standing {
	case squashed:
		h.orphans = append(h.orphans, tip)
	case inherited:
		if kept, err := j.referenced(ctx, tip, w.branch); !kept || err != nil {
			return err
		}
	}
	h.doomedTip = tip
	return nil
}

func (h *history) judgeLoose(ctx context.Context, j judge, commits []string) error {
	slices.Sort(commits)
	for _, commit := range slices.Compact(commits) {
		kept, err := j.referenced(ctx, commit)
		if err != nil {
			return err
		}
		if kept {
			continue
		}
		standing, err := h.judge(ctx, j, commit, "the commit "+commit[:12]+", made on a detached HEAD")
		if err != nil {
			return err
		}
		if standing != unmerged {
			h.orphans = append(h.orphans, commit)
		}
	}
	return nil
}

// leftBehind returns the detached commits that HEAD was moved away from. Only
// the worktree's own reflog knows them, and that goes with it.
func leftBehind(ctx context.Context, g git.Git) (commits []string, err error) {
	moves, err := g.Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
	lines := strings.Split(moves, "\n")
	for i := 1; i < len(lines); i++ { // newest first
		if from, _, _ := strings.Cut(lines[i], " "); strings.Contains(lines[i-1], " checkout: moving from "+from+" to ") {
			commits = append(commits, from)
		}
	}
	return commits, err
}

// autostashes returns the edits that a rebase or merge in progress has put aside.
func autostashes(gitDir string) (commits []string) {
	for _, name := range []string{"rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"} {
		if id, err := os.ReadFile(filepath.Join(gitDir, name)); err == nil {
			commits = append(commits, strings.TrimSpace(string(id)))
		}
	}
	return commits
}

// unpushedSubmodules describes the submodule repositories, checked out or not,
// that would go with the worktree and hold commits that no remote has.
func (r *repository) unpushedSubmodules(ctx context.Context, gitDir string) (found []string, err error) {
	modules := filepath.Join(gitDir, "modules")
	if !exists(modules) {
		return nil, nil
	}
	err = filepath.WalkDir(modules, func(path string, d fs.DirEntry, err error) error {
		module := filepath.Dir(path)
		if err != nil || d.Name() != "objects" || !d.IsDir() || !exists(filepath.Join(module, "HEAD")) {
			return err
		}
		own, err := store(r.git, module).Run(ctx, "rev-list", "--max-count=1", "--all", "--not", "--remotes", "--tags", "--")
		if own != "" {
			found = append(found, "unpushed commits in the submodule "+strings.TrimPrefix(module, modules+"/"))
		}
		return cmp.Or(err, fs.SkipDir)
	})
	return found, err
}
