// Package rig sets up tests: the real binary, a state folder of its own, and fake hosts as real processes.
//
// The test's own process never mounts. It and the commands it runs are therefore the operator.
//
// It works from any module that requires bedsit's. See [Binary] for which bedsit it runs.
package rig

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/fake"
)

// Patience is how long a test waits for what should happen at once.
const Patience = 60 * time.Second

// Rig is one test's world. Its fields may be changed before a process is started.
type Rig struct {
	T      testing.TB
	Binary string
	Place  socket.Place
	// Dir is where commands and fake hosts run; it starts as an empty folder named "app".
	Dir string
	// Env is all the environment they get.
	Env []string
	// JSON makes fake hosts speak JSON.
	JSON bool

	root    string
	sidecar *exec.Cmd
}

// New returns a rig with no sidecar yet. When the test ends, it stops whichever one serves.
func New(t testing.TB) *Rig {
	t.Helper()
	binary, err := Binary()
	Must(t, err)
	root, err := os.MkdirTemp("", "rig") // shorter than t.TempDir, for sockets
	Must(t, err)
	root, err = filepath.EvalSymlinks(root)
	Must(t, err)
	r := &Rig{T: t, Binary: binary, root: root, Dir: filepath.Join(root, "app")}
	r.Place, err = socket.At(filepath.Join(root, "state"))
	Must(t, errors.Join(err, os.Mkdir(r.Dir, 0o755)))
	r.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "BEDSIT_NOTIFY=off", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	t.Cleanup(r.cleanUp)
	return r
}

// Serving returns a rig whose sidecar runs.
func Serving(t testing.TB) *Rig {
	t.Helper()
	r := New(t)
	r.Serve()
	return r
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Context returns a context that ends with the test, or when its patience does.
func (r *Rig) Context() context.Context {
	ctx, cancel := context.WithTimeout(r.T.Context(), Patience)
	r.T.Cleanup(cancel)
	return ctx
}

// Eventually waits until holds does, and ends the test if it never does.
func (r *Rig) Eventually(what string, holds func() bool) {
	r.T.Helper()
	for deadline, pause := time.Now().Add(Patience), time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			r.T.Fatalf("still waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// Command prepares bedsit with these arguments.
func (r *Rig) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.Binary, args...)
	cmd.Dir, cmd.Env = r.Dir, append(r.Place.Environ(), r.Env...)
	return cmd
}

// Run runs bedsit as the operator.
func (r *Rig) Run(args ...string) fake.Ran {
	r.T.Helper()
	ran, err := fake.Capture(r.Command(args...))
	Must(r.T, err)
	return ran
}

// OK runs bedsit as the operator, ends the test unless it exits 0, and returns its output.
func (r *Rig) OK(args ...string) string {
	r.T.Helper()
	ran := r.Run(args...)
	if ran.Code != 0 {
		r.T.Fatalf("bedsit %q exited %d: %s%s", args, ran.Code, ran.Stdout, ran.Stderr)
	}
	return ran.Stdout
}

func (r *Rig) logFile() *os.File {
	file, err := os.OpenFile(filepath.Join(r.root, "output.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	Must(r.T, err)
	return file
}

// Log returns what the rig's sidecars and fake hosts have logged.
func (r *Rig) Log() string {
	log, _ := os.ReadFile(filepath.Join(r.root, "output.log")) // none yet, perhaps
	return string(log)
}

// Serve starts the sidecar in the foreground, and waits until it answers.
func (r *Rig) Serve() {
	r.T.Helper()
	r.ServeWith(r.Command("serve"))
}

// ServeWith is [Rig.Serve] for a command that the test has wrapped.
func (r *Rig) ServeWith(cmd *exec.Cmd) {
	r.T.Helper()
	log := r.logFile()
	defer log.Close()
	r.sidecar, cmd.Stderr = cmd, log
	Must(r.T, cmd.Start())
	r.Eventually("the sidecar answers", func() bool {
		conn, err := r.dial(context.Background())
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}

// SidecarPID returns the process id of the sidecar that Serve started.
func (r *Rig) SidecarPID() int { return r.sidecar.Process.Pid }

// Signal sends a signal to the sidecar that Serve started, and returns its exit code once it has ended.
func (r *Rig) Signal(signal syscall.Signal) int {
	_ = r.sidecar.Process.Signal(signal) // it may have ended already
	_ = r.sidecar.Wait()                 // the code is returned
	code := r.sidecar.ProcessState.ExitCode()
	r.sidecar = nil
	return code
}

// Freeze stops a child process of the test, and returns once all its threads
// have stopped, which is some time after the signal. thaw lets it go on.
func (r *Rig) Freeze(pid int) (thaw func()) {
	r.T.Helper()
	Must(r.T, syscall.Kill(pid, syscall.SIGSTOP))
	r.Eventually("the process has stopped", func() bool {
		var status syscall.WaitStatus
		reported, _ := syscall.Wait4(pid, &status, syscall.WUNTRACED|syscall.WNOHANG, nil)
		return reported == pid && status.Stopped()
	})
	return func() { _ = syscall.Kill(pid, syscall.SIGCONT) } // it may have been killed since
}

// Crash kills the sidecar that Serve started, and starts another.
func (r *Rig) Crash() {
	r.T.Helper()
	r.Signal(syscall.SIGKILL)
	r.Serve()
}

func (r *Rig) dial(ctx context.Context) (*host.Conn, error) {
	return host.Dial(ctx, host.Options{Place: r.Place, Hello: frame.Hello{Kind: frame.KindCLI, Origin: frame.Origin{Cwd: r.Dir}}})
}

// Operator opens a connection as the operator.
func (r *Rig) Operator() *host.Conn {
	r.T.Helper()
	conn, err := r.dial(r.Context())
	Must(r.T, err)
	r.T.Cleanup(conn.Close)
	return conn
}

// Ask sends one op as the operator.
func (r *Rig) Ask(op frame.Op, args, data any) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	conn, err := r.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Request(ctx, op, args, data)
}

// Role returns a role's line of the roster, or a zero one.
func (r *Rig) Role(name string) frame.RoleInfo {
	r.T.Helper()
	var overview frame.Overview
	Must(r.T, r.Ask(frame.OpOverview, frame.OverviewQuery{All: true}, &overview))
	for _, role := range overview.Roles {
		if role.Role == name {
			return role
		}
	}
	return frame.RoleInfo{}
}

// AwaitState waits until a role is in this state.
func (r *Rig) AwaitState(role string, state frame.State) {
	r.T.Helper()
	r.Eventually(role+" is "+string(state), func() bool { return r.Role(role).State == state })
}

func (r *Rig) cleanUp() {
	if r.sidecar != nil {
		r.Signal(syscall.SIGTERM)
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if conn, err := r.dial(ctx); err == nil { // one that a command started
		if err := host.Stop(ctx, conn, frame.Stop{}); err != nil {
			r.T.Errorf("stop the sidecar: %v", err)
		}
	}
	log := r.Log()
	if regexp.MustCompile(`DATA RACE|panic|fatal error`).MatchString(log) || r.T.Failed() {
		r.T.Errorf("the sidecar and the fake hosts logged:\n%s", log[max(len(log)-16<<10, 0):])
	}
	os.RemoveAll(r.root)
}
