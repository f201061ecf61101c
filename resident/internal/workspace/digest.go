package workspace

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// linkDigest begins the digest of a symbolic link.
const linkDigest = "link "

// digest identifies a file's content, or a symbolic link's target.
func digest(path string) (string, error) {
	if target, err := os.Readlink(path); err == nil {
		return linkDigest + target, nil
	}
	content, _, err := openContent(path)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return hashOf(sha256.New(), content)
}

// isBlob is true if the file holds exactly the bytes of the git object id.
func isBlob(path, id string) bool {
	content, size, err := openContent(path)
	if err != nil {
		return false
	}
	defer content.Close()
	sum := sha1.New()
	if len(id) == hex.EncodedLen(sha256.Size) {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", size)
	got, err := hashOf(sum, io.LimitReader(content, size+1)) // the limit sizes the buffer
	return err == nil && got == id
}

// openContent opens what git would store: a file's bytes, or a symbolic link's target.
func openContent(path string) (content io.ReadCloser, size int64, err error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return nil, 0, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return io.NopCloser(strings.NewReader(target)), int64(len(target)), err
	case !info.Mode().IsRegular():
		return nil, 0, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

func hashOf(sum hash.Hash, content io.Reader) (string, error) {
	if _, err := io.Copy(sum, content); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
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

// separate sorts names into those that d lacks and those that it has.
func (d digests) separate(names []string) (others, known []string) {
	for _, name := range names {
		if _, ok := d[name]; ok {
			known = append(known, name)
		} else {
			others = append(others, name)
		}
	}
	return others, known
}
