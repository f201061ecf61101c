// Package tree fingerprints what a working tree holds, without writing to it
// or to its repository. It reads only the files that differ from git's index.
package tree

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// Past these, a changed file counts by its size and time instead of its bytes.
// That can make equal trees look different, and errs towards "not flaky".
const (
	maxFileBytes = 8 << 20
	maxReadBytes = 64 << 20
	readOverhead = 16 << 10 // charged for each file, so that very many small ones are bounded too
)

// State is a working tree at one moment.
type State struct {
	// Fingerprint covers tracked files and untracked ones that are not ignored.
	// Staging or committing them does not change it.
	Fingerprint [sha256.Size]byte
	Dirty       bool // it differs from its commit
	// Edits is what the function of that name returns.
	Edits string
	// Files are the sorted paths that the fingerprint covers, and Links the committed symbolic links among them.
	Files, Links []string
	Submodules   []string
}

// Edits returns a digest of the names, sizes and times of the files that differ
// from the commit, or "" if none does. It is cheaper than Read.
func Edits(ctx context.Context, g git.Git, root string, skip func(path string) bool) (string, error) {
	paths, err := changedPaths(ctx, g.In(root), skip)
	return digest(root, paths), err
}

func changedPaths(ctx context.Context, g git.Git, skip func(path string) bool) (paths []string, err error) {
	status, err := g.Fields(ctx, "status", "-z", "--porcelain=v1", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
	for _, line := range status {
		code, path := line[:2], strings.TrimSuffix(line[3:], "/")
		if code != "??" || !skip(path) {
			paths = append(paths, path)
		}
	}
	return paths, err
}

func digest(root string, paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, path := range paths {
		fmt.Fprintf(hash, "%s\x00", path)
		if info, err := os.Lstat(filepath.Join(root, path)); err == nil {
			fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Read returns the state of the checkout at root. Untracked files for which
// skip is true, given their path from root, do not count.
func Read(ctx context.Context, g git.Git, root string, skip func(path string) bool) (State, error) {
	var index, changed []string
	var both errgroup.Group
	both.Go(func() (err error) {
		index, err = g.In(root).Fields(ctx, "ls-files", "-z", "-v", "--stage")
		return err
	})
	both.Go(func() (err error) {
		changed, err = changedPaths(ctx, g.In(root), skip)
		return err
	})
	if err := both.Wait(); err != nil {
		return State{}, err
	}
	r := reader{git: g, root: root, budget: maxReadBytes, onDisk: map[string]bool{}}
	r.state.Dirty, r.state.Edits = len(changed) > 0, digest(root, changed)
	for _, path := range changed {
		r.onDisk[path] = true
	}
	for _, line := range index {
		r.addIndexed(line)
	}
	err := r.addFromDisk(ctx)
	slices.Sort(r.state.Files)
	return r.state, err
}

type reader struct {
	git    git.Git
	root   string
	state  State
	onDisk map[string]bool // paths for which the index cannot be trusted
	hidden []string        // index lines that git was told not to compare with the disk
	sha256 bool            // the repository's object format
	budget int64
}

// addIndexed takes a line of the form "TAG MODE OBJECT STAGE\tPATH".
func (r *reader) addIndexed(line string) {
	entry, path, _ := strings.Cut(line, "\t")
	content := entry[2 : len(entry)-2]
	r.sha256 = len(content) > 2*sha256.Size
	if strings.HasPrefix(content, "160000") {
		r.state.Submodules = append(r.state.Submodules, path)
	}
	switch {
	case r.onDisk[path]:
	case entry[0] != 'H': // assume-unchanged or skip-worktree
		r.hidden = append(r.hidden, line)
	default:
		r.add(path, content)
		if strings.HasPrefix(content, "120000") {
			r.state.Links = append(r.state.Links, path)
		}
	}
}

func (r *reader) addFromDisk(ctx context.Context) error {
	for _, line := range r.hidden {
		entry, path, _ := strings.Cut(line, "\t")
		content, err := r.content(ctx, path)
		if err != nil {
			return err
		}
		// A sparse checkout lacks such files without being dirty.
		r.state.Dirty = r.state.Dirty || content != "" && !strings.Contains(entry, content)
		r.add(path, content)
	}
	for _, path := range slices.Sorted(maps.Keys(r.onDisk)) { // so the budget runs out at the same file each time
		content, err := r.content(ctx, path)
		if err != nil {
			return err
		}
		r.add(path, content)
	}
	return nil
}

// add mixes in one file in a way that does not depend on the order.
func (r *reader) add(path, content string) {
	if content == "" {
		return
	}
	r.state.Files = append(r.state.Files, path)
	sum := sha256.Sum256([]byte(content + "\x00" + path))
	subtle.XORBytes(r.state.Fingerprint[:], r.state.Fingerprint[:], sum[:])
}

// content describes a file as the index would, "MODE OBJECT", or gives "" if it is gone.
func (r *reader) content(ctx context.Context, path string) (string, error) {
	path = filepath.Join(r.root, path)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	switch {
	case info.IsDir():
		return r.nested(ctx, path)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return "120000 " + r.blobID([]byte(target)), err
	case info.Mode().IsRegular() && info.Size() <= min(maxFileBytes, r.budget):
		r.budget -= info.Size() + readOverhead
		if data, err := os.ReadFile(path); err == nil {
			return fileMode(info) + " " + r.blobID(data), nil
		}
	}
	return fmt.Sprint(info.Mode(), info.Size(), info.ModTime().UnixNano()), nil
}

// nested describes a submodule or another repository inside the tree. The
// files of a plain folder have status lines of their own.
func (r *reader) nested(ctx context.Context, dir string) (string, error) {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	state, err := Read(ctx, r.git, dir, func(string) bool { return false })
	return fmt.Sprintf("tree %x", state.Fingerprint), err
}

func (r *reader) blobID(data []byte) string {
	hash := sha1.New()
	if r.sha256 {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", len(data))
	hash.Write(data)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func fileMode(info fs.FileInfo) string {
	if info.Mode()&0o100 != 0 {
		return "100755"
	}
	return "100644"
}
