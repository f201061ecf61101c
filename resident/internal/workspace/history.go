package workspace

import (
	"cmp"
	"context"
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
	// tipToDelete is set if the branch is to be deleted.
	tipToDelete string
}

// readHistory checks the worktree's branch, its HEAD, and the commits that only it knows.
func (r *repository) readHistory(ctx context.Context, w record, in inspection) (h history, err error) {
	own, known := plainLocalRefs(in.checkoutStatus)
	if in.attached && !known {
		if own, err = readLocalRefs(ctx, store(r.git, w.gitDir)); err != nil {
			return h, err
		}
	}
	w.base = cmp.Or(w.base, own.start)
	check, err := r.newMergeCheck(ctx, w)
	if err != nil {
		return h, err
	}
	tip := own.head
	if own.branch != w.branch {
		tip, err = check.git.Commit(ctx, git.Heads+w.branch)
	} else if w.branch == "" {
		tip = ""
	}
	if err == nil && tip != "" {
		err = h.checkBranch(ctx, check, w, tip, in.present)
	}
	h.head, h.branch = own.head, w.branch
	if tip == "" {
		h.branch = own.branch
	}
	if err == nil && own.branch != "" && own.branch != w.branch && h.head != tip {
		_, err = h.checkCommit(ctx, check, h.head, check.describe(own.branch))
	}
	if err != nil {
		return h, err
	}
	return h, h.checkLoose(ctx, check, own.loose)
}

func (h *history) checkCommit(ctx context.Context, check mergeCheck, commit, description string) (mergeStatus, error) {
	status, err := check.statusOf(ctx, commit)
	if status == unmerged {
		h.unmerged = append(h.unmerged, description)
		h.orphans = append(h.orphans, commit)
	}
	return status, err
}

func (h *history) checkBranch(ctx context.Context, check mergeCheck, w record, tip string, present bool) error {
	status, err := h.checkCommit(ctx, check, tip, check.describe(w.branch))
	if status == unmerged && !present {
		// With the folder gone there is nothing to protect, and the branch keeps its commits.
		*h = history{}
		return err
	}
	if err != nil || !w.madeBranch {
		return err
	}
	switch status {
	case squashed:
		h.orphans = append(h.orphans, tip)
	case inherited:
		kept, err := check.referenced(ctx, tip, w.branch)
		if !kept || err != nil {
			return err
		}
	}
	h.tipToDelete = tip
	return nil
}

func (h *history) checkLoose(ctx context.Context, check mergeCheck, commits []string) error {
	slices.Sort(commits)
	for _, commit := range slices.Compact(commits) {
		kept, err := check.referenced(ctx, commit)
		if err != nil {
			return err
		}
		if kept {
			continue
		}
		status, err := h.checkCommit(ctx, check, commit, "the detached commit "+commit[:12])
		if err != nil {
			return err
		}
		if status != unmerged {
			h.orphans = append(h.orphans, commit)
		}
	}
	return nil
}

// localRefs is what a worktree's own HEAD, reflog and refs know. All of those go with it.
type localRefs struct {
	head, branch string
	start        string // the oldest commit in its reflog
	// loose are its detached HEAD, those that it has switched away from, and its private refs.
	loose []string
}

// plainLocalRefs spares two git commands for a worktree that is on a branch, has no private refs
// and has never switched. It reads git's files, and gives up on any that is not as expected.
func plainLocalRefs(s checkoutStatus) (refs localRefs, ok bool) {
	if s.branch == "" || s.head == "" || exists(filepath.Join(s.gitDir, "reftable")) || exists(filepath.Join(s.gitDir, "refs", "worktree")) {
		return refs, false
	}
	moves, err := os.ReadFile(filepath.Join(s.gitDir, "logs", "HEAD"))
	oldest := strings.SplitN(string(moves), " ", 3) // the commits before and after, and the rest
	if err != nil || len(oldest) < 3 || len(oldest[1]) != len(s.head) ||
		branchInHeadFile(s.gitDir) != s.branch || strings.Contains(string(moves), "checkout: moving from ") {
		return refs, false
	}
	return localRefs{head: s.head, branch: s.branch, start: oldest[1]}, true
}

func readLocalRefs(ctx context.Context, g git.Git) (refs localRefs, err error) {
	const private = "--glob=refs/worktree/*"
	out, err := g.Run(ctx, "rev-parse", "HEAD", private, "--symbolic-full-name", "HEAD", "--")
	if err != nil {
		head, headErr := g.Commit(ctx, "HEAD")
		if head == "" && headErr == nil { // on a branch without commits
			return refs, nil
		}
		return refs, err
	}
	lines := strings.Split(strings.TrimSuffix(out, "\n--"), "\n")
	refs.head = lines[0]
	if branch, ok := strings.CutPrefix(lines[len(lines)-1], git.Heads); ok {
		refs.branch = branch
	} else {
		refs.loose = append(refs.loose, refs.head)
	}
	if len(lines) > 2 { // a private ref may name a tag instead of a commit
		commits, err := g.Run(ctx, "rev-list", "--no-walk", private, "--")
		if err != nil {
			return refs, err
		}
		refs.loose = append(refs.loose, strings.Fields(commits)...)
	}
	moves, err := g.Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
	newer := ""
	for move := range strings.Lines(moves) {
		refs.start, _, _ = strings.Cut(move, " ")
		if strings.Contains(newer, " checkout: moving from "+refs.start+" to ") {
			refs.loose = append(refs.loose, refs.start)
		}
		newer = move
	}
	return refs, err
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
