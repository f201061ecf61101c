package trash

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// unfinishedPrefix begins the name of a copy to another file system, until it is whole.
const unfinishedPrefix = ".bedsit-copying-"

// Move moves a file or folder to a name that is free, also on another file system.
func Move(from, to string) error {
	return move(from, to, filepath.Join(filepath.Dir(to), unfinishedPrefix+rand.Text()))
}

// move is Move with the path at which a copy is put together.
func move(from, to, staging string) error {
	MakeWritable(filepath.Dir(from))
	if err := rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	var copied Usage
	err := copyTree(from, staging, &copied)
	if err == nil && Measure(from) != copied {
		err = fmt.Errorf("%s changed while it was being copied", from)
	}
	if err == nil {
		err = rename(staging, to)
	}
	if err != nil {
		return errors.Join(err, RemoveAll(staging))
	}
	syscall.Sync() // one call, since a sync for each of many small files takes minutes
	return RemoveAll(from)
}

// rename never replaces a file. It also moves a read-only folder, which the system alone refuses.
func rename(from, to string) error {
	if files.Exists(to) {
		return &fs.PathError{Op: "move to", Path: to, Err: fs.ErrExist}
	}
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if !MakeWritable(from) {
		return os.Rename(from, to)
	}
	if err := os.Rename(from, to); err != nil {
		return errors.Join(err, os.Chmod(from, info.Mode()))
	}
	return os.Chmod(to, info.Mode())
}

// copyTree keeps modes, times and links. A socket or device holds no data, and becomes a named pipe.
func copyTree(from, to string, copied *Usage) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	copied.add(info)
	switch {
	case info.Mode().IsRegular():
		if info.Mode()&0o400 == 0 {
			_ = os.Chmod(from, info.Mode()|0o400) // the copy reports it if that was not enough
		}
		return errors.Join(CopyFile(from, to), os.Chmod(to, info.Mode()))
	case info.Mode()&fs.ModeSymlink != 0:
		return CopyFile(from, to)
	case !info.IsDir():
		return syscall.Mkfifo(to, uint32(info.Mode().Perm()))
	}
	MakeWritable(from)
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := copyTree(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), copied); err != nil {
			return err
		}
	}
	return errors.Join(os.Chtimes(to, info.ModTime(), info.ModTime()), os.Chmod(to, info.Mode()))
}

// moveContents moves what is in the folder from/below into to/below. It returns the names that are taken there.
func moveContents(from, to, below string) (taken []string, err error) {
	MakeWritable(filepath.Join(from, below))
	entries, err := os.ReadDir(filepath.Join(from, below))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := filepath.Join(below, entry.Name())
		var more []string
		there, missing := os.Lstat(filepath.Join(to, name))
		switch {
		case missing != nil:
			err = Move(filepath.Join(from, name), filepath.Join(to, name))
		// Two repositories mixed file by file would both be damaged.
		case entry.IsDir() && there.IsDir() && !IsGitDir(filepath.Join(from, name)):
			more, err = moveContents(from, to, name)
			_ = os.Remove(filepath.Join(from, name)) // it stays if anything is left in it
		default:
			more = []string{DisplayName(below, entry)}
		}
		taken = append(taken, more...)
		if err != nil {
			break
		}
	}
	return taken, err
}
