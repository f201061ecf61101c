package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// checkoutStatus is what a checkout holds beyond its HEAD, whatever git's settings hide.
type checkoutStatus struct {
	root   string
	gitDir string
	index  index
	// git uses an index in which nothing is hidden.
	git   git.Git
	lines []string // as git printed them
	gitStatus
	// stripped are files of which a filter hides a part. Only a removal looks for them.
	stripped []string
	// nested is work in other repositories, which no commit of this one can hold.
	nested []string
}

// gitStatus is what one git status shows of a checkout.
type gitStatus struct {
	branch    string // "" when detached
	head      string // "" before the first commit
	edited    []string
	untracked []string
	ignored   []string // a folder ends in a slash
	// repositories are the untracked ones.
	repositories []string
}

// index is what matters about the entries of a checkout's index.
type index struct {
	blobs      map[string]string // the object of each file
	assumed    []string          // marked assume-unchanged
	skipped    []string          // marked skip-worktree, yet on disk
	sparse     bool
	conflicts  []string
	submodules []string
}

func readIndex(ctx context.Context, g git.Git, root string) (x index, err error) {
	entries, err := g.Fields(ctx, "ls-files", "-z", "-v", "--stage")
	x.blobs = make(map[string]string, len(entries))
	for _, entry := range entries {
		about, name, _ := strings.Cut(entry, "\t") // "H 100644 <id> 0"
		tag := about[0]
		if tag >= 'a' {
			x.assumed = append(x.assumed, name)
		}
		if tag == 'S' || tag == 's' {
			if exists(filepath.Join(root, name)) {
				x.skipped = append(x.skipped, name)
			} else {
				x.sparse = true
			}
		}
		fields := strings.Fields(about)
		switch {
		case fields[3] != "0":
			x.conflicts = append(x.conflicts, name)
		case fields[1] != "160000":
			x.blobs[name] = fields[2]
		}
		if fields[1] == "160000" {
			x.submodules = append(x.submodules, name)
		}
	}
	return x, err
}

func (x index) hides() bool { return len(x.assumed)+len(x.skipped) > 0 }

func (r *repository) strictGit(root string) git.Git { return r.git.In(root).Strict() }

// privateIndex returns git on a copy of the checkout's index that hides nothing.
func (r *repository) privateIndex(ctx context.Context, s checkoutStatus) (git.Git, error) {
	path, err := r.temporary()
	if err != nil {
		return git.Git{}, err
	}
	g := s.git.With("GIT_INDEX_FILE=" + path)
	if err := trash.CopyFile(filepath.Join(s.gitDir, "index"), path); err != nil && !os.IsNotExist(err) {
		return g, err
	}
	for flag, names := range map[string][]string{"--no-assume-unchanged": s.index.assumed, "--no-skip-worktree": s.index.skipped} {
		if len(names) > 0 {
			if _, err := g.Input(nulTerminated(names)).Run(ctx, "update-index", flag, "-z", "--stdin"); err != nil {
				return g, err
			}
		}
	}
	return g, nil
}

func statusLines(ctx context.Context, g git.Git) ([]string, error) {
	return runStatus(ctx, g, "--ignored=matching", "--ignore-submodules=dirty")
}

func runStatus(ctx context.Context, g git.Git, options ...string) ([]string, error) {
	args := []string{"status", "--porcelain=2", "-z", "--no-renames", "--branch", "--no-ahead-behind", "--untracked-files=all"}
	return g.Config("status.showStash=false").Fields(ctx, append(args, options...)...)
}

func parseStatus(lines []string) (s gitStatus) {
	for _, line := range lines {
		kind, rest, _ := strings.Cut(line, " ")
		key, value, _ := strings.Cut(rest, " ")
		switch {
		case kind == "#" && key == "branch.oid" && value != "(initial)":
			s.head = value
		case kind == "#" && key == "branch.head" && value != "(detached)":
			s.branch = value
		case kind == "1":
			s.edited = append(s.edited, strings.SplitN(line, " ", 9)[8])
		case kind == "u": // in conflict
			s.edited = append(s.edited, strings.SplitN(line, " ", 11)[10])
		case kind == "!":
			s.ignored = append(s.ignored, rest)
		case kind == "?" && strings.HasSuffix(rest, "/"):
			s.repositories = append(s.repositories, rest)
		case kind == "?":
			s.untracked = append(s.untracked, rest)
		}
	}
	return s
}

func (r *repository) readStatus(ctx context.Context, root string) (s checkoutStatus, err error) {
	s = checkoutStatus{root: root, git: r.strictGit(root), gitDir: git.Dir(root)}
	if s.index, err = readIndex(ctx, s.git, root); err != nil {
		return s, err
	}
	if s.index.hides() {
		if s.git, err = r.privateIndex(ctx, s); err != nil {
			return s, err
		}
	}
	if s.lines, err = statusLines(ctx, s.git); err != nil {
		return s, err
	}
	s.gitStatus = parseStatus(s.lines)
	for _, name := range s.repositories {
		s.nested = append(s.nested, "the repository "+name)
	}
	for _, name := range slices.Compact(s.index.submodules) {
		s.nested = append(s.nested, r.submoduleWork(ctx, root, name)...)
	}
	return s, ctx.Err()
}

// submoduleWork describes the uncommitted work in a submodule of the checkout parent.
func (r *repository) submoduleWork(ctx context.Context, parent, name string) []string {
	root := filepath.Join(parent, name)
	if !exists(filepath.Join(root, ".git")) {
		// Git does not look into a submodule that was never initialised.
		files, _ := os.ReadDir(root)
		if len(files) > 0 {
			return []string{"files in the uninitialised submodule " + name}
		}
		return nil
	}
	sub, err := r.readStatus(ctx, root)
	if err != nil {
		return []string{unreadableSubmodule(name, err)}
	}
	changed := slices.Concat(sub.changed(), sub.nested)
	if len(changed) > 0 {
		return []string{"changes in the submodule " + name + " (" + wording.Some(changed) + ")"}
	}
	return nil
}

func (s checkoutStatus) changed() []string { return slices.Concat(s.edited, s.untracked, s.stripped) }

// operation names what git is in the middle of in a checkout, or returns "".
func operation(gitDir string) string {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase or am"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"},
		{"BISECT_LOG", "bisect"},
	} {
		if exists(filepath.Join(gitDir, sign[0])) {
			return sign[1]
		}
	}
	return ""
}
