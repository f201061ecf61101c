// Package prepare makes a fresh checkout ready to run its tests. It copies
// installed dependencies from another checkout, fills submodules, makes hooks
// and filters work, and names whatever is still missing.
//
// No copy is a link to its original, and paths inside it that lead to the
// source are changed to lead to the new checkout.
package prepare

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// Request describes a checkout to make ready. Its paths are absolute, with links resolved.
type Request struct {
	Env program.Env
	// Dir is a linked worktree, and Head its commit.
	Dir, Head string
	// Sources are the checkouts to copy from, the preferred one first. The
	// others give only dependencies that it lacks. There may be none.
	Sources []string
	// Main is the main checkout, if there is one. No copy may lead there either.
	Main string
	// Temp is an empty folder on Dir's file system.
	Temp string
	// Carried are the files that have been moved from the first source to Dir.
	Carried []string
	// Reused is true for a checkout in which nobody works, so that what git
	// ignores there may be replaced. Only such a one may be prepared again.
	Reused   bool
	Settings settings.Worktree
	// AllowSetup returns nil once the project's command may run.
	AllowSetup func(ctx context.Context, command string) error
	// AllowHook, if set, does the same for a hook that lies among a checkout's files, where an agent can edit it.
	AllowHook func(ctx context.Context) error
	Ports     *Ports
	// Missing is what the caller already knows to be missing.
	Missing []string
}

// Report says what a checkout has been given, and what it lacks.
type Report struct {
	// Port is the first of its block, or 0.
	Port int `json:"port"`
	// Copied names files and folders from the top of the checkout. A folder ends in a slash.
	Copied []string `json:"copied"`
	// Missing has a sentence for each thing that it lacks, with the next step.
	Missing []string `json:"missing"`
}

// job is one run of Checkout.
type job struct {
	Request
	git    git.Git // in Dir
	gitDir string
	state  state
	// tracked are Dir's files, with those of its submodules, and submodules the ones that were filled.
	tracked, submodules []string
	// links are the tracked symbolic links.
	links []string
	// fetched is true if a submodule came from its own address.
	fetched bool
	config  gitConfig
	// extras has one entry for each source.
	extras []extras
}

const unfinished = "It has not been made ready: that is still going on, or was interrupted. Install its dependencies there if they are missing."

// Checkout makes req.Dir ready. It does not fail: what goes wrong is reported as missing.
func Checkout(ctx context.Context, req Request) Report {
	j := &job{Request: req, git: git.New(req.Env, req.Dir), gitDir: git.LinkedDir(req.Dir)}
	if j.gitDir == "" {
		return Report{Missing: []string{req.Dir + " is no longer a worktree, so nothing was copied into it."}}
	}
	j.state = readState(j.gitDir)
	j.state.Copied, j.state.Missing = nil, []string{unfinished}
	if err := j.Ports.assign(j.gitDir, &j.state); err != nil {
		j.lacks("It has no ports of its own: %v.", err)
	}
	installs, err := j.fill(ctx)
	if err != nil {
		j.lacks("Its dependencies were not copied: %v. Install them there.", err)
	}
	j.adviseMainOnly()
	j.runHook(ctx)
	if !j.runSetup(ctx) {
		j.adviseInstalls(installs)
		j.adviseOutsidePaths()
	}
	j.adviseLeftBehind()
	j.state.Missing = j.Missing
	if err := j.state.write(j.gitDir); err != nil {
		j.lacks("What was copied could not be recorded: %v.", err)
	}
	return Report{Port: j.state.Port, Copied: j.state.Copied, Missing: j.Missing}
}

// fill fills the submodules and makes the copies. It returns the installs that are left to do.
func (j *job) fill(ctx context.Context) ([]install, error) {
	var err error
	if j.config, err = readConfig(ctx, j.git); err != nil {
		return nil, err
	}
	if err := j.fillSubmodules(ctx, ""); err != nil {
		return nil, err
	}
	for i, source := range j.Sources {
		s := extras{root: source}
		if err := s.read(ctx, j.git, ""); err != nil && i == 0 { // a later one may have been removed
			return nil, err
		}
		s.readSubmodules(ctx, j.git, j.submodules)
		j.extras = append(j.extras, s)
	}
	items, installs := j.planDependencies()
	items = append(items, j.planOthers()...)
	return installs, j.copyAll(ctx, items)
}

func (j *job) lacks(format string, args ...any) {
	j.Missing = append(j.Missing, safetext.Printable(fmt.Sprintf(format, args...)))
}

// within is true if path is folder or lies below it. Every relative path is within ".".
func within(path, folder string) bool {
	return folder == "." || files.Within(path, folder)
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, strings.TrimSuffix(folder, "/")) })
}

// readFile returns nil for anything but a regular file that can be read.
func readFile(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&fs.ModeType != 0 {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}
