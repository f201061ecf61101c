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
	valuable []string
}

func (r *repository) inspect(ctx context.Context, w record) (in inspection, err error) {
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
	stranger := refusef("%s is no longer the worktree that bedsit made there, so its work cannot be checked; run git worktree repair on it, or move the folder away", w.path)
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
	var repositories []string
	in.valuable, repositories, err = valuables(w.path, in.ignored, own)
	in.foreign = append(in.foreign, repositories...)
	return err
}

// leaveOut drops the names that are unchanged copies.
func (c copies) leaveOut(root string, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return c.unchanged(root, name) })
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
