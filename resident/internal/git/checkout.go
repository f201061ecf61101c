package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// Heads is the prefix that makes a branch's name its ref.
const Heads = "refs/heads/"

// ErrNotRepository is Locate's answer for a folder outside every checkout.
var ErrNotRepository = errors.New("not inside a git checkout")

// Checkout is a working tree, the main one or a linked one. Its paths are
// absolute, with symbolic links resolved.
type Checkout struct {
	Root      string
	CommonDir string // the same for every checkout of one repository
	Branch    string // whole and without refs/heads/; "" when detached
	Head      string // "" before the first commit
}

// Locate describes the checkout that holds the folder. Outside one it returns
// ErrNotRepository, whether or not git is installed.
func (g Git) Locate(ctx context.Context) (Checkout, error) {
	var c Checkout
	dir, err := filepath.EvalSymlinks(g.dir)
	if err != nil {
		return c, err
	}
	if files.CheckoutTop(dir) == "" {
		return c, ErrNotRepository
	}
	out, err := g.Run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "HEAD", "--symbolic-full-name", "HEAD", "--")
	lines := strings.Split(out, "\n")
	if err == nil && len(lines) == 5 && filepath.IsAbs(lines[0]) {
		c = Checkout{Root: lines[0], CommonDir: lines[1], Head: lines[2]}
		if lines[3] != "HEAD" {
			c.Branch = strings.TrimPrefix(lines[3], Heads)
		}
		return c, nil
	}
	// There is no commit yet, or a path holds a newline, so each answer needs a call of its own.
	if c.Root, err = g.Path(ctx, "--show-toplevel"); err != nil {
		if Exited(err, 128) && strings.Contains(err.Error(), "not a git repository (or any") {
			err = ErrNotRepository
		}
		return c, err
	}
	if c.CommonDir, err = g.Path(ctx, "--git-common-dir"); err != nil {
		return c, err
	}
	if c.Branch, err = g.Branch(ctx); err != nil {
		return c, err
	}
	c.Head, err = g.Commit(ctx, "HEAD")
	return c, err
}

// Path returns the absolute path that a rev-parse option such as --git-dir names.
func (g Git) Path(ctx context.Context, option string) (string, error) {
	path, err := g.Run(ctx, "rev-parse", "--path-format=absolute", option)
	if err == nil && !filepath.IsAbs(path) { // rev-parse echoes an option it does not know
		return "", fmt.Errorf("git rev-parse gave %q instead of a path; install git 2.38 or newer", path)
	}
	return path, err
}

// Branch returns the checked-out branch, or "" when HEAD is detached.
func (g Git) Branch(ctx context.Context) (string, error) {
	// Not --short, which gives heads/x when there is also a tag x.
	ref, err := g.Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if Exited(err, 1) {
		return "", nil
	}
	return strings.TrimPrefix(ref, Heads), err
}

// Worktree is one entry of a repository's list of checkouts.
type Worktree struct {
	Path     string
	Branch   string // as in Checkout
	Head     string
	Bare     bool
	Locked   bool
	Prunable bool // its folder, or the .git file in it, is gone
}

// Worktrees lists the repository's checkouts, the main one first.
func (g Git) Worktrees(ctx context.Context) ([]Worktree, error) {
	fields, err := g.Fields(ctx, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return nil, err
	}
	var list []Worktree
	for _, field := range fields {
		name, value, _ := strings.Cut(field, " ")
		if name == "worktree" {
			list = append(list, Worktree{Path: value})
		} else if len(list) > 0 {
			list[len(list)-1].set(name, value)
		}
	}
	return list, nil
}

func (w *Worktree) set(name, value string) {
	switch name {
	case "HEAD":
		if strings.Trim(value, "0") != "" {
			w.Head = value
		}
	case "branch":
		w.Branch = strings.TrimPrefix(value, Heads)
	case "bare":
		w.Bare = true
	case "locked":
		w.Locked = true
	case "prunable":
		w.Prunable = true
	}
}
