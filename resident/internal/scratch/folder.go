// Package scratch measures and removes what ended sessions leave behind.
package scratch

import (
	"io/fs"
	"os"
	"path/filepath"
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
