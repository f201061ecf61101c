// Package scratch measures and removes what ended sessions leave behind.
package scratch

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// RemoveAll is os.RemoveAll, also for the read-only folders that Go's module
// cache and others leave. It follows no symbolic link.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !os.IsPermission(err) {
		return err
	}
	_ = filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // the second attempt reports what still fails
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Measure returns the size of the files at or below path, and when anything
// there last changed. It follows no symbolic link, and skips what it cannot read.
func Measure(path string) (bytes int64, changed time.Time) {
	_ = filepath.WalkDir(path, func(_ string, d fs.DirEntry, _ error) error {
		if d == nil {
			return nil
		}
		if info, err := d.Info(); err == nil {
			if info.Mode().IsRegular() {
				bytes += info.Size()
			}
			if info.ModTime().After(changed) {
				changed = info.ModTime()
			}
		}
		return nil
	})
	return bytes, changed
}
