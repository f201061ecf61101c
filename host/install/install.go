// Package install adds bedsit to the coding agents on this machine, removes it
// again, and finds what keeps it from working in them.
package install

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

type (
	// Host is a coding agent and its settings files.
	Host = setup.Host
	// Change is what installing or uninstalling does to one file.
	Change = setup.Change
	// Problem is something that keeps bedsit from working, and its fix.
	Problem = setup.Problem
)

// All returns every host that bedsit installs into, with its files where this
// process's environment puts them.
func All() ([]Host, error) {
	if _, err := os.UserHomeDir(); err != nil {
		return nil, fmt.Errorf("%w, so the agents' settings cannot be found", err)
	}
	var hosts []Host
	for _, h := range adapters.All() {
		hosts = append(hosts, h.Setup(os.Environ()))
	}
	return hosts, nil
}

// Select returns the hosts of these names or, given none, those that are [Present].
func Select(names []string) ([]Host, error) {
	hosts, err := All()
	return slices.DeleteFunc(hosts, func(h Host) bool {
		if len(names) == 0 {
			return !Present(h)
		}
		return !slices.Contains(names, h.Name)
	}), err
}

// Present reports whether the host is on PATH or has left settings here.
func Present(h Host) bool {
	if _, err := exec.LookPath(h.Name); err == nil {
		return true
	}
	_, err := os.Stat(h.Dir)
	return err == nil
}

// Plan returns the changes that install binary into a host. It fails, before
// anything is written, if one of the host's files cannot be edited.
func Plan(h Host, binary string) ([]Change, error) { return plan(h, binary, setup.File.Install) }

// PlanRemoval returns the changes that undo an install.
func PlanRemoval(h Host, binary string) ([]Change, error) {
	return plan(h, binary, setup.File.Uninstall)
}

func plan(h Host, binary string, edit func(setup.File, string) (Change, error)) (changes []Change, err error) {
	for _, file := range h.Files {
		change, err := edit(file, binary)
		if err != nil {
			return nil, err
		}
		if !change.Idle() {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// ErrTemporary refuses to point hosts at a binary that is about to vanish.
var ErrTemporary = errors.New("this bedsit is a temporary build made by `go run`, and the agents need one that stays: run `go install ./cmd/bedsit`, then `bedsit install`")

// Binary returns the path under which hosts should run this bedsit. That is
// the one on PATH if it is the same file, since a package manager's link
// outlives the version behind it. With [ErrTemporary] the path is still valid now.
func Binary() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if link, err := exec.LookPath("bedsit"); err == nil && filepath.IsAbs(link) && files.Same(link, path) {
		path = link
	}
	if builtByGoRun(path) {
		return path, ErrTemporary
	}
	return path, nil
}

// builtByGoRun knows the two places where `go run` leaves a program:
// go-build123/b001/exe on the first run, and a digest in the build cache later.
func builtByGoRun(path string) bool {
	dir := filepath.Dir(path)
	if digest, ok := strings.CutSuffix(filepath.Base(dir), "-d"); ok && len(digest) == 64 {
		return true
	}
	return filepath.Base(dir) == "exe" && strings.HasPrefix(filepath.Base(filepath.Dir(filepath.Dir(dir))), "go-build")
}
