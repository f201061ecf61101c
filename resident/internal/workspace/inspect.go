package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// inspection is everything that removing a worktree would lose.
type inspection struct {
	survey
	history
	present  bool // its folder is there
	attached bool // git still lists it
	// valuable are the ignored files and folders that nothing makes again.
	valuable []string
	// seen are the files whose next change git's status would not show.
	seen digests
}

func (r *repository) inspect(ctx context.Context, w record) (in inspection, err error) {
	in.seen = digests{}
	in.present, in.attached = exists(w.path), registered(w.gitDir, w.path)
	if in.attached && exists(filepath.Join(w.gitDir, "locked")) {
		return in, refusef("%s is locked; if it may go, run git worktree unlock on it first", w.path)
	}
	if in.present {
		if err := r.inspectFiles(ctx, w, &in); err != nil {
			return in, err
		}
	}
	if in.attached {
		unpushed, err := r.unpushedSubmodules(ctx, w.gitDir)
		if err != nil {
			return in, err
		}
		in.foreign = append(in.foreign, unpushed...)
	}
	in.history, err = r.readHistory(ctx, w, in.attached, in.present)
	return in, err
}

func (r *repository) inspectFiles(ctx context.Context, w record, in *inspection) (err error) {
	stranger := refusef("%s is no longer the worktree that it was, so its work cannot be checked; run git worktree repair on it, or move the folder away", w.path)
	if info, err := os.Lstat(w.path); err != nil || !info.IsDir() || !in.attached || !exists(filepath.Join(w.path, ".git")) {
		return stranger
	}
	if in.survey, err = r.survey(ctx, w.path); err != nil {
		return err
	}
	if in.gitDir != w.gitDir {
		return stranger
	}
	own, err := r.copiesIn(w.path)
	if err != nil {
		return err
	}
	in.untracked = own.leaveOut(w.path, in.untracked)
	if in.stripped, in.seen, err = r.hiddenByFilters(ctx, in.survey); err != nil {
		return err
	}
	for _, sub := range in.submodules {
		hidden, _, err := r.hiddenByFilters(ctx, sub)
		if err != nil {
			return err
		}
		if len(hidden) > 0 {
			in.foreign = append(in.foreign, "what a git filter strips in the submodule "+sub.root+" ("+some(hidden)+")")
		}
	}
	var unseen []string
	in.valuable, unseen = comb(in.survey, own)
	in.foreign = slices.Compact(slices.Sorted(slices.Values(append(in.foreign, unseen...))))
	return nil
}

// hiddenByFilters is stripped for the files that git calls unchanged.
func (r *repository) hiddenByFilters(ctx context.Context, s survey) ([]string, digests, error) {
	edited := setOf(s.edited)
	return r.stripped(ctx, s.git, s.root, slices.DeleteFunc(slices.Clone(s.index.names), func(name string) bool { return edited[name] }))
}

// losses describes what only force may remove.
func (in inspection) losses() []string {
	var losses []string
	add := func(kind string, names []string) {
		if len(names) > 0 {
			losses = append(losses, kind+" ("+some(names)+")")
		}
	}
	add("uncommitted edits", in.edited)
	add("untracked files", in.untracked)
	add("content that a git filter keeps out of commits", in.stripped)
	add("ignored files that are neither caches nor unchanged copies", in.valuable)
	if in.present && operation(in.gitDir) != "" {
		losses = append(losses, "a "+operation(in.gitDir)+" in progress")
	}
	return append(losses, in.unmerged...)
}

// verdict refuses a removal that would lose work.
func (in inspection) verdict(path string, force bool) error {
	if len(in.foreign) > 0 {
		return refusef("%s holds %s, which no recovery ref can save; push, move or delete that first", path, some(in.foreign))
	}
	if losses := in.losses(); len(losses) > 0 && !force {
		return refusef("%s holds %s. Commit and merge what you need, or force the removal, which saves all but ignored files under a recovery ref",
			path, strings.Join(losses, "; "))
	}
	return nil
}
