package project

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
)

// These read git's files themselves, since a hello or a live view cannot wait
// for git to start. Whatever changes a checkout asks git.

// checkoutOf returns the top of the checkout that dir is in, and that checkout's git folder. Both are "" outside one.
func checkoutOf(dir string) (top, gitDir string) {
	top = files.CheckoutTop(dir)
	if top == "" || top == "/" {
		return "", ""
	}
	gitDir = filepath.Join(top, ".git")
	if paths.IsFolder(gitDir) {
		return top, gitDir
	}
	if link, ok := strings.CutPrefix(firstLine(gitDir), "gitdir: "); ok {
		return top, paths.From(top, link)
	}
	return "", ""
}

// firstLine returns "" for anything but a small regular file.
func firstLine(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 8<<10 {
		return ""
	}
	data, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSpace(line)
}

// Branch returns the branch that is checked out in dir, or "".
func Branch(dir string) string {
	_, gitDir := checkoutOf(dir)
	if gitDir == "" {
		return ""
	}
	// A detached HEAD names no branch, and a reftable repository's names a false one.
	branch, ok := strings.CutPrefix(firstLine(filepath.Join(gitDir, "HEAD")), "ref: refs/heads/")
	if !ok || branch == ".invalid" {
		return ""
	}
	return branch
}

// Of returns dir or, in a linked worktree, the same folder of the main checkout: a worktree is no new project.
func Of(dir string) string {
	top, gitDir := checkoutOf(dir)
	if gitDir == "" {
		return dir
	}
	common := firstLine(filepath.Join(gitDir, "commondir"))
	main, ok := strings.CutSuffix(paths.From(gitDir, common), "/.git")
	same := main + dir[len(top):]
	if ok && common != "" && paths.IsFolder(same) {
		return paths.Resolve(same)
	}
	return dir
}
