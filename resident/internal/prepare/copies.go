package prepare

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// fingerprintFile lies beside stateFile, and has eight bytes for each file that was copied.
const fingerprintFile = "bedsit-copies"

// fingerprint differs after any write to a file, and after its replacement.
type fingerprint uint64

func fingerprintOf(path string) (fingerprint, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return 0, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	data := make([]byte, 0, 32)
	for _, n := range []int64{int64(stat.Ino), stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()} {
		data = binary.LittleEndian.AppendUint64(data, uint64(n))
	}
	sum := fnv.New64a()
	sum.Write(data)
	return fingerprint(sum.Sum64()), nil
}

func writeFingerprints(gitDir string, made []fingerprint) error {
	var data []byte
	for _, f := range made {
		data = binary.LittleEndian.AppendUint64(data, uint64(f))
	}
	return os.WriteFile(filepath.Join(gitDir, fingerprintFile), data, 0o600)
}

// Copies are the files that were copied into a worktree, as they were then. The zero value knows none.
type Copies struct {
	gitDir     string
	names      []string
	submodules []string
	made       map[fingerprint]bool
}

// CopiesOf reads what git's folder for a worktree has recorded. Its submodules count only if git calls them clean.
func CopiesOf(gitDir string, cleanSubmodules bool) Copies {
	s := readState(gitDir)
	c := Copies{gitDir: gitDir, made: map[fingerprint]bool{}}
	for _, name := range s.Copied {
		c.names = append(c.names, strings.TrimSuffix(name, "/"))
	}
	if cleanSubmodules {
		c.submodules = s.Submodules
	}
	for data := readFile(filepath.Join(gitDir, fingerprintFile)); len(data) >= 8; data = data[8:] {
		c.made[fingerprint(binary.LittleEndian.Uint64(data))] = true
	}
	return c
}

// Names returns the outermost files and folders, from the top of the worktree.
func (c Copies) Names() []string { return slices.Concat(c.names, c.submodules) }

var errChanged = errors.New("not as it was copied")

func (c Copies) check(path string) error {
	now, err := fingerprintOf(path)
	if err != nil || !c.made[now] {
		return errChanged
	}
	return nil
}

// Unchanged is true if name is one of Names, and would be deleted whole.
func (c Copies) Unchanged(root, name string) bool {
	if slices.Contains(c.submodules, name) {
		return c.submodulesUnused(root)
	}
	return slices.Contains(c.names, name) && c.allUnchanged(filepath.Join(root, name))
}

func (c Copies) allUnchanged(top string) bool {
	return eachFile(context.Background(), top, c.check) == nil
}

func (c Copies) submodulesUnused(root string) bool {
	return len(c.submodules) > 0 && eachSubmoduleFile(context.Background(), root, c.gitDir, c.submodules, c.check) == nil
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
		c.names = c.submodules
		c.DeleteFrom(root)
	}
}

// DeleteFrom deletes the unchanged copies below root, and the folders that this
// empties. A repository in which anything has changed is left whole.
func (c Copies) DeleteFrom(root string) {
	for _, name := range c.names {
		top := filepath.Join(root, name)
		parent, _ := filepath.EvalSymlinks(filepath.Dir(top)) // "" if it fails
		if parent != filepath.Dir(top) {
			continue
		}
		var mu sync.Mutex
		var folders []string
		// What cannot be read or deleted is left for the trash.
		_ = walk(context.Background(), top, func(name string, kind fs.FileMode) error {
			path := filepath.Join(top, name)
			switch {
			case !kind.IsDir() && c.check(path) == nil:
				_ = unix.Unlink(path)
			case !kind.IsDir():
			case exists(filepath.Join(path, ".git")) && !c.allUnchanged(path):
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
}
