package prepare

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

const (
	commandTimeout = 30 * time.Minute
	// maxOutput is how much of the end of a failed command's output is quoted.
	maxOutput = 2 << 10
)

// runHook runs post-checkout as git worktree add does, but only now that what it may need is there.
func (j *job) runHook(ctx context.Context) {
	if j.AllowHook != nil && j.hookIsEditable(ctx) {
		if err := j.AllowHook(ctx); err != nil {
			j.lacks("The hook post-checkout was not run: %s", frame.AsError(err).Message)
			return
		}
	}
	err := j.run(ctx, "git", "hook", "run", "--ignore-missing", "post-checkout", "--", strings.Repeat("0", len(j.Head)), j.Head, "1")
	if err != nil {
		j.lacks("The hook post-checkout failed, so what it does may be missing: %v", err)
	}
}

// hookIsEditable is true if there is a post-checkout, and it lies in a checkout and outside git's own folder.
// After a carry any counts, since a hook manager such as lefthook takes its commands from a file of the checkout.
func (j *job) hookIsEditable(ctx context.Context) bool {
	hook, err := j.git.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks/post-checkout")
	if err != nil {
		return true
	}
	resolved, err := filepath.EvalSymlinks(hook)
	switch {
	case err != nil:
		return false
	case len(j.Carried) > 0:
		return true
	case within(resolved, filepath.Dir(filepath.Dir(j.gitDir))):
		return false
	}
	// A link in the worktree can be made to lead anywhere.
	return j.config[hooksPath] != "" && !filepath.IsAbs(j.config[hooksPath]) && j.config[hooksPath][0] != '~' ||
		slices.ContainsFunc(append([]string{j.Dir, j.Main}, j.Sources...), func(root string) bool { return root != "" && within(resolved, root) })
}

// runSetup reports whether there is a setup command.
func (j *job) runSetup(ctx context.Context) bool {
	command := j.Settings.Setup
	if command == "" {
		return false
	}
	if err := j.AllowSetup(ctx, command); err != nil {
		j.lacks("The setup command `%s` was not run: %s", command, frame.AsError(err).Message)
	} else if err := j.run(ctx, "/bin/sh", "-c", command); err != nil {
		j.lacks("The setup command `%s` failed; mend that and run it in the worktree: %v", command, err)
	}
	return true
}

func (j *job) run(ctx context.Context, name string, args ...string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, fmt.Errorf("it took more than %v", commandTimeout))
	defer cancel()
	cmd, err := j.environment().Command(ctx, j.Dir, name, args...)
	if err != nil {
		return err
	}
	// A pipe would keep this call waiting for a server that the command leaves running.
	output, err := os.CreateTemp(j.Temp, "output")
	if err != nil {
		return err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	err = cmd.Run()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil && cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // none may be left
		err = context.Cause(ctx)
	}
	end, _ := files.ReadEnd(output, maxOutput) // the failure is reported either way
	return fmt.Errorf("%w\n%s", err, strings.TrimSpace(strings.ToValidUTF8(string(end), "")))
}

// environment is the caller's, moved to Dir: with the source's virtual environment
// active, pip would install the worktree's code there.
func (j *job) environment() program.Env {
	env := WithPort(git.CleanEnv(j.Env), j.Dir).With("GIT_TERMINAL_PROMPT=0")
	for _, name := range []string{"PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"} {
		folders := filepath.SplitList(env.Get(name))
		for i, folder := range folders {
			for _, source := range append([]string{j.Main}, j.Sources...) {
				below, ok := strings.CutPrefix(folder, source+"/")
				if ok && source != "" && isDependency(source, filepath.Clean("./"+below)) {
					folders[i] = filepath.Join(j.Dir, below)
				}
			}
		}
		if len(folders) > 0 {
			env = env.Without(name).With(name + "=" + strings.Join(folders, ":"))
		}
	}
	return env
}
