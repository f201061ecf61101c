package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// inspection is everything that a removal must know about a worktree.
type inspection struct {
	checkoutStatus
	history
	present  bool // its folder is there
	attached bool // git still lists it
	files    filePlan
	// seen are the files whose next change git's status would not show.
	seen digests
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
		in.nested = append(in.nested, r.unpushedSubmodules(ctx, w.gitDir)...)
	}
	in.history, err = r.readHistory(ctx, w, in)
	return in, err
}

func (r *repository) inspectFiles(ctx context.Context, w record, in *inspection) error {
	info, err := os.Lstat(w.path)
	if err != nil || !info.IsDir() || !in.attached || git.LinkedDir(w.path) != w.gitDir {
		return refusef("%s is no longer the worktree that it was, so its work cannot be checked; run git worktree repair on it, or move the folder away", w.path)
	}
	read := r.readAhead[w.path]
	if read != nil {
		in.checkoutStatus, err = read()
	} else {
		in.checkoutStatus, err = r.readStatus(ctx, w.path)
	}
	if err != nil {
		return err
	}
	copies, err := r.copiesIn(w.path)
	if err != nil {
		return err
	}
	if in.files, in.stripped, err = r.planFiles(ctx, w, in.checkoutStatus, copies); err != nil {
		return err
	}
	in.untracked = copies.leaveOut(w.path, in.untracked)
	return nil
}

// checkWork refuses a removal while the worktree holds unfinished work.
func (in inspection) checkWork(path string) error {
	var work []string
	add := func(kind string, names []string) {
		if len(names) > 0 {
			work = append(work, kind+" ("+wording.Some(names)+")")
		}
	}
	add("uncommitted edits", in.edited)
	add("untracked files", in.untracked)
	add("content that a git filter keeps out of commits", in.stripped)
	if in.present && operation(in.gitDir) != "" {
		work = append(work, "a "+operation(in.gitDir)+" in progress")
	}
	if len(in.nested) > 0 {
		work = append(work, wording.Some(in.nested))
	}
	work = append(work, in.unmerged...)
	if len(work) == 0 {
		return nil
	}
	return refusef("%s holds %s. Commit and merge what you need, or force the removal, which keeps all of it under a recovery ref or in the trash",
		path, strings.Join(work, "; "))
}

// checkDependents refuses to move what another worktree depends on: its folder,
// which git would lose track of, or its repository.
func (r *repository) checkDependents(w record, in inspection) error {
	if r.linked == nil {
		r.linked = r.registrations()
	}
	var others []string
	for path := range r.linked {
		if path != w.path && within(path, w.path) && exists(path) {
			others = append(others, path)
		}
	}
	if len(others) > 0 {
		return refusef("%s holds other worktrees (%s); remove them first, or move them with git worktree move", w.path, wording.Some(slices.Sorted(slices.Values(others))))
	}
	// The paths that begin with "x/" are those between that and "x0", which an index finds.
	folders := [2]string{w.path, w.path}
	if in.attached {
		folders[1] = w.gitDir
	}
	users, err := r.records(`repository > ?1 || '/' AND repository < ?1 || '0' OR repository > ?2 || '/' AND repository < ?2 || '0'`, folders[0], folders[1])
	for _, user := range users {
		others = append(others, user.path)
	}
	if len(others) > 0 {
		return refusef("%s holds the repository of other worktrees (%s); remove them first", w.path, wording.Some(others))
	}
	return err
}
