package events

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// notifierTime is how long a notifier may run before it is killed.
const notifierTime = 30 * time.Second

// startNotifier returns at once, on any goroutine.
func (s *events) startNotifier(e frame.Event) {
	// It goes by way of the writer, where a worker can be started without a race with the sidecar's stop.
	go s.Ledger.Always(func() {
		s.Background(func(ctx context.Context) {
			if err := s.notify(ctx, e); err != nil && ctx.Err() == nil {
				s.Log.Warn().Str("error", safetext.Excerpt(err.Error(), 500)).Msg("cannot notify; see [notify] command in the settings")
			}
		})
	})
}

// notify runs the person's command, or else the desktop's.
func (s *events) notify(ctx context.Context, e frame.Event) error {
	env := program.Env(os.Environ())
	// A host may have started the sidecar without it, and programs find the desktop's bus there.
	if runtime.GOOS == "linux" && env.Get("XDG_RUNTIME_DIR") == "" {
		env = env.With(fmt.Sprintf("XDG_RUNTIME_DIR=/run/user/%d", os.Getuid()))
	}
	// Settings that cannot be read must not silence the desktop as well.
	file, err := s.Settings.Read(s.Place.Config())
	if err == nil && len(file.Notify.Command) > 0 {
		input, _ := json.Marshal(e) // it holds only text and numbers
		return run(ctx, env, s.Place.Home, file.Notify.Command, append(input, '\n'))
	}
	if env.Get(frame.EnvNotify) == "off" {
		return nil
	}
	return run(ctx, env, s.Place.Home, desktopCommand(runtime.GOOS, e), nil)
}

// desktopCommand passes agents' text only as arguments that nothing interprets.
func desktopCommand(system string, e frame.Event) []string {
	title := "bedsit: " + safetext.Excerpt(e.Headline(), 200)
	if system == "darwin" {
		// osascript's options end at the title, which never starts with a dash.
		return []string{"osascript", "-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", title, e.Text}
	}
	// notify-send undoes backslash escapes in the body, and the desktop reads it as markup.
	body := strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(e.Text)
	return []string{"notify-send", "--app-name=bedsit", "--", title, body}
}

func run(ctx context.Context, env program.Env, dir string, args []string, input []byte) error {
	ctx, cancel := context.WithTimeout(ctx, notifierTime)
	defer cancel()
	cmd, err := env.Command(ctx, dir, args[0], args[1:]...)
	if err != nil {
		return err
	}
	var said firstBytes
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(input), &said, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", args[0], err, said)
	}
	return nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	const most = 1024
	*b = append(*b, p[:min(len(p), most-len(*b))]...)
	return len(p), nil
}
