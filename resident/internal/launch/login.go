package launch

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

const (
	loginTime = 30 * time.Second
	// envMark sets the variables apart from whatever a profile prints.
	envMark = "bedsit-environment-follows"
)

// loginEnv returns the environment of a login shell, for a launch from another machine.
// The shell starts from the sidecar's, which has secrets only if a person or a service manager ran `bedsit serve` with them.
func (s *Feature) loginEnv(ctx context.Context) (program.Env, error) {
	own := Anonymous(os.Environ(), s.Place, s.Launch.Hosts).Marked(frame.StartedBySidecar)
	shell := cmp.Or(own.Get("SHELL"), "/bin/sh")
	ctx, cancel := context.WithTimeout(ctx, loginTime)
	defer cancel()
	var printed []byte
	cmd, err := own.Command(ctx, "/", shell, "-l", "-c", "echo "+envMark+"; exec /usr/bin/env -0")
	if err == nil {
		// A profile may start a program, such as ssh-agent, that keeps the output open.
		cmd.WaitDelay, cmd.SysProcAttr = 100*time.Millisecond, &syscall.SysProcAttr{Setsid: true}
		printed, err = cmd.Output()
	}
	_, pairs, _ := strings.Cut(string(printed), envMark+"\n")
	if !strings.HasSuffix(pairs, "\x00") {
		return nil, frame.Errorf(frame.InvalidRequest, "the login shell %s did not give its environment: %v", shell, cmp.Or(ctx.Err(), err)).
			WithFix("a person can try `%s -l -c env` there", shell)
	}
	env := program.Env(strings.Split(strings.TrimSuffix(pairs, "\x00"), "\x00"))
	// Debian's profile replaces PATH, and with it what a container's image or a version manager has added.
	path := filepath.SplitList(env.Get("PATH"))
	for _, folder := range filepath.SplitList(own.Get("PATH")) {
		if !slices.Contains(path, folder) {
			path = append(path, folder)
		}
	}
	return env.With("PATH=" + strings.Join(path, string(filepath.ListSeparator))), nil
}
