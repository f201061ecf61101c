package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/mod/semver"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

var (
	// ErrUnreachable says that nothing listens on the socket.
	ErrUnreachable = errors.New("no sidecar is running")
	// ErrDown says that a person has stopped the sidecar, so nothing else starts it.
	ErrDown = errors.New("the sidecar was stopped with `bedsit down`; run `bedsit up` to start it again")
)

// ExitServed is the exit code of `bedsit serve --detached` when another sidecar holds the lock.
const ExitServed = 3

// startTime bounds starting a sidecar, which may first have to migrate its ledger.
const startTime = 30 * time.Second

func unreachable(err error) bool { return errors.Is(err, ErrUnreachable) || errors.Is(err, ErrLost) }

func outdated(version string) bool { return semver.Compare("v"+version, "v"+frame.Version) < 0 }

// runUp goes through a short-lived process, so that the sidecar is no descendant of the caller's.
func runUp(ctx context.Context, place socket.Place, binary string) error {
	if place.KeptDown() {
		return ErrDown
	}
	up := exec.CommandContext(ctx, binary, "up", "--auto")
	up.Env, up.WaitDelay = sidecarEnv(place), time.Second
	if output, err := up.CombinedOutput(); err != nil {
		return startFailure(output, err)
	}
	return nil
}

func startFailure(output []byte, err error) error {
	said := strings.TrimSpace(string(output))
	if said != "" {
		return errors.New(strings.TrimPrefix(said, "bedsit: "))
	}
	return fmt.Errorf("cannot start the sidecar: %w", err)
}

// sidecarEnv leaves out the starter's identity and secrets. PATH and HOME are
// for git, when a worktree change is finished after a crash with no caller to ask.
// The next four start the login shell of a launch from another machine. The rest is for desktop notifications.
func sidecarEnv(place socket.Place) []string {
	env := append(place.Environ(), frame.EnvStartedBy+"="+frame.StartedBySidecar)
	for _, name := range []string{
		"PATH", "HOME", "SHELL", "USER", "LOGNAME", "LANG",
		"BEDSIT_NOTIFY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_DISPLAY",
	} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Up returns once a sidecar at least as new as this client answers. If need
// be it starts binary, detached, after stopping an older one. Any number of
// calls may race: the file lock lets one sidecar win, and all succeed.
func Up(ctx context.Context, place socket.Place, binary string) error {
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	for wait := time.Duration(0); ; wait = min(2*wait+5*time.Millisecond, 500*time.Millisecond) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return silent(place)
		}
		c, err := Dial(ctx, Options{Place: place, Hello: frame.Hello{Kind: frame.KindCLI}})
		switch {
		case err == nil && !outdated(c.welcome.Server.Version):
			c.Close()
			return nil
		case err == nil:
			if err := Stop(ctx, c, frame.Stop{ForVersion: frame.Version}); err != nil {
				return err
			}
		case !unreachable(err):
			return err
		}
		if place.KeptDown() {
			return ErrDown
		}
		if err := spawn(ctx, place, binary); err != nil {
			return err
		}
	}
}

func silent(place socket.Place) error {
	return fmt.Errorf("a sidecar (pid %d) holds the lock in %s and does not answer on %s; check %s, or end that process",
		place.LastPID(), place.Home, place.Socket, socket.EnvSocket)
}

// Down stops the sidecar and keeps it down, and reports whether one was running. Only the operator may.
func Down(ctx context.Context, place socket.Place, hello frame.Hello) (stopped bool, err error) {
	// One that holds the lock and does not listen is starting or stopping, which is soon over.
	for range 50 {
		c, err := Dial(ctx, Options{Place: place, Hello: hello})
		if err != nil && !unreachable(err) {
			return false, err
		}
		// The order comes first, or a host would start another at once.
		if c == nil || c.welcome.Role == frame.Operator {
			if err := errors.Join(place.MakeHome(), place.KeepDown(true)); err != nil {
				return false, err
			}
		}
		if c != nil {
			return true, Stop(ctx, c, frame.Stop{})
		}
		if lock, err := place.Lock(); err == nil {
			return false, lock.Release()
		} else if !errors.Is(err, socket.ErrServed) {
			return false, err
		}
		time.Sleep(100 * time.Millisecond)
	}
	return false, silent(place)
}

func spawn(ctx context.Context, place socket.Place, binary string) error {
	closeInheritedOnExec()
	serve := exec.Command(binary, "serve", "--detached")
	serve.Dir, serve.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	err := StartSidecar(ctx, place, serve)
	if err == nil {
		go func() { _ = serve.Wait() }() // only to reap it
	} else if serve.ProcessState != nil && serve.ProcessState.ExitCode() == ExitServed {
		return nil // the winner is starting, or the last one is still stopping
	}
	return err
}

// StartSidecar starts serve, which is `bedsit serve --detached`, as a child of
// this process. It returns once that serves the place; the caller then waits for it.
func StartSidecar(ctx context.Context, place socket.Place, serve *exec.Cmd) error {
	serve.Env = sidecarEnv(place)
	stderr, err := serve.StderrPipe()
	if err == nil {
		err = serve.Start()
	}
	if err != nil {
		return startFailure(nil, err)
	}
	defer context.AfterFunc(ctx, func() { stderr.Close() })()
	// It closes standard error when it is ready, and writes there only to give up.
	said, _ := io.ReadAll(stderr)
	if len(said) > 0 {
		return startFailure(said, serve.Wait())
	}
	return nil
}

// closeInheritedOnExec keeps the sidecar from holding a pipe or a lock of whoever started it.
func closeInheritedOnExec() {
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer folder.Close()
	open, _ := folder.Readdirnames(0) // on macOS, ReadDir fails at the entry of a kqueue
	for _, name := range open {
		if fd, err := strconv.Atoi(name); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

// Stop asks the sidecar behind c to drain, closes c, and returns once that process has ended.
func Stop(ctx context.Context, c *Conn, why frame.Stop) error {
	defer c.Close()
	creds, err := peer.Of(c.socket)
	if err != nil {
		return nil // the connection is closed, so it is stopping already
	}
	if creds.PID == 0 { // its end could not be seen, and one started here would shut out everybody else
		return errors.New("the sidecar is in another pid namespace, as outside a sandbox or container; run `bedsit up` or `bedsit down` there")
	}
	sidecar, err := peer.Find(creds.PID)
	if errors.Is(err, peer.ErrGone) {
		return nil
	} else if err != nil {
		return err
	}
	if err := c.Request(ctx, frame.OpStop, why, nil); err != nil && !errors.Is(err, ErrLost) {
		return err
	}
	return sidecar.Wait(ctx)
}
