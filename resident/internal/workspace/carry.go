package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// Past these, untracked files are more likely a folder that should be ignored than work.
const (
	maxCarriedFiles = 10_000
	maxCarriedBytes = 256 << 20
)

// planCarry saves the checkout's changes as a commit, and names the files. If
// there are none, the commit is "".
func (r *repository) planCarry(ctx context.Context, here git.Checkout, base string) (saved string, names []string, err error) {
	s, err := r.readStatus(ctx, here.Root)
	if err != nil {
		return "", nil, err
	}
	if len(s.changed())+len(s.nested) == 0 {
		return "", nil, nil
	}
	list, err := r.roster()
	if err != nil {
		return "", nil, err
	}
	throughFilters, err := filtered(ctx, s.git, s.changed(), anyFilter)
	if err != nil {
		return "", nil, err
	}
	obstacle := carryObstacle(s, throughFilters)
	sharing := r.sharing(list, here.Root).without(func(other Resident) bool { return r.caller.Role == "" && !other.Busy })
	roles := sharing.roles()
	if len(roles) > 0 {
		obstacle = "they may belong to " + wording.Some(roles) + ", at work in the same checkout"
	} else if base != here.Head {
		obstacle = "the worktree would start on another commit than the one they were made on"
	}
	if obstacle != "" {
		return "", nil, refusef("cannot carry the changes in %s: %s; commit them, or add the worktree without carrying", here.Root, obstacle)
	}
	saved, err = r.snapshot(ctx, s, here.Head, nil, false)
	return saved, s.changed(), err
}

func carryObstacle(s checkoutStatus, throughFilters []string) string {
	isEdited := setOf(s.edited)
	edited := func(name string) bool { return isEdited[name] }
	switch {
	case operation(s.gitDir) != "":
		return "a " + operation(s.gitDir) + " is in progress"
	case len(s.index.conflicts) > 0:
		return "there are unresolved conflicts"
	case len(s.nested) > 0:
		return "they include " + wording.Some(s.nested)
	case slices.ContainsFunc(s.index.submodules, edited):
		return "a submodule has moved to another commit"
	case s.index.sparse:
		return "it is a sparse checkout"
	case slices.ContainsFunc(slices.Concat(s.index.assumed, s.index.skipped), edited):
		return "an edited file is marked assume-unchanged or skip-worktree"
	case slices.ContainsFunc(s.lines, func(line string) bool { return strings.HasPrefix(line, "1 .A") }):
		return "a file was added with --intent-to-add"
	case len(throughFilters) > 0:
		return "a git filter applies to " + wording.Some(throughFilters)
	case len(s.untracked) > maxCarriedFiles:
		return fmt.Sprintf("there are more than %d untracked files", maxCarriedFiles)
	case sizeOf(s.root, s.untracked) > maxCarriedBytes:
		return fmt.Sprintf("the untracked files exceed %d MiB", maxCarriedBytes>>20)
	}
	return ""
}

func sizeOf(root string, names []string) (size int64) {
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(root, name)); err == nil {
			size += info.Size()
		}
	}
	return size
}

// carryIn writes the saved changes into the new worktree, and reads them back.
func (r *repository) carryIn(ctx context.Context, w record) error {
	if err := r.pin(ctx, w); err != nil {
		return err
	}
	g := r.strictGit(w.path)
	if err := r.change(ctx, g, "read-tree", "--reset", "-u", w.saved); err != nil {
		return err
	}
	if _, err := g.Run(ctx, "diff", "--quiet", "--no-ext-diff", w.saved, "--"); err != nil {
		return fmt.Errorf("the carried files do not read back as they were saved: %w", err)
	}
	return r.change(ctx, g, "read-tree", "--reset", w.saved+"^2")
}

// finishCarry clears the source. If that cannot be done safely the changes
// stay in both places, and the note says so.
func (r *repository) finishCarry(ctx context.Context, w record) (note string, err error) {
	err = r.clearSource(ctx, w)
	switch {
	case errors.Is(err, errNeedsCaller):
		return "", err
	case err != nil:
		note = fmt.Sprintf("the changes were copied but not cleared from %s, and are also saved as %s: %v", w.source, w.recoveryRef(), err)
	default:
		if err := r.unpin(ctx, w); err != nil {
			return "", err
		}
	}
	return note, r.advance(&w, ready)
}

// clearSource uses two-way merges, which touch only the saved files, and none
// of them if one has changed since. It can be repeated.
func (r *repository) clearSource(ctx context.Context, w record) error {
	g := r.strictGit(w.source)
	head, err := g.Commit(ctx, "HEAD")
	if err != nil || head != w.base {
		return errors.Join(err, errors.New("its HEAD has moved"))
	}
	if err := r.mayWriteFiles(ctx, g); err != nil {
		return err
	}
	// It also fails if the files were cleared just before a kill.
	if err := r.restoreFiles(ctx, w); err != nil && !r.matches(ctx, w.source, w.base) {
		return err
	}
	return r.change(ctx, g, "read-tree", "-m", "-i", w.saved+"^2", w.base)
}

func (r *repository) restoreFiles(ctx context.Context, w record) error {
	g, err := r.indexOf(ctx, w.source, w.saved)
	if err != nil {
		return err
	}
	change, err := changeBetween(ctx, g, w.saved, w.base)
	if err != nil {
		return err
	}
	blocked, err := inTheWay(ctx, g, w.source, change.added)
	if err != nil {
		return err
	}
	if len(blocked) > 0 {
		return fmt.Errorf("that would overwrite %s", wording.Some(blocked))
	}
	return r.change(ctx, g, "read-tree", "-m", "-u", w.saved, w.base)
}

// indexOf returns git in root on a private index that holds a commit's tree.
func (r *repository) indexOf(ctx context.Context, root, commit string) (git.Git, error) {
	path, err := r.temporary()
	if err != nil {
		return git.Git{}, err
	}
	g := r.strictGit(root).With("GIT_INDEX_FILE=" + path)
	if _, err := g.Run(ctx, "read-tree", commit); err != nil {
		return g, err
	}
	_, err = g.Run(ctx, "update-index", "-q", "--refresh")
	return g, err
}

// matches reports whether the files in root are those of a commit, and no others.
func (r *repository) matches(ctx context.Context, root, commit string) bool {
	g, err := r.indexOf(ctx, root, commit)
	if err != nil {
		return false
	}
	differing, err := g.Run(ctx, "ls-files", "--modified", "--others", "--exclude-standard")
	return err == nil && differing == ""
}
