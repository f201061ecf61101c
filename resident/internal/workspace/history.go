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

// history is what would become of a worktree's commits if it were removed.
type history struct {
	head string
	// branch is the worktree's own or, if that has been renamed or deleted, the one it is on.
	branch string
	// unmerged describes the commits that stand in the way.
	unmerged []string
	// orphans are tips that need a recovery ref: unmerged ones, and the originals of a squash.
	orphans []string
	// doomedTip is set if the branch is to be deleted.
	doomedTip string
}

// readHistory judges the worktree's branch, its HEAD, and the commits that only it knows.
func (r *repository) readHistory(ctx context.Context, w record, attached, present bool) (h history, err error) {
	var own trail
	if attached {
		if own, err = readTrail(ctx, store(r.git, w.gitDir)); err != nil {
			return h, err
		}
	}
	w.base = cmp.Or(w.base, own.start)
	j, err := r.newJudge(ctx, w)
	if err != nil {
		return h, err
	}
	tip, err := j.git.Commit(ctx, git.Heads+w.branch)
	if err == nil && tip != "" {
		err = h.judgeBranch(ctx, j, w, tip, present)
	}
	h.head, h.branch = own.head, w.branch
	if tip == "" {
		h.branch = own.branch
	}
	if err == nil && own.branch != "" && own.branch != w.branch && h.head != tip {
		_, err = h.judge(ctx, j, h.head, j.complaint(own.branch))
	}
	if err != nil {
		return h, err
	}
	return h, h.judgeLoose(ctx, j, own.loose)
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
		standing, err := h.judge(ctx, j, commit, "the detached commit "+commit[:12])
		if err != nil {
			return err
		}
		if standing != unmerged {
			h.orphans = append(h.orphans, commit)
		}
	}
	return nil
}

// trail is what a worktree's own HEAD, reflog and refs know. All of those go with it.
type trail struct {
	head, branch string
	start        string // the oldest commit in its reflog
	// loose are its detached HEAD, those that it has switched away from, and its private refs.
	loose []string
}

func readTrail(ctx context.Context, g git.Git) (t trail, err error) {
	if t.head, err = g.Commit(ctx, "HEAD"); err != nil || t.head == "" {
		return t, err
	}
	if t.branch, err = g.Branch(ctx); err != nil {
		return t, err
	}
	private, err := g.Run(ctx, "rev-list", "--no-walk", "--glob=refs/worktree/*", "--")
	if err != nil {
		return t, err
	}
	if t.loose = strings.Fields(private); t.branch == "" {
		t.loose = append(t.loose, t.head)
	}
	moves, err := g.Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
	newer := ""
	for move := range strings.Lines(moves) {
		if t.start, _, _ = strings.Cut(move, " "); strings.Contains(newer, " checkout: moving from "+t.start+" to ") {
			t.loose = append(t.loose, t.start)
		}
		newer = move
	}
	return t, err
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
