package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// treeChange names the files that differ between two trees, and those of them that only the second has.
type treeChange struct{ changed, added []string }

func changeBetween(ctx context.Context, g git.Git, from, to string) (c treeChange, err error) {
	fields, err := g.Fields(ctx, "diff-tree", "-r", "-z", "--name-status", "--no-renames", from, to, "--")
	if err != nil {
		return c, err
	}
	for pair := range slices.Chunk(fields, 2) { // the kind of change, and the name
		c.changed = append(c.changed, pair[1])
		if pair[0] == "A" {
			c.added = append(c.added, pair[1])
		}
	}
	return c, nil
}

// checkRoom makes sure that going from one tree to another overwrites nothing in a checkout.
// Edits to other files do not matter.
func (r *repository) checkRoom(ctx context.Context, checkout, from, to string) error {
	in := r.strictGit(checkout)
	unfinished := operation(git.Dir(checkout))
	if unfinished != "" {
		return refusef("%s is in the middle of a %s; finish or abort that first", checkout, unfinished)
	}
	change, err := changeBetween(ctx, in, from, to)
	if err != nil {
		return err
	}
	edited, err := editedAmong(ctx, in, change.changed)
	if len(edited) > 0 || err != nil {
		return orRefuse(err, "%s has uncommitted edits (%s) to files that the merge changes; commit or stash them first", checkout, wording.Some(edited))
	}
	blocked, err := inTheWay(ctx, in, checkout, change.added)
	if len(blocked) > 0 || err != nil {
		return orRefuse(err, "the merge would overwrite untracked or ignored files in %s (%s); move them away first", checkout, wording.Some(blocked))
	}
	return nil
}

func editedAmong(ctx context.Context, g git.Git, names []string) (edited []string, err error) {
	args := []string{"--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=dirty", "--"}
	if len(names) <= namesInOneCall { // git then need not look at every other file
		args = append(args, names...)
	}
	status, err := g.Fields(ctx, args...)
	isAmong := setOf(names)
	for _, line := range status {
		if isAmong[line[3:]] {
			edited = append(edited, line[3:])
		}
	}
	return edited, err
}

// inTheWay names the untracked or ignored files in g's checkout that adding
// the named files would overwrite. Git replaces ignored ones without a word.
func inTheWay(ctx context.Context, g git.Git, root string, added []string) ([]string, error) {
	taken := slices.DeleteFunc(slices.Clone(added), func(name string) bool { return !isTaken(root, name) })
	if len(taken) == 0 {
		return nil, nil
	}
	others, err := g.Fields(ctx, "ls-files", "-z", "--others", "--directory", "--no-empty-directory")
	return collisions(taken, others, func(name string) bool { return exists(filepath.Join(root, name)) }), err
}

// collisions names what writing the files taken would cost of the others, in which a whole folder ends with a slash.
// The disk has said that their places are taken, and on macOS that can be by a name in another letter case.
func collisions(taken, others []string, exists func(name string) bool) (blocked []string) {
	isTaken, isOther := foldedSet(taken), foldedSet(others)
	for _, name := range taken {
		for _, at := range withParents(fold(name)) {
			if isOther[at] || isOther[at+"/"] && exists(name) {
				blocked = append(blocked, name)
			}
		}
	}
	for _, name := range others { // in a folder that a file is to replace
		for _, at := range withParents(filepath.Dir(filepath.Clean(fold(name)))) {
			if isTaken[at] {
				blocked = append(blocked, name)
			}
		}
	}
	return slices.Compact(blocked)
}

// fold gives one spelling to the names that macOS takes for the same.
func fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

func foldedSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[fold(name)] = true
	}
	return set
}

// isTaken is true if anything is at name below root, or anything but a folder is above it.
func isTaken(root, name string) bool {
	return exists(filepath.Join(root, name)) || slices.ContainsFunc(withParents(filepath.Dir(name)), func(dir string) bool {
		info, err := os.Lstat(filepath.Join(root, dir))
		return err == nil && !info.IsDir()
	})
}
