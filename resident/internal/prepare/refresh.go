package prepare

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// DecidesDependencies is true if a change to this file may call for an install.
func DecidesDependencies(name string) bool {
	base := path.Base(name)
	return path.Base(path.Dir(name)) == "requirements" || slices.ContainsFunc(ecosystems, func(e *ecosystem) bool {
		return matchesAny(base, e.manifests...) || slices.ContainsFunc(e.locks, func(lock lockFile) bool { return lock.name == base })
	})
}

// Refresh is for a worktree in use, in which a merge has changed these files. Where they
// outdate its dependencies, it copies a source's that fit, unless anybody has touched the old
// ones. It runs no command. It returns what it did and what is left to run, or "".
func Refresh(ctx context.Context, req Request, changed []string) string {
	j := &job{Request: req, git: git.New(req.Env, req.Dir), gitDir: git.LinkedDir(req.Dir)}
	j.state = readState(j.gitDir)
	own := extras{root: j.Dir}
	var err error
	j.tracked, err = j.git.Fields(ctx, "ls-files", "-z", "--deduplicate")
	if err = errors.Join(err, own.read(ctx, j.git, "")); err != nil {
		return safetext.Printable(fmt.Sprintf("%s changed, so install the dependencies again.", wording.Some(changed)))
	}
	for _, source := range j.Sources {
		s := extras{root: source}
		if s.read(ctx, j.git, "") == nil {
			j.extras = append(j.extras, s)
		}
	}
	installed, offered := j.installedIn(own), j.chooseInstallations()
	projects := slices.Concat(slices.Collect(maps.Keys(installed)), slices.Collect(maps.Keys(offered)), j.projectsToInstall())
	slices.SortFunc(projects, compareProjects)
	var notes, causes []string
	var installs []install
	for _, p := range slices.Compact(projects) {
		decisive := slices.DeleteFunc(j.decidingFiles(p), func(name string) bool { return !slices.Contains(changed, name) })
		switch {
		case len(decisive) == 0:
		case j.replace(ctx, installed[p], offered[p]):
			notes = append(notes, fmt.Sprintf("%s changed, so %s was copied afresh from %s.", wording.Some(decisive), wording.Some(offered[p].names), offered[p].source))
		default:
			causes, installs = append(causes, decisive...), append(installs, install{project: p})
		}
	}
	if len(installs) > 0 {
		notes = append(notes, fmt.Sprintf("%s changed, so the dependencies are out of date. Run this in %s: %s", wording.Some(causes), j.Dir, j.commandFor(installs)))
	}
	return safetext.Printable(strings.Join(notes, " "))
}

// replace puts a copy of an installation in place of the old names, if it fits and nothing is lost. It is true if all of it is there.
func (j *job) replace(ctx context.Context, old []string, in installation) bool {
	if j.gitDir == "" || j.Temp == "" || in.source == "" || in.differing != "" || in.behind > sameInstall {
		return false
	}
	installed := installedAt(in.source, in.names).UnixNano()
	for _, name := range old {
		if installed <= j.state.Placed[name] || !j.untouched(ctx, name) {
			return false
		}
	}
	for _, name := range old {
		// Temp is deleted later. Moving it there leaves no half of it after a kill.
		if os.Rename(filepath.Join(j.Dir, name), filepath.Join(j.Temp, rand.Text())) != nil {
			return false
		}
	}
	for _, name := range slices.Concat(old, in.names) {
		delete(j.state.Stamps, name)
		j.state.Copied = slices.DeleteFunc(j.state.Copied, func(copied string) bool { return strings.TrimSuffix(copied, "/") == name })
	}
	j.Missing = nil
	err := j.copyAll(ctx, in.items())
	return err == nil && len(j.Missing) == 0
}

var errTouched = errors.New("it has changed since it was copied")

// untouched is true if name is a copy in which nothing has been written, added, moved or deleted.
// Each of those sets the change time of a file or of its folder, and no program can set that back.
func (j *job) untouched(ctx context.Context, name string) bool {
	top := filepath.Join(j.Dir, name)
	return walk(ctx, top, func(below string, _ fs.FileMode) error {
		_, changed, err := fingerprintOf(filepath.Join(top, below))
		if err == nil && changed.UnixNano() > j.state.Placed[name] {
			return errTouched
		}
		return err
	}) == nil
}

// notePlaced records when a whole copy was moved in, by the clock of its file system.
func (j *job) notePlaced(name string) {
	_, changed, err := fingerprintOf(filepath.Join(j.Dir, name))
	if err != nil {
		return
	}
	if j.state.Placed == nil {
		j.state.Placed = map[string]int64{}
	}
	j.state.Placed[name] = changed.UnixNano()
}
