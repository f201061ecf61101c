package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// Pages of a patch, in bytes. Each page takes a diff of its own, so a person's are large.
const (
	pageForModel  = 16 << 10
	pageForPerson = 1 << 20
)

// A file past bigFile is shown as binary, and the data lists at most maxListedFiles.
const (
	bigFile        = "2m"
	maxListedFiles = 1000
)

// diff gives one page of a worktree's work. It takes no lock, and changes neither the files nor the index.
func (m *Manager) diff(ctx context.Context, c Caller, name, into string, page int) (frame.WorktreeChanges, error) {
	w, err := m.named(ctx, c, name)
	if err != nil {
		return frame.WorktreeChanges{}, err
	}
	if err := checkPresent(w); err != nil {
		return frame.WorktreeChanges{}, err
	}
	g := git.New(c.Env, w.path).Strict().Config("core.bigFileThreshold="+bigFile, "core.quotePath=false")
	s, err := m.glance(ctx, g, w.path)
	if err != nil {
		return frame.WorktreeChanges{}, err
	}
	d := frame.WorktreeChanges{Path: w.path, Branch: s.branch, Into: comparedWith(ctx, c, w, into), Page: max(page, 1)}
	tip, err := tipOf(ctx, g, d.Into)
	if err != nil {
		return d, err
	}
	if d.Base, err = forkPoint(ctx, g, w.path, tip); err != nil {
		return d, refusef("%s has no commit in common with %s; name another target with --into", w.path, d.Into)
	}
	g, remove, err := withUntracked(ctx, g, w.path, s.untracked)
	defer remove()
	if err != nil {
		return d, err
	}
	committed, err := changeBetween(ctx, g, d.Base, "HEAD")
	if err != nil {
		return d, err
	}
	// Naming the files that can differ spares git a look at all the others.
	names := slices.Concat(committed.changed, s.edited, s.untracked)
	if len(names) == 0 || len(names) > namesInOneCall {
		names = nil
		_, _ = g.Run(ctx, "update-index", "-q", "--unmerged", "--refresh") // it only spares the diff files that were merely touched
	}
	// Plumbing follows none of the user's settings for diffs, and starts no helper of theirs.
	diffIndex := func(options ...string) []string {
		return slices.Concat([]string{"--literal-pathspecs", "diff-index"}, options, []string{d.Base, "--"}, names)
	}
	stats, err := g.Fields(ctx, diffIndex("-z", "--numstat", "--no-renames")...)
	if err != nil {
		return d, err
	}
	d.FilesChanged = len(stats)
	if d.Page == 1 {
		d.Files = fileChanges(stats[:min(len(stats), maxListedFiles)])
	}
	patch, err := g.Run(ctx, diffIndex("--patch", "--find-renames")...)
	size := pageForModel
	if c.Role == "" {
		size = pageForPerson
	}
	pages := paginate(strings.ToValidUTF8(patch, "\ufffd"), size)
	d.Pages = len(pages)
	if page < 0 || page > d.Pages {
		return d, frame.Invalidf("page", "there is no page %d; the last is %d", page, d.Pages)
	}
	d.Patch = pages[d.Page-1]
	return d, err
}

// forkPoint is the merge base of a worktree and its target. In the middle of a sync
// the files already hold what is being merged, so that counts as the worktree's too.
func forkPoint(ctx context.Context, g git.Git, root, tip string) (string, error) {
	args := []string{"merge-base", tip, "HEAD"}
	if operation(git.Dir(root)) == "merge" {
		args = append(args, "MERGE_HEAD")
	}
	return g.Run(ctx, args...)
}

// withUntracked returns git on a fresh copy of its index, which also lists the untracked files.
func withUntracked(ctx context.Context, g git.Git, root string, untracked []string) (_ git.Git, remove func(), err error) {
	dir, err := os.MkdirTemp("", "bedsit-diff")
	remove = func() { os.RemoveAll(dir) }
	if err != nil {
		return g, remove, err
	}
	index := filepath.Join(dir, "index")
	if err := trash.CopyFile(filepath.Join(git.Dir(root), "index"), index); err != nil {
		return g, remove, err
	}
	g = g.With("GIT_INDEX_FILE=" + index).Config("core.hooksPath=" + os.DevNull)
	if len(untracked) > 0 {
		_, err = g.Input(nulTerminated(untracked)).Run(ctx, "--literal-pathspecs", "add", "--intent-to-add", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	return g, remove, err
}

func fileChanges(stats []string) (files []frame.FileChange) {
	for _, line := range stats {
		parts := strings.SplitN(line, "\t", 3) // added, removed, path
		added, notCounted := strconv.Atoi(parts[0])
		removed, _ := strconv.Atoi(parts[1])
		files = append(files, frame.FileChange{Path: parts[2], Added: added, Removed: removed, Binary: notCounted != nil})
	}
	return files
}

// paginate cuts a patch at the ends of lines where it can. An empty one has one empty page.
func paginate(patch string, size int) (pages []string) {
	if patch != "" {
		patch += "\n"
	}
	for len(patch) > size {
		end := strings.LastIndexByte(patch[:size], '\n') + 1
		if end == 0 {
			for end = size; !utf8.RuneStart(patch[end]); {
				end--
			}
		}
		pages, patch = append(pages, patch[:end]), patch[end:]
	}
	return append(pages, patch)
}
