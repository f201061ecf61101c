package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// holdLock is a shell script that runs git and holds descriptor 3 until it ends. Git itself does not
// get the descriptor, or a daemon that it or a hook starts would keep it for good.
const holdLock = `trap : TERM; (exec "$@" 3>&-); exit $?`

// maxReport bounds how much of the end of a hook's output an error quotes.
const maxReport = 4 << 10

// Change runs a command that alters the repository, under the caller's flock
// on lock. If this process is killed the command still runs to its end, and
// the lock stays taken until then, so whoever comes next never overlaps with it.
func (g Git) Change(ctx context.Context, lock *os.File, args ...string) error {
	path, err := g.Program()
	if err != nil {
		return err
	}
	cmd, err := g.command(ctx, "/bin/sh", []string{"-c", holdLock, "sh", path}, args)
	if err != nil {
		return err
	}
	// A pipe would end git with SIGPIPE once nobody reads it.
	output, err := os.CreateTemp(filepath.Dir(lock.Name()), ".output")
	if err != nil {
		return err
	}
	defer output.Close()
	if err := os.Remove(output.Name()); err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = output, output, []*os.File{lock}
	if err = cmd.Run(); err == nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	report, _ := files.ReadEnd(output, maxReport) // the exit code is reported either way
	return failure(err, args, strings.ToValidUTF8(string(report), ""))
}
