package trash

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// clockSlack is how far ahead of the clock a time may be and still be believed.
const clockSlack = time.Minute

// Usage describes the files at or below a path.
type Usage struct {
	Bytes int64
	// Changed is the time of the latest change, leaving out times in the future.
	Changed time.Time
}

func (u *Usage) add(info fs.FileInfo) {
	if info.Mode().IsRegular() {
		u.Bytes += info.Size()
	}
	if info.ModTime().After(u.Changed) && !InFuture(info.ModTime()) {
		u.Changed = info.ModTime()
	}
}

// InFuture is true if a time is so far ahead that it must be wrong.
func InFuture(t time.Time) bool { return time.Until(t) > clockSlack }

// Measure follows no symbolic link, and skips what it cannot read.
func Measure(path string) (u Usage) {
	_ = filepath.WalkDir(path, func(_ string, d fs.DirEntry, _ error) error {
		if d == nil {
			return nil
		}
		if info, err := d.Info(); err == nil {
			u.add(info)
		}
		return nil
	})
	return u
}

// RemoveAll is os.RemoveAll, also for the read-only folders that Go's module
// cache and others leave. It follows no symbolic link.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !os.IsPermission(err) {
		return err
	}
	_ = filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			MakeWritable(path)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// MakeWritable gives a folder's owner full access to it, and reports whether
// that was a change. If it fails, so does the step that needed it.
func MakeWritable(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && info.Mode()&0o700 != 0o700 && os.Chmod(path, info.Mode()|0o700) == nil
}

// CopyFile keeps permissions and the time of the last change, and copies a link as a link.
func CopyFile(from, to string) error {
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// IsGitDir is true if the folder holds a repository's history, as .git and a bare repository do.
func IsGitDir(path string) bool {
	return files.Exists(filepath.Join(path, "HEAD")) && files.Exists(filepath.Join(path, "objects")) && files.Exists(filepath.Join(path, "refs"))
}

// DisplayName is an entry's path below a folder, with a slash at the end if it is a folder itself.
func DisplayName(folder string, entry fs.DirEntry) string {
	if entry.IsDir() {
		return filepath.Join(folder, entry.Name()) + "/"
	}
	return filepath.Join(folder, entry.Name())
}

// isAtOrBelow compares by identity, since either path may lead through links.
func isAtOrBelow(path, folder string) bool {
	want, err := os.Stat(folder)
	for ; err == nil && path != "/"; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, want) {
			return true
		}
	}
	return false
}
