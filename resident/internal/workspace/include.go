package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// includeFile lists, in the syntax of .gitignore, the untracked files that a
// new worktree needs, such as .env.
const includeFile = ".worktreeinclude"

// planCopies leaves out carried files: those leave the source, so what the
// worktree gets is no copy that could be deleted.
func planCopies(ctx context.Context, g git.Git, root string, carried []string) (digests, error) {
	list := filepath.Join(root, includeFile)
	patterns, err := os.ReadFile(list)
	if os.IsNotExist(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if bytes.IndexByte(patterns, 0) >= 0 {
		return nil, refusef("%s holds NUL bytes, as UTF-16 does, and git cannot read that; save it as UTF-8", list)
	}
	names, err := g.Fields(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+includeFile)
	if err != nil {
		return nil, err
	}
	planned, skip := digests{}, setOf(carried)
	for _, name := range names {
		if skip[name] || strings.HasSuffix(name, "/") { // the latter is another repository
			continue
		}
		if planned[name], err = digest(filepath.Join(root, name)); err != nil {
			return nil, refusef("%s lists %s, which cannot be read: %v", list, name, err)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return planned, nil
}

// copyIn never replaces what the checkout has, and never follows a link out of it.
func (r *repository) copyIn(ctx context.Context, w record, planned digests) (copied int, err error) {
	if len(planned) == 0 {
		return 0, nil
	}
	root, err := os.OpenRoot(w.path)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	folder, err := r.stagingFolder()
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	staged := filepath.Join(folder, "file")
	for name := range planned {
		if exists(filepath.Join(w.path, name)) {
			continue
		}
		err := errors.Join(ctx.Err(), makeFolders(root, filepath.Dir(name), r.caller.Env.Umask()),
			copyWithUmask(filepath.Join(w.source, name), staged, r.caller.Env.Umask()))
		if err == nil {
			err = os.Rename(staged, filepath.Join(w.path, name))
		}
		if err != nil {
			return copied, fmt.Errorf("copying %s, which %s lists: %w", name, includeFile, err)
		}
		copied++
	}
	return copied, nil
}

// makeFolders is MkdirAll under the caller's umask, which need not be the sidecar's.
func makeFolders(root *os.Root, dir string, umask fs.FileMode) error {
	for _, name := range slices.Backward(withParents(dir)) {
		if _, err := root.Stat(name); err == nil {
			continue
		}
		if err := root.Mkdir(name, 0o700); err != nil {
			return err
		}
		if err := root.Chmod(name, fs.ModePerm&^umask); err != nil {
			return err
		}
	}
	return nil
}

func copyWithUmask(from, to string, umask fs.FileMode) error {
	info, err := os.Lstat(from)
	if err == nil {
		err = trash.CopyFile(from, to)
	}
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	return os.Chmod(to, info.Mode().Perm()&^umask)
}
