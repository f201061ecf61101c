// Package files holds the small functions on files that both the sidecar and the adapters need.
package files

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Within reports whether path is folder or lies below it. Both must be clean, and no link is followed.
func Within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// Exists reports whether anything is seen at path, even a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// CheckoutTop returns the nearest folder at or above dir that has a .git, or "".
// It does not run git, and dir must be absolute.
func CheckoutTop(dir string) string {
	for filepath.IsAbs(dir) {
		if Exists(filepath.Join(dir, ".git")) {
			return dir
		}
		if dir == "/" {
			break
		}
		dir = filepath.Dir(dir)
	}
	return ""
}

// ReadEnd returns the last limit bytes of a file, or all of a shorter one.
func ReadEnd(file *os.File, limit int64) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-limit), limit))
}
