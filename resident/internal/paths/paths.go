// Package paths holds the small functions on file paths that several features need.
package paths

import (
	"os"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame/peer"
)

// Resolve returns a folder that a client names in its true spelling, or "" if it is no absolute path.
func Resolve(path string) string {
	if !filepath.IsAbs(path) || len(path) > 4096 {
		return ""
	}
	resolved, err := peer.TruePath(path)
	if err != nil {
		return filepath.Clean(path)
	}
	return resolved
}

// IsFolder reports whether path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// From returns path if it is absolute, and else joins it to dir.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
