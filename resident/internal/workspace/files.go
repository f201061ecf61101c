package workspace

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// filePlan says which of a worktree's files may be deleted. All others go to
// the trash, so the zero value deletes nothing.
type filePlan struct {
	// duplicates are the files that were seen to exist elsewhere, as they were then.
	duplicates map[string]fileVersion
	// disposable are the ignored folders that the settings give up.
	disposable map[string]bool
	// copied are the dependencies that the worktree was given.
	copied prepare.Copies
	// parents are the folders above all of these.
	parents map[string]bool
}

// fileVersion differs after any write to a file, and after its replacement.
type fileVersion struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

func versionOf(path string) (v fileVersion, ok bool) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return fileVersion{stat.Ino, stat.Size, stat.Mtim, stat.Ctim}, err == nil
}

// planFiles compares a worktree's files with git's objects and with the source
// checkout. It also returns the tracked files that git calls unchanged
// because a filter hides a part of them.
func (r *repository) planFiles(ctx context.Context, w record, s checkoutStatus, copies digests) (p filePlan, stripped []string, err error) {
	p = filePlan{duplicates: map[string]fileVersion{}}
	edited, converted := setOf(s.edited), map[string]fileVersion{}
	for name, blob := range s.index.blobs {
		path := filepath.Join(s.root, name)
		version, ok := versionOf(path)
		switch {
		case ctx.Err() != nil:
			return filePlan{}, nil, ctx.Err()
		case !ok || edited[name]:
		case isBlob(path, blob):
			p.duplicates[name] = version
		default:
			converted[name] = version
		}
	}
	exact, stripped, err := r.compareConverted(ctx, s, slices.Sorted(maps.Keys(converted)))
	if err != nil {
		return filePlan{}, nil, err
	}
	for _, name := range exact {
		p.duplicates[name] = converted[name]
	}
	// Ignored folders are not searched, so that a large one costs only its move.
	source := r.sourceOf(w)
	for _, name := range slices.Concat(s.edited, s.untracked, s.ignored, slices.Collect(maps.Keys(copies))) {
		version, ok := versionOf(filepath.Join(s.root, name))
		if ok && source != "" && isCopy(filepath.Join(s.root, name), filepath.Join(source, name)) {
			p.duplicates[name] = version
		}
	}
	disposable := disposableFolders(s, r.disposablePatterns(w))
	p.disposable = setOf(disposable)
	p.copied = prepare.CopiesOf(ctx, prepare.Removal{Git: r.git, Dir: s.root, Source: source, Main: r.mainCheckout(), CleanSubmodules: len(s.nested) == 0})
	p.parents = parentsOf(slices.AppendSeq(slices.Concat(disposable, p.copied.Names()), maps.Keys(p.duplicates)))
	return p, stripped, nil
}

// sourceOf returns the checkout that a worktree was added from or else the main one, or "".
// A source that is being removed too does not count, since its files may be going for their copies here.
func (r *repository) sourceOf(w record) string {
	if w.source != "" && !r.isLeaving(w.source) && exists(w.source) {
		return w.source
	}
	return r.mainCheckout()
}

// mainCheckout is "" for a bare repository, or one whose git directory lies apart.
func (r *repository) mainCheckout() string {
	root, ok := strings.CutSuffix(r.common, "/.git")
	if !ok {
		return ""
	}
	return root
}

// isCopy is true if the two paths are different files with the same content.
// Through a linked folder, the original could be the very file that is to be deleted.
func isCopy(path, original string) bool {
	ours, ourErr := os.Lstat(path)
	theirs, theirErr := os.Lstat(original)
	if ourErr != nil || theirErr != nil || os.SameFile(ours, theirs) || ours.Size() != theirs.Size() {
		return false
	}
	got, err := digest(path)
	want, _ := digest(original) // "" if it fails
	return err == nil && got == want
}

// leftovers names what would go to the trash. A folder that goes whole ends in a slash.
func (p filePlan) leftovers(root string) []string { return p.walk(root, "", false) }

// deleteFrom deletes what the plan allows, and names what is left as leftovers does.
// What has changed since the plan was made, or cannot be deleted, is left.
func (p filePlan) deleteFrom(root string) []string {
	p.copied.DeleteFrom(root)
	return p.walk(root, "", true)
}

// walk follows no symbolic link.
func (p filePlan) walk(root, dir string, remove bool) (left []string) {
	if remove {
		trash.MakeWritable(filepath.Join(root, dir))
	}
	entries, err := os.ReadDir(filepath.Join(root, dir))
	if err != nil && dir != "" {
		return []string{dir + "/"}
	}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		path := filepath.Join(root, name)
		var rest []string
		switch {
		case !remove && p.copied.Deletable(root, name):
		case !entry.IsDir():
			version, _ := versionOf(path)
			planned, ok := p.duplicates[name]
			deletable := ok && version == planned || name == ".git" // which only links to git's entry
			if !deletable || remove && os.Remove(path) != nil {
				rest = []string{name}
			}
		case p.disposable[name]:
			rest = dispose(root, name, remove)
		case p.parents[name]:
			rest = p.walk(root, name, remove)
		case holdsFiles(path):
			rest = []string{name + "/"}
		default:
			rest = p.walk(root, name, remove)
		}
		if remove && entry.IsDir() && len(rest) == 0 {
			_ = os.Remove(path) // if a file has just appeared in it, it goes to the trash
		}
		left = append(left, rest...)
	}
	return left
}

// holdsFiles is false only for a folder that is seen to hold nothing but empty folders.
func holdsFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err != nil || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !entry.IsDir() || holdsFiles(filepath.Join(dir, entry.Name()))
	})
}
