package prepare

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// gitConfig has git's settings for hooks and filters, by name. LFS is left out: it works in any worktree.
type gitConfig map[string]string

const hooksPath = "core.hookspath"

func readConfig(ctx context.Context, g git.Git) (gitConfig, error) {
	entries, err := g.Fields(ctx, "config", "-z", "--get-regexp", `^(core\.hookspath|filter\..*\.(smudge|clean|process))$`)
	if err != nil && !git.Exited(err, 1) {
		return nil, err
	}
	config := gitConfig{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "\n")
		if !strings.HasPrefix(name, "filter.lfs.") {
			config[name] = value
		}
	}
	return config, nil
}

// neededPaths returns the files and folders of the checkout at root that the settings name by a relative path.
func (config gitConfig) neededPaths(root string) (names []string) {
	for name, value := range config {
		if name == hooksPath {
			names = append(names, pathsIn(root, value)...)
		} else {
			names = append(names, pathsIn(root, wordsOf(value)...)...)
		}
	}
	return names
}

// wordsOf splits a command, also between an option and its value.
func wordsOf(command string) (words []string) {
	split, _ := shellquote.Split(command) // as far as it can be read
	for _, word := range split {
		words = append(words, strings.Split(word, "=")...)
	}
	return words
}

// pathsIn returns the words that name something in the checkout at root.
func pathsIn(root string, words ...string) (names []string) {
	for _, word := range words {
		name := path.Clean(word)
		if filepath.IsLocal(name) && name != "." && !within(name, ".git") && files.Exists(filepath.Join(root, name)) {
			names = append(names, name)
		}
	}
	return names
}

// inGitFolder finds a relative path through .git, which in a linked worktree is a file.
var inGitFolder = lazy.Regexp(`(^|[\s"'=<])(?:\./)?\.git/`)

// adviseMainOnly names the settings whose paths hold only in the main checkout. No copy can mend those.
func (j *job) adviseMainOnly() {
	var commands []string
	for _, name := range slices.Sorted(maps.Keys(j.config)) {
		value := j.config[name]
		switch {
		case name == hooksPath && j.Main != "" && (within(path.Clean(value), ".git") || within(path.Clean(value), "..")):
			commands = append(commands, shellquote.Join("git", "config", "core.hooksPath", filepath.Join(j.Main, value)))
		case name != hooksPath && inGitFolder().MatchString(value):
			commands = append(commands, shellquote.Join("git", "config", name, inGitFolder().ReplaceAllString(value, "${1}$$(git rev-parse --git-common-dir)/")))
		}
	}
	if len(commands) > 0 {
		j.lacks("Hooks or filters do not work there, because git's settings name them by a path that holds only in the main checkout. This mends it for every checkout: %s",
			strings.Join(commands, " && "))
	}
}

// ShareFilters lets filters work in a worktree at dir that has no files yet. It
// returns the git with which to check them out. common is git's common directory.
func ShareFilters(ctx context.Context, g git.Git, common, source, dir string) (git.Git, error) {
	g = g.In(dir)
	config, err := readConfig(ctx, g)
	delete(config, hooksPath)
	if err != nil || len(config) == 0 {
		return g, err
	}
	for name, command := range config {
		// Its program or key is not in the worktree until the checkout and the copies are done.
		if len(pathsIn(source, wordsOf(command)...)) > 0 || inGitFolder().MatchString(command) {
			g = g.Config(name + "=cd " + strings.ReplaceAll(shellquote.Join(source), "%", "%%") + " && " + command)
		}
	}
	// A filter such as git-crypt looks for its key in the checkout's own git folder.
	entries, err := os.ReadDir(common)
	for _, entry := range entries {
		link := filepath.Join(git.LinkedDir(dir), entry.Name())
		if filepath.IsAbs(link) && !isGitsOwn(entry.Name()) && !files.Exists(link) {
			err = errors.Join(err, os.Symlink(filepath.Join("..", "..", entry.Name()), link))
		}
	}
	return g, err
}

// isGitsOwn is true for what git itself keeps in its folder.
func isGitsOwn(name string) bool {
	return matchesAny(name, "[A-Z]*", "*.lock", "config*", "index*", "sharedindex.*", "gc.*", "rebase-*", "fsmonitor*", "bedsit*") ||
		slices.Contains([]string{
			"branches", "common", "commondir", "description", "gitdir", "hooks", "info", "lfs", "locked", "logs", "lost-found", "modules",
			"objects", "packed-refs", "refs", "reftable", "remotes", "rr-cache", "sequencer", "shallow", "svn", "worktrees",
		}, name)
}
