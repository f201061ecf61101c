// Package program starts programs on a caller's behalf. The sidecar's own
// environment belongs to whichever host started it, so neither its variables
// nor its PATH may reach them.
package program

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Env is a caller's environment as NAME=value pairs; the last of a name wins.
type Env []string

// Get returns a variable's value, or "" if it is not set.
func (e Env) Get(name string) string {
	for _, pair := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// With returns a copy with the NAME=value pairs added.
func (e Env) With(pairs ...string) Env {
	return slices.Concat(e, pairs)
}

// Without returns a copy that lacks the named variables.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	})
}

// Find returns the absolute path of a program. A name with a slash is taken
// from dir; any other is looked up on this environment's PATH, whose relative
// entries are skipped so that a checkout cannot supply its own git. A miss on
// the PATH wraps exec.ErrNotFound.
func (e Env) Find(dir, name string) (string, error) {
	if strings.Contains(name, "/") {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		return exec.LookPath(name)
	}
	for _, folder := range filepath.SplitList(e.Get("PATH")) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w; install it or add its folder to PATH", name, exec.ErrNotFound)
}

// Command is exec.CommandContext for a program that is found and run with
// exactly this environment and its caller's umask and limits, in the absolute folder dir.
func (e Env) Command(ctx context.Context, dir, name string, args ...string) (*exec.Cmd, error) {
	path, err := e.Find(dir, name)
	if err != nil {
		return nil, err
	}
	argv, env := e.limited(append([]string{path}, args...))
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = env.With("PWD=" + dir) // never nil, which would mean the sidecar's own
	return cmd, nil
}
