package prepare

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// Removal describes a worktree that is about to be removed.
type Removal struct {
	Git git.Git
	Dir string
	// Source and Main are the checkouts that may still have the originals. Either may be "" or gone.
	Source, Main string
	// CleanSubmodules is true if git sees no work in any.
	CleanSubmodules bool
}

// Copies are the files that a worktree was given. One may be deleted only
// while its original exists. The zero value knows none.
type Copies struct {
	gitDir string
	// originals has, for each item, the way to it from each checkout that may have it.
	originals map[string][]relocation
	// submodules are the outermost ones, if the commits of all exist elsewhere.
	submodules []string
	made       map[fingerprint]bool
}

// CopiesOf reads what git's folder for a worktree has recorded.
func CopiesOf(ctx context.Context, r Removal) Copies {
	c := Copies{gitDir: git.LinkedDir(r.Dir), originals: map[string][]relocation{}}
	s := readState(c.gitDir)
	roots := slices.DeleteFunc(slices.Compact([]string{r.Source, r.Main}), func(root string) bool { return root == "" || root == r.Dir })
	for _, copied := range s.Copied {
		name, isFolder := strings.CutSuffix(copied, "/")
		c.originals[name] = nil
		for _, root := range roots {
			way := relocationOf(item{source: root, name: name, installed: isFolder}, r.Dir, r.Main)
			if !within(way.from, r.Dir) { // through a link, it could be the very copy
				c.originals[name] = append(c.originals[name], way)
			}
		}
	}
	onlyHere := func(name string) bool {
		return !slices.ContainsFunc(roots, func(root string) bool {
			return hasCommitsOf(ctx, r.Git, filepath.Join(root, name), filepath.Join(r.Dir, name))
		})
	}
	if r.CleanSubmodules && !slices.ContainsFunc(s.Submodules, onlyHere) {
		c.submodules = outermostNames(s.Submodules)
	}
	if len(s.Copied)+len(c.submodules) > 0 {
		c.made = readFingerprints(c.gitDir)
	}
	return c
}

// Names returns the outermost files and folders, from the top of the worktree.
func (c Copies) Names() []string {
	names := slices.Clone(c.submodules)
	for name := range c.originals {
		names = append(names, name)
	}
	return names
}

// existsElsewhere is true if the file name below root may be deleted.
func (c Copies) existsElsewhere(root, name string) bool {
	file := filepath.Join(root, name)
	now, _, err := fingerprintOf(file)
	if err != nil {
		return false
	}
	top := name
	for top != "." && !c.isItem(top) {
		top = filepath.Dir(top)
	}
	if top == "." {
		return c.made[now] // as a submodule was filled
	}
	below, _ := filepath.Rel(top, name) // it lies within
	for _, way := range c.originals[top] {
		original, _, err := fingerprintOf(filepath.Join(way.from, below))
		if err == nil && c.made[now.with(original)] {
			return true // neither has been touched, so neither need be read
		}
		if err == nil && way.wouldGive(below, file) {
			after, _, _ := fingerprintOf(file)
			return after == now
		}
	}
	return below == ".gitignore" && string(readFile(file)) == ignoreAll
}

func (c Copies) isItem(name string) bool {
	_, ok := c.originals[name]
	return ok
}

// wouldGive is true if copying the entry name now would give exactly the file.
func (r relocation) wouldGive(name, file string) bool {
	from := filepath.Join(r.from, name)
	ours, ourErr := os.Lstat(file)
	theirs, theirErr := os.Lstat(from)
	switch {
	case ourErr != nil || theirErr != nil || ours.Mode().Type() != theirs.Mode().Type():
		return false
	case ours.Mode().Type() == fs.ModeSymlink:
		got, ourErr := os.Readlink(file)
		target, theirErr := os.Readlink(from)
		return ourErr == nil && theirErr == nil && (got == target || got == r.link(name, target))
	case !ours.Mode().IsRegular():
		return false
	case ours.Size() == theirs.Size() && sameBytes(file, from, ours.Size()):
		return true
	}
	return r.holdsPaths(name) && ours.Size() > 0 && max(ours.Size(), theirs.Size()) <= maxText &&
		bytes.Equal(readFile(file), r.rewritten(readFile(from)))
}

