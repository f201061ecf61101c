package prepare

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// item is a file or folder to copy to the same name in Dir.
type item struct {
	source, name string
	// stamp, if set, stays the same for as long as an earlier copy will do.
	stamp string
	// installed is true for dependencies.
	installed bool
}

// copyAll makes each copy in Temp and then moves it in, so that a failure or a kill leaves none half made.
func (j *job) copyAll(ctx context.Context, items []item) error {
	items, err := j.keepIgnored(ctx, outermost(items))
	if err != nil {
		return err
	}
	if j.Reused {
		if err := j.clearOutdated(ctx, items); err != nil {
			return err
		}
	}
	if j.state.Stamps == nil {
		j.state.Stamps = map[string]string{}
	}
	var made []fingerprint
	for i, it := range items {
		to := filepath.Join(j.Dir, it.name)
		_, current := j.state.Stamps[it.name]
		if !current {
			whole := it.installed && !files.Exists(to)
			prints, err := j.copyItem(ctx, it, filepath.Join(j.Temp, strconv.Itoa(i)))
			if err != nil {
				j.lacks("%s was not copied: %v.", it.name, err)
				continue
			}
			made = append(made, prints...)
			if whole {
				j.notePlaced(it.name)
			}
		}
		j.state.Stamps[it.name] = it.stamp
		j.state.Copied = append(j.state.Copied, it.name+slashIfFolder(to))
	}
	if j.Reused {
		return nil
	}
	made = append(made, j.noteSubmodules(ctx)...)
	// The state is written now as well, since a kill is likeliest while hooks run.
	return errors.Join(addFingerprints(j.gitDir, made), j.state.write(j.gitDir))
}

func slashIfFolder(path string) string {
	info, err := os.Lstat(path)
	if err == nil && info.IsDir() {
		return "/"
	}
	return ""
}

// outermost drops the items that repeat an earlier one or lie inside another.
func outermost(items []item) (kept []item) {
	slices.SortStableFunc(items, func(a, b item) int { return strings.Compare(a.name+"/", b.name+"/") })
	for _, it := range items {
		if len(kept) == 0 || !within(it.name, kept[len(kept)-1].name) {
			kept = append(kept, it)
		}
	}
	return kept
}

// from is the original. Dependencies that are only linked into the source are copied all the same.
func (it item) from() string {
	from := filepath.Join(it.source, it.name)
	resolved, err := filepath.EvalSymlinks(from)
	if it.installed && err == nil {
		return resolved
	}
	return from
}

// keepIgnored drops the single files that Dir has, and those that the next commit
// there would pick up. A folder is given a .gitignore of its own instead.
func (j *job) keepIgnored(ctx context.Context, items []item) ([]item, error) {
	ignored := map[string]bool{}
	for top, names := range j.byRepository(slices.DeleteFunc(slices.Clone(items), func(it item) bool { return slashIfFolder(it.from()) != "" })) {
		found, err := j.git.In(filepath.Join(j.Dir, top)).Input(strings.Join(names, "\x00")).Fields(ctx, "check-ignore", "-z", "--stdin")
		if err != nil && !git.Exited(err, 1) {
			return nil, err
		}
		for _, name := range found {
			ignored[path.Join(top, name)] = true
		}
	}
	return slices.DeleteFunc(items, func(it item) bool {
		return slashIfFolder(it.from()) == "" && (!ignored[it.name] || !j.Reused && files.Exists(filepath.Join(j.Dir, it.name)))
	}), nil
}

// byRepository groups names by the innermost submodule around them, or ".". Each then begins with "./".
func (j *job) byRepository(items []item) map[string][]string {
	groups := map[string][]string{}
	for _, it := range items {
		top := "."
		for _, submodule := range j.submodules { // outer ones come first
			if within(it.name, submodule) {
				top = submodule
			}
		}
		groups[top] = append(groups[top], "./"+strings.TrimPrefix(it.name, top+"/"))
	}
	return groups
}

// clearOutdated deletes the earlier copies that will not do, and whatever else is in the way of new ones.
func (j *job) clearOutdated(ctx context.Context, items []item) error {
	outdated, current := maps.Clone(j.state.Stamps), map[string]string{}
	var gone []item
	for _, it := range items {
		if it.stamp != "" && outdated[it.name] == it.stamp && files.Exists(filepath.Join(j.Dir, it.name)) {
			current[it.name] = it.stamp
		} else {
			gone = append(gone, it)
		}
		delete(outdated, it.name)
	}
	for name := range outdated {
		gone = append(gone, item{name: name})
	}
	j.state.Stamps = current
	if err := j.state.write(j.gitDir); err != nil {
		return err
	}
	for top, names := range j.byRepository(gone) {
		_, err := j.git.In(filepath.Join(j.Dir, top)).Run(ctx, append([]string{"--literal-pathspecs", "clean", "-ffdxq", "--"}, names...)...)
		if err != nil {
			return err
		}
	}
	return nil
}

// ignoreAll is the .gitignore that a copied folder is given.
const ignoreAll = "*\n"

func (j *job) copyItem(ctx context.Context, it item, staged string) ([]fingerprint, error) {
	defer trash.RemoveAll(staged) //nolint:errcheck // Temp is deleted too
	to := filepath.Join(j.Dir, it.name)
	if err := j.makeFolder(path.Dir(it.name)); err != nil {
		return nil, err
	}
	c := &copier{relocation: relocationOf(it, j.Dir, j.Main), began: time.Now()}
	if err := c.copyTree(ctx, staged); err != nil {
		return nil, err
	}
	// The worktree's rules may not ignore the folder, and a commit must not pick it up.
	rules := filepath.Join(staged, ".gitignore")
	if slashIfFolder(staged) != "" && !files.Exists(rules) && !j.tracksFilesIn(it.name) {
		if err := os.WriteFile(rules, []byte(ignoreAll), 0o644); err != nil {
			return nil, err
		}
	}
	return c.made, moveIn(staged, to)
}

func (j *job) tracksFilesIn(folder string) bool {
	at, _ := slices.BinarySearch(j.tracked, folder+"/")
	return at < len(j.tracked) && within(j.tracked[at], folder)
}

// makeFolder makes a folder in Dir, and refuses a way there that leads through a link.
func (j *job) makeFolder(name string) error {
	if name == "." {
		return nil
	}
	if err := j.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	folder := filepath.Join(j.Dir, name)
	if slashIfFolder(folder) != "" {
		return nil
	}
	if files.Exists(folder) {
		return fmt.Errorf("%s is no folder in the worktree", name)
	}
	return errors.Join(os.Mkdir(folder, 0o700), os.Chmod(folder, fs.ModePerm&^j.Env.Umask()))
}

// moveIn never replaces what the worktree has. It adds to a folder that is there.
func moveIn(staged, to string) error {
	if !files.Exists(to) {
		return os.Rename(staged, to)
	}
	if slashIfFolder(staged) == "" || slashIfFolder(to) == "" {
		return nil
	}
	entries, err := os.ReadDir(staged)
	for _, entry := range entries {
		err = errors.Join(err, moveIn(filepath.Join(staged, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}
