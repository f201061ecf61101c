package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/socket"
)

// LocateProject is Locate, except that it also answers in a bare repository and in
// a folder whose .git leads to one. The answer is then the checkout of the
// repository's own branch or, if there is none, the repository itself as Root.
func (g Git) LocateProject(ctx context.Context) (Checkout, error) {
	c, failure := g.Locate(ctx)
	if failure == nil {
		return c, nil
	}
	bare, _ := g.Run(ctx, "rev-parse", "--is-bare-repository") // "" if it fails
	if bare != "true" {
		return c, failure
	}
	var err error
	if c.CommonDir, err = g.Path(ctx, "--git-common-dir"); err != nil {
		return c, err
	}
	if c.Branch, err = g.Branch(ctx); err != nil {
		return c, err
	}
	if c.Head, err = g.Commit(ctx, "HEAD"); err != nil {
		return c, err
	}
	c.Root = c.CommonDir
	list, err := g.Worktrees(ctx)
	for _, w := range list {
		if !w.Bare && !w.Prunable && w.Branch != "" && w.Branch == c.Branch {
			c.Root = w.Path
		}
	}
	return c, err
}

// LinkedDir returns the folder that the file .git in a checkout names, or "" if that is no such file.
func LinkedDir(root string) string {
	link := filepath.Join(root, ".git")
	info, err := os.Stat(link)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(link) // unreadable is unlinked
	dir, ok := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), "gitdir: ")
	if !ok {
		return ""
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	return socket.Canonical(dir)
}

// Dir returns git's own folder for the checkout whose top is root.
func Dir(root string) string { return cmp.Or(LinkedDir(root), filepath.Join(root, ".git")) }
