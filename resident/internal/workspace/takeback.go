package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// A version is the files that a merge changes, as one side has them: "MODE OBJECT" by path.
type version map[string]string

const submoduleMode = "160000"

// takeBack undoes what a merge that did not finish wrote in the target's checkout. It only touches what
// holds exactly the merge's version, is empty or is gone, so it never undoes a person's edit.
func (r *repository) takeBack(ctx context.Context, g mergeRecord) error {
	in := r.strictGit(g.checkout).Config("core.hooksPath=" + os.DevNull)
	now, err := in.Locate(ctx)
	if err != nil || now.Branch != g.target || now.Head != g.oldHead {
		return err
	}
	if err := r.mayWriteFiles(ctx, in); err != nil {
		return err
	}
	names, old, merged, err := versions(ctx, in, g.oldHead, g.tree)
	if err != nil {
		return err
	}
	written, err := r.onDisk(ctx, in, merged)
	if err != nil {
		return err
	}
	untouched, err := r.onDisk(ctx, in, old)
	if err != nil {
		return err
	}
	if err := r.unstage(ctx, in, g, names); err != nil {
		return err
	}
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(g.checkout, name))
		cutShort := err == nil && info.Mode().IsRegular() && info.Size() == 0 && merged[name] != ""
		if !untouched[name] && (written[name] || cutShort) {
			removeWithEmptyFolders(g.checkout, name)
		}
	}
	if err := r.restoreMissing(ctx, in, g.checkout, old); err != nil {
		return err
	}
	merging, err := in.Commit(ctx, "MERGE_HEAD")
	if merging != g.tip { // only bedsit 0.1.0 merged in the checkout itself
		return err
	}
	return r.change(ctx, in, "merge", "--quit")
}

// versions returns the paths in which two trees differ, and the files that each has there.
func versions(ctx context.Context, g git.Git, from, to string) (names []string, old, merged version, err error) {
	fields, err := g.Fields(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", from, to)
	old, merged = version{}, version{}
	for pair := range slices.Chunk(fields, 2) {
		about, name := strings.Fields(pair[0][1:]), pair[1] // ":OLDMODE NEWMODE OLDOBJECT NEWOBJECT STATUS"
		names = append(names, name)
		for side, files := range []version{old, merged} {
			if about[side] != "000000" && about[side] != submoduleMode {
				files[name] = about[side] + " " + about[side+2]
			}
		}
	}
	return names, old, merged, err
}

// onDisk returns the files of a version that the checkout holds exactly so.
func (r *repository) onDisk(ctx context.Context, in git.Git, files version) (map[string]bool, error) {
	index, err := r.temporary()
	if err != nil {
		return nil, err
	}
	in = in.With("GIT_INDEX_FILE=" + index)
	var entries strings.Builder
	same := map[string]bool{}
	for name, entry := range files {
		same[name] = true
		fmt.Fprintf(&entries, "%s\t%s\x00", entry, name)
	}
	if _, err := in.Input(entries.String()).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	if _, err := in.Run(ctx, "update-index", "-q", "--refresh"); err != nil {
		return nil, err
	}
	differing, err := in.Fields(ctx, "diff-files", "-z", "--name-only")
	for _, name := range differing {
		delete(same, name)
	}
	return same, err
}

// unstage resets the paths whose entries in the index are the merge's.
func (r *repository) unstage(ctx context.Context, in git.Git, g mergeRecord, names []string) error {
	others, err := in.Fields(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", g.tree, "--")
	isOther := setOf(others)
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isOther[name] })
	if len(names) == 0 || err != nil {
		return err
	}
	return r.change(ctx, in.Input(nulTerminated(names)), "--literal-pathspecs", "reset", "--quiet", g.oldHead, "--pathspec-from-file=-", "--pathspec-file-nul")
}

// restoreMissing checks out those of the files that are gone, unless a sparse checkout leaves them out.
func (r *repository) restoreMissing(ctx context.Context, in git.Git, root string, files version) error {
	deleted, err := in.Fields(ctx, "ls-files", "-z", "--deleted")
	deleted = slices.DeleteFunc(deleted, func(name string) bool { return files[name] == "" || exists(filepath.Join(root, name)) })
	if len(deleted) == 0 || err != nil {
		return err
	}
	return r.changeFiles(ctx, in.Input(nulTerminated(deleted)), "checkout-index", "-z", "--stdin")
}

func removeWithEmptyFolders(root, name string) {
	for name != "." && os.Remove(filepath.Join(root, name)) == nil {
		name = filepath.Dir(name)
	}
}