func sameBytes(a, b string, size int64) bool {
	first, err := open(a, unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer first.Close()
	second, err := open(b, unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer second.Close()
	const step = 256 << 10
	ours, theirs := make([]byte, min(size, step)), make([]byte, min(size, step))
	for ; size > 0; size -= step {
		n := min(size, step)
		_, ourErr := io.ReadFull(first, ours[:n])
		_, theirErr := io.ReadFull(second, theirs[:n])
		if ourErr != nil || theirErr != nil || !bytes.Equal(ours[:n], theirs[:n]) {
			return false
		}
	}
	return true
}

// Deletable is true if name is one of Names, and would be deleted whole.
func (c Copies) Deletable(root, name string) bool {
	if slices.Contains(c.submodules, name) {
		return c.submodulesUnused(root)
	}
	return c.isItem(name) && c.allElsewhere(root, name)
}

var errOnlyHere = errors.New("it may be the only copy")

func (c Copies) allElsewhere(root, top string) bool {
	return eachFile(context.Background(), filepath.Join(root, top), func(path string) error {
		if !c.existsElsewhere(root, path[len(root)+1:]) {
			return errOnlyHere
		}
		return nil
	}) == nil
}

func (c Copies) submodulesUnused(root string) bool {
	if len(c.submodules) == 0 || slices.ContainsFunc(c.submodules, func(name string) bool { return !c.allElsewhere(root, name) }) {
		return false
	}
	return eachRepositoryFile(context.Background(), c.gitDir, func(path string) error {
		now, _, err := fingerprintOf(path)
		if err != nil || !c.made[now] {
			return errOnlyHere
		}
		return nil
	}) == nil
}

// eachFile visits all but the folders at or below top, several at once.
func eachFile(ctx context.Context, top string, visit func(path string) error) error {
	return walk(ctx, top, func(name string, kind fs.FileMode) error {
		if kind.IsDir() {
			return nil
		}
		return visit(filepath.Join(top, name))
	})
}

// DeleteSubmodules deletes the submodules below root and their repositories, unless anybody has used one.
func (c Copies) DeleteSubmodules(root string) {
	if c.submodulesUnused(root) && os.RemoveAll(filepath.Join(c.gitDir, "modules")) == nil {
		for _, name := range c.submodules {
			c.deleteTree(root, name)
		}
	}
}

// DeleteFrom deletes the copies below root that exist elsewhere, and the folders that this empties.
func (c Copies) DeleteFrom(root string) {
	for name := range c.originals {
		c.deleteTree(root, name)
	}
}

// deleteTree leaves a repository whole, unless all of it can go. What cannot be read or deleted is left too.
func (c Copies) deleteTree(root, top string) {
	parent := filepath.Dir(filepath.Join(root, top))
	resolved, _ := filepath.EvalSymlinks(parent) // "" if it fails
	if resolved != parent {
		return
	}
	var mu sync.Mutex
	var folders []string
	_ = walk(context.Background(), filepath.Join(root, top), func(below string, kind fs.FileMode) error {
		name := filepath.Join(top, below)
		path := filepath.Join(root, name)
		switch {
		case !kind.IsDir() && c.existsElsewhere(root, name):
			_ = unix.Unlink(path)
		case !kind.IsDir():
		case files.Exists(filepath.Join(path, ".git")) && !c.allElsewhere(root, name):
			return fs.SkipDir
		default:
			mu.Lock()
			defer mu.Unlock()
			folders = append(folders, path)
		}
		return nil
	})
	for _, folder := range slices.Backward(folders) {
		_ = unix.Rmdir(folder)
	}
}
