package workspace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// digests maps the names of a checkout's files to what they held at some time.
type digests map[string]string

// digestsOf gives "" for what is gone, unreadable or no file.
func digestsOf(root string, names []string) digests {
	d := make(digests, len(names))
	for _, name := range names {
		d[name], _ = digest(filepath.Join(root, name))
	}
	return d
}

// digest identifies a file's content, or a symbolic link's target.
func digest(path string) (string, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return "", err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		return "link " + target, err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// unchanged reports whether the file name below root holds what it did.
func (d digests) unchanged(root, name string) bool {
	if d[name] == "" {
		return false
	}
	now, err := digest(filepath.Join(root, name))
	return err == nil && now == d[name]
}

// leaveOut drops the names that are unchanged.
func (d digests) leaveOut(root string, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return d.unchanged(root, name) })
}
