// Package git is the one place that runs the user's git.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// CleanEnv removes the variables that tie git to one repository. A caller
// inside a git hook has them set, and they would override the folder asked for.
// GIT_CONFIG_COUNT stays, as it does when git itself enters a submodule.
func CleanEnv(env program.Env) program.Env {
	return env.Without(
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS",
		"GIT_DIR", "GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE",
		"GIT_INTERNAL_SUPER_PREFIX", "GIT_NO_REPLACE_OBJECTS", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
		"GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
	)
}

// Git runs git in one folder for one caller. It is a value: methods that
// adjust it return a copy.
type Git struct {
	env   program.Env
	dir   string
	input string
	flags []string
}

// New returns the git on env's PATH, to be run in the absolute folder dir.
func New(env program.Env, dir string) Git {
	return Git{dir: dir, env: CleanEnv(env).With(
		"LANGUAGE=en",           // some failures differ only in their wording
		"GIT_TERMINAL_PROMPT=0", // nobody is there to answer
		"GIT_OPTIONAL_LOCKS=0",  // looking must not make an agent's own git fail on index.lock
	)}
}

// In returns the same git in another folder.
func (g Git) In(dir string) Git {
	g.dir = dir
	return g
}

// With returns the same git with NAME=value pairs added to its environment.
func (g Git) With(pairs ...string) Git {
	g.env = g.env.With(pairs...)
	return g
}

// Config returns the same git with name=value settings that override the user's.
func (g Git) Config(settings ...string) Git {
	for _, setting := range settings {
		g.flags = append(slices.Clip(g.flags), "-c", setting)
	}
	return g
}

// Strict returns the same git without the shortcuts and settings that can overlook a change.
func (g Git) Strict() Git {
	return g.Config("core.fsmonitor=false", "core.untrackedCache=false", "core.ignoreStat=false",
		"core.trustctime=true", "core.checkStat=default", "core.splitIndex=false", "core.safecrlf=false", "submodule.recurse=false")
}

// Program returns the path of the git that would run.
func (g Git) Program() (string, error) { return g.env.Find(g.dir, "git") }

// Input returns the same git with text on its standard input.
func (g Git) Input(text string) Git {
	g.input = text
	return g
}

// exitUsage is how git answers an option that it does not know.
const exitUsage = 129

// Error is a git command that ran and failed.
type Error struct {
	Args     []string
	ExitCode int
	Stderr   string
}

func (e *Error) Error() string {
	complaint, _, _ := strings.Cut(e.Stderr, "\n")
	if e.ExitCode == exitUsage {
		return fmt.Sprintf("git does not understand %q (%s); install git 2.38 or newer", strings.Join(e.Args, " "), complaint)
	}
	return fmt.Sprintf("git %s failed (exit %d): %s", strings.Join(e.Args, " "), e.ExitCode, e.Stderr)
}

// Exited reports whether err is git exiting with the given code.
func Exited(err error, code int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.ExitCode == code
}

// Run returns git's output without its final newline, also when it fails.
func (g Git) Run(ctx context.Context, args ...string) (string, error) {
	cmd, err := g.command(ctx, "git", nil, args)
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err = cmd.Run()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return strings.TrimSuffix(stdout.String(), "\n"), failure(err, args, stderr.String())
}

func (g Git) command(ctx context.Context, name string, lead, args []string) (*exec.Cmd, error) {
	cmd, err := g.env.Command(ctx, g.dir, name, slices.Concat(lead, g.flags, args)...)
	if err != nil {
		return nil, err
	}
	if g.input != "" {
		cmd.Stdin = strings.NewReader(g.input)
	}
	// Without a terminal ssh cannot prompt, and on SIGTERM git removes its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd, nil
}

func failure(err error, args []string, stderr string) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{Args: args, ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr)}
	}
	return err
}

// Fields runs a command that was given -z and returns its non-empty fields.
func (g Git) Fields(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.Run(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// Commit returns the commit that rev names, or "" if it names none.
func (g Git) Commit(ctx context.Context, rev string) (string, error) {
	id, err := g.Run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
	if Exited(err, 1) {
		return "", nil
	}
	return id, err
}

// Contains reports whether commit is tip or one of its ancestors.
func (g Git) Contains(ctx context.Context, tip, commit string) (bool, error) {
	if tip == commit {
		return true, nil
	}
	_, err := g.Run(ctx, "merge-base", "--is-ancestor", commit, tip)
	if Exited(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// Merge is what merging two commits would give.
type Merge struct {
	// Tree has conflict markers unless Clean is true.
	Tree      string
	Clean     bool
	Conflicts []string
}

// Preview merges two commits without touching any checkout. Both must be commit
// ids, because git reports an unknown name with the exit code of a conflict.
func (g Git) Preview(ctx context.Context, ours, theirs string) (Merge, error) {
	fields, err := g.Fields(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	if len(fields) == 0 || err != nil && !Exited(err, 1) {
		return Merge{}, err
	}
	return Merge{Tree: fields[0], Clean: err == nil, Conflicts: fields[1:]}, nil
}
