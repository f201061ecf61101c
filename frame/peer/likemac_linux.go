//go:build likemac

package peer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// This file stands in for native_linux.go, and gives macOS's answers.

// Environ hides the environment of the system's own programs.
func Environ(pid int) []string {
	if slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, filepath.Dir(Executable(pid))) {
		return nil
	}
	return procWords(pid, "environ")
}

// Executable returns a plain path, which leads nowhere once the program is deleted.
func Executable(pid int) string {
	path, _ := os.Readlink(procPath(pid, "exe"))
	return strings.TrimSuffix(path, " (deleted)")
}

// Namespace knows none.
func Namespace(int) string { return "" }

// AdoptOrphans does nothing.
func AdoptOrphans() {}

// CollectOrphans does nothing.
func CollectOrphans(int) {}

func openPidfd(int) (int, error) { return -1, unix.ENOSYS }

// resolveLinks takes a name in any letter case.
func resolveLinks(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil || filepath.Dir(path) == path {
		return resolved, err
	}
	parent, parentErr := resolveLinks(filepath.Dir(path))
	if parentErr != nil {
		return "", err
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), filepath.Base(path)) {
			return filepath.EvalSymlinks(filepath.Join(parent, entry.Name()))
		}
	}
	return "", err
}
