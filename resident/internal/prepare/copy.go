package prepare

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// copier copies one item.
type copier struct {
	relocation
	collection
	began time.Time
}

// copyTree copies the item to staged, which is not where it will be used.
func (c *copier) copyTree(ctx context.Context, staged string) error {
	if clone(c.from, staged) == nil {
		return walk(ctx, staged, func(name string, kind fs.FileMode) error { return c.mend(filepath.Join(staged, name), name, kind) })
	}
	if err := trash.RemoveAll(staged); err != nil {
		return err
	}
	if err := CheckSpace(filepath.Dir(staged), func() (int64, error) { return c.measure(ctx) }); err != nil {
		return err
	}
	return walk(ctx, c.from, func(name string, kind fs.FileMode) error {
		err := c.copyEntry(filepath.Join(staged, name), name, kind)
		if errors.Is(err, fs.ErrNotExist) && !files.Exists(filepath.Join(c.from, name)) {
			return errors.New("it changed while it was being copied; wait for the install in the source to end")
		}
		return err
	})
}

func (c *copier) measure(ctx context.Context) (int64, error) {
	var size atomic.Int64
	err := walk(ctx, c.from, func(name string, kind fs.FileMode) error {
		if c.leftOut(name, kind) {
			return fs.SkipDir
		}
		var stat syscall.Stat_t
		err := syscall.Lstat(filepath.Join(c.from, name), &stat)
		size.Add(OnDisk(stat.Size))
		return err
	})
	return size.Load(), err
}

// copyEntry copies the entry name of the item to the path to. Of a folder it copies nothing inside.
func (c *copier) copyEntry(to, name string, kind fs.FileMode) (err error) {
	from := filepath.Join(c.from, name)
	switch {
	case c.leftOut(name, kind):
		return fs.SkipDir
	case kind.IsDir():
		info, err := os.Lstat(from)
		if err != nil {
			return err
		}
		return errors.Join(os.Mkdir(to, 0o700), os.Chmod(to, info.Mode().Perm()|0o700))
	case kind == fs.ModeSymlink:
		err = c.copyLink(name, to)
	default:
		err = errors.Join(copyFile(from, to), c.rewrite(name, to))
	}
	if err != nil {
		return err
	}
	return c.note(name, to)
}

// mend turns an entry of a clone into what copyEntry would have made.
func (c *copier) mend(to, name string, kind fs.FileMode) (err error) {
	switch {
	case c.leftOut(name, kind):
		if err := trash.RemoveAll(to); err != nil {
			return err
		}
		return fs.SkipDir
	case kind.IsDir():
		trash.MakeWritable(to)
		return nil
	case kind == fs.ModeSymlink:
		err = errors.Join(os.Remove(to), c.copyLink(name, to))
	default:
		err = c.rewrite(name, to)
	}
	if err != nil {
		return err
	}
	return c.note(name, to)
}

func (c *copier) copyLink(name, to string) error {
	target, err := os.Readlink(filepath.Join(c.from, name))
	if err != nil {
		return err
	}
	return os.Symlink(c.link(name, target), to)
}

// note remembers the copy at to together with its original, so that a removal need read
// neither. It leaves out an original that may have changed while it was being copied.
func (c *copier) note(name, to string) error {
	const clockStep = 2 * time.Second // that of the coarsest file systems
	original, changed, originalErr := fingerprintOf(filepath.Join(c.from, name))
	made, _, err := fingerprintOf(to)
	if err == nil && originalErr == nil && c.began.Sub(changed) > clockStep {
		c.add(made.with(original))
	}
	return err
}

// collection gathers fingerprints from several goroutines.
type collection struct {
	mu   sync.Mutex
	made []fingerprint
}

func (c *collection) add(f fingerprint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.made = append(c.made, f)
}

// copyFile keeps the time of the last change, by which Python trusts what it has
// compiled. On Linux io.CopyN uses copy_file_range, which makes a reflink where the disk can.
func copyFile(from, to string) error {
	source, err := open(from, syscall.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	file, err := open(to, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, source, info.Size())
	return errors.Join(err, file.Chmod(info.Mode().Perm()), file.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// open is os.OpenFile without the five system calls by which that offers each file to the network poller.
func open(path string, flags int) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC|syscall.O_NOFOLLOW, 0o600)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// walk visits top, as ".", and all below it, a folder before its entries and several folders
// at once. It follows no link. A visit that returns fs.SkipDir leaves out only that entry.
func walk(ctx context.Context, top string, visit func(name string, kind fs.FileMode) error) error {
	info, err := os.Lstat(top)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * min(runtime.GOMAXPROCS(0), 4)) // more only wait for each other in the file system
	var enter func(name string, kind fs.FileMode) error
	enter = func(name string, kind fs.FileMode) error {
		err := visit(name, kind)
		if errors.Is(err, fs.SkipDir) {
			return nil
		} else if err != nil || !kind.IsDir() {
			return err
		}
		entries, err := os.ReadDir(filepath.Join(top, name))
		for _, entry := range entries {
			if err != nil || ctx.Err() != nil {
				break
			}
			next := func() error { return enter(path.Join(name, entry.Name()), entry.Type()) }
			if !entry.IsDir() || !group.TryGo(next) {
				err = next()
			}
		}
		if err != nil {
			return err
		}
		return ctx.Err()
	}
	group.Go(func() error { return enter(".", info.Mode().Type()) })
	return group.Wait()
}
