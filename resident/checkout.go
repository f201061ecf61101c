package resident

import (
	"os"
	"path/filepath"
	"strings"
)

// These read git's files themselves, since a hello or a live view cannot wait
// for git to start. Whatever changes a checkout asks git.

// checkoutOf returns the top of the checkout that dir is in, and that checkout's git folder. Both are "" outside one.
func checkoutOf(dir string) (top, gitDir string) {
	for top = dir; filepath.IsAbs(top) && top != "/"; top = filepath.Dir(top) {
		gitDir = filepath.Join(top, ".git")
		if isFolder(gitDir) {
			return top, gitDir
		}
		if link, ok := strings.CutPrefix(firstLine(gitDir), "gitdir: "); ok {
			return top, relativeTo(top, link)
		}
	}
	return "", ""
}

// firstLine returns "" for anything but a small regular file.
func firstLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 8<<10 {
		return ""
	}
	data, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSpace(line)
}

func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// branchOf returns the branch that is checked out in dir, or "".
func branchOf(dir string) string {
	if _, gitDir := checkoutOf(dir); gitDir != "" {
		// A detached HEAD names no branch, and a reftable repository's names a false one.
		if branch, ok := strings.CutPrefix(firstLine(filepath.Join(gitDir, "HEAD")), "ref: refs/heads/"); ok && branch != ".invalid" {
			return branch
		}
	}
	return ""
}

// projectOf returns dir or, in a linked worktree, the same folder of the main checkout: a worktree is no new project.
func projectOf(dir string) string {
	top, gitDir := checkoutOf(dir)
	if gitDir == "" {
		return dir
	}
	common := firstLine(filepath.Join(gitDir, "commondir"))
	main, ok := strings.CutSuffix(relativeTo(gitDir, common), "/.git")
	if same := main + dir[len(top):]; ok && common != "" && isFolder(same) {
		return folder(same)
	}
	return dir
}
