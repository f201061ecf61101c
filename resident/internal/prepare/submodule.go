package prepare

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// fillSubmodules fills those of the repository in the folder below of Dir, and theirs. It also lists the tracked files.
func (j *job) fillSubmodules(ctx context.Context, below string) error {
	entries, err := j.git.In(filepath.Join(j.Dir, below)).Fields(ctx, "ls-files", "-z", "--stage", "-t")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		about, name, _ := strings.Cut(entry, "\t") // "H 160000 <id> 0"
		fields, whole := strings.Fields(about), path.Join(below, name)
		switch {
		case fields[0] == "S": // outside a sparse checkout
		case fields[1] != "160000":
			j.tracked = append(j.tracked, whole)
			if fields[1] == "120000" {
				j.links = append(j.links, whole)
			}
		default:
			err := j.fillSubmodule(ctx, below, name, fields[2])
			if err == nil {
				j.submodules = append(j.submodules, whole)
				err = j.fillSubmodules(ctx, whole)
			}
			if err != nil {
				j.lacks("The submodule %s is not filled: %v. To fill it, run `git submodule update --init --recursive` in the worktree.", whole, err)
			}
		}
	}
	slices.Sort(j.tracked)
	return nil
}

// fillSubmodule clones from a source, which needs no network and has the commits
// that were never pushed. A submodule that is new to the source comes from its own
// address. One that the source has left empty may be large and optional, and stays so.
func (j *job) fillSubmodule(ctx context.Context, below, name, commit string) error {
	parent, folder := j.git.In(filepath.Join(j.Dir, below)), filepath.Join(j.Dir, below, name)
	update := []string{"--literal-pathspecs", "submodule", "--quiet", "update", "--init", "--checkout", "--force", "--", name}
	at := slices.IndexFunc(j.Sources, func(source string) bool {
		original := filepath.Join(source, below, name)
		if !files.Exists(filepath.Join(original, ".git")) {
			return false
		}
		found, _ := j.git.In(original).Commit(ctx, commit) // "" if it fails
		return found != ""
	})
	if at < 0 {
		if len(j.Sources) > 0 && isEmptyFolder(filepath.Join(j.Sources[0], below, name)) {
			return fmt.Errorf("it is empty in %s too", j.Sources[0])
		}
		j.fetched = true
		ctx, cancel := context.WithTimeout(ctx, commandTimeout)
		defer cancel()
		_, err := parent.Run(ctx, update...)
		return err
	}
	original := filepath.Join(j.Sources[at], below, name)
	local, own := parent.Config("protocol.file.allow=always"), j.git.In(folder).Config("protocol.file.allow=always")
	if !files.Exists(filepath.Join(folder, ".git")) {
		if err := j.cloneSubmodule(ctx, local, name, original, folder); err != nil {
			return err
		}
	}
	// The refs under source/ tell a removal that these commits exist elsewhere.
	_, err := own.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow", original,
		"+refs/remotes/origin/*:refs/remotes/origin/*", "+refs/heads/*:refs/remotes/source/*", "+"+commit+":refs/remotes/source/HEAD")
	if err == nil {
		_, err = own.Run(ctx, "checkout", "--quiet", "--force", "--detach", commit)
	}
	return err
}

func (j *job) cloneSubmodule(ctx context.Context, parent git.Git, name, original, folder string) error {
	paths, err := parent.Fields(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	at := slices.IndexFunc(paths, func(entry string) bool { return strings.HasSuffix(entry, ".path\n"+name) })
	if at < 0 {
		return errors.Join(errors.New(".gitmodules does not list it"), err)
	}
	// The address is given for this call alone, since all worktrees share the repository's settings.
	section := strings.TrimSuffix(paths[at], ".path\n"+name)
	_, err = parent.Config(section+".url="+original, section+".active=true").
		Run(ctx, "--literal-pathspecs", "submodule", "--quiet", "update", "--checkout", "--", name)
	if err != nil || !files.Exists(filepath.Join(folder, ".git")) {
		return errors.Join(fmt.Errorf("it could not be cloned from %s", original), err)
	}
	// A push must go where the source's goes, and never into the source.
	change := []string{"remote", "remove", "origin"}
	address, err := j.git.In(original).Run(ctx, "config", "remote.origin.url")
	if err == nil {
		change = []string{"config", "remote.origin.url", address}
	}
	_, err = j.git.In(folder).Run(ctx, change...)
	return err
}

func isEmptyFolder(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

// noteSubmodules records the submodules as they are now, so that a removal can tell that nobody has used them.
func (j *job) noteSubmodules(ctx context.Context) []fingerprint {
	if j.fetched || len(j.submodules) == 0 {
		return nil
	}
	var c collection
	note := func(path string) error {
		now, _, err := fingerprintOf(path)
		c.add(now)
		return err
	}
	err := eachRepositoryFile(ctx, j.gitDir, note)
	for _, name := range outermostNames(j.submodules) {
		err = errors.Join(err, eachFile(ctx, filepath.Join(j.Dir, name), note))
	}
	if err != nil {
		return nil // they go to the trash, then
	}
	j.state.Submodules = j.submodules
	return c.made
}

func outermostNames(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return withinAny(path.Dir(name), names) })
}

// eachRepositoryFile visits those files of a worktree's submodule repositories that any commit,
// stash, fetch or setting would change. Objects and the index also change when nothing has happened.
func eachRepositoryFile(ctx context.Context, gitDir string, visit func(path string) error) error {
	modules := filepath.Join(gitDir, "modules")
	return walk(ctx, modules, func(name string, kind fs.FileMode) error {
		file := filepath.Join(modules, name)
		if matchesAny(path.Base(name), "objects", "index") && trash.IsGitDir(filepath.Dir(file)) {
			return fs.SkipDir
		} else if kind.IsDir() {
			return nil
		}
		return visit(file)
	})
}

// hasCommitsOf is true if the repository checked out at original has whatever the refs of the one at clone lead to.
func hasCommitsOf(ctx context.Context, g git.Git, original, clone string) bool {
	if !files.Exists(filepath.Join(original, ".git")) || !files.Exists(filepath.Join(clone, ".git")) {
		return false
	}
	tips, err := g.In(clone).Run(ctx, "rev-parse", "HEAD", "--all")
	if err != nil {
		return false
	}
	found, err := g.In(original).Input(tips+"\n").Run(ctx, "cat-file", "--batch-check=%(objectname)")
	return err == nil && found == tips
}
