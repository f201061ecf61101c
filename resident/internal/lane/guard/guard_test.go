package guard_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/lane/guard"
)

// The test binary also plays a sidecar that can be killed, and a daemon.
func TestMain(m *testing.M) {
	switch dir := os.Getenv("GUARD_TEST_DIR"); os.Getenv("GUARD_TEST_AS") {
	case "sidecar":
		g, err := guard.New(context.Background(), guard.NewRunLock(filepath.Join(dir, "lock")), dir)
		if err == nil {
			_, err = g.Run(shell(context.Background(), g, startDaemon+stubborn, os.Args[0], dir), os.Stdout)
		}
		fmt.Println(err)
	case "daemon":
		_, err := syscall.Setsid()
		if err == nil && os.WriteFile(filepath.Join(dir, "pid"), []byte(strconv.Itoa(os.Getpid())), 0o600) == nil {
			time.Sleep(time.Minute)
		}
	default:
		m.Run()
	}
}

// stubborn ignores signals, leaves a folder that cannot be written to, and prints a child's pid and the folder.
const stubborn = `trap '' INT TERM HUP; mkdir -p locked/in; chmod 500 locked; sleep 600 & echo $! "$PWD"; wait`

// startDaemon starts $1 in a session of its own, and waits for its pid in the folder $2.
const startDaemon = `(GUARD_TEST_AS=daemon GUARD_TEST_DIR=$2 "$1" &); until test -s "$2/pid"; do sleep 0.01; done; `

func shell(ctx context.Context, g *guard.Guard, script string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Dir = g.Temp
	return cmd
}

func start(t *testing.T, dir string) *guard.Guard {
	t.Helper()
	runLock := guard.NewRunLock(filepath.Join(dir, "lock"))
	t.Cleanup(runLock.Close)
	g, err := guard.New(t.Context(), runLock, dir)
	must(t, err)
	return g
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readStubborn(t *testing.T, output io.Reader) (pid, temp string) {
	t.Helper()
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	pid, temp, _ = strings.Cut(strings.TrimSpace(line), " ")
	if !alive(pid) || gone(temp) {
		t.Fatalf("the run said %q", line)
	}
	return pid, temp
}

// alive counts a process that only waits to be reaped as dead.
func alive(pid string) bool {
	number, _ := strconv.Atoi(pid)
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return number > 0 && syscall.Kill(number, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

func gone(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func TestCancellingEndsARunThatIgnoresSignals(t *testing.T) {
	t.Parallel()
	g := start(t, t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output, inlet := io.Pipe()
	ended := make(chan error)
	go func() {
		_, err := g.Run(shell(ctx, g, stubborn), inlet)
		ended <- err
	}()
	pid, temp := readStubborn(t, output)
	cancel()
	must(t, <-ended)
	must(t, g.Close())
	if alive(pid) || !gone(temp) {
		t.Fatalf("child alive: %v, folder gone: %v", alive(pid), gone(temp))
	}
}

func TestAKilledSidecarsRunEndsBeforeTheNextStarts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sidecar := exec.CommandContext(t.Context(), os.Args[0])
	sidecar.Env = append(os.Environ(), "GUARD_TEST_AS=sidecar", "GUARD_TEST_DIR="+dir)
	output, err := sidecar.StdoutPipe()
	must(t, err)
	must(t, sidecar.Start())
	pid, temp := readStubborn(t, output)

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := guard.New(ctx, guard.NewRunLock(filepath.Join(dir, "lock")), dir); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a second sidecar got past the lock: %v", err)
	}
	must(t, sidecar.Process.Kill())
	_ = sidecar.Wait()
	defer start(t, dir).Close()
	daemon, err := os.ReadFile(filepath.Join(dir, "pid"))
	must(t, err)
	if alive(pid) || alive(string(daemon)) {
		t.Fatal("the old run is still alive")
	}
	for limit := time.Now().Add(time.Minute); !gone(temp); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("its folder is still there")
		}
	}
}

type slowWriter struct{ n int }

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	w.n += len(p)
	return len(p), nil
}

func TestADaemonEndsWithItsRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runLock := guard.NewRunLock(filepath.Join(dir, "lock"))
	g, err := guard.New(t.Context(), runLock, dir)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	var output slowWriter // so the pipe is still full when the program ends
	_, err = g.Run(shell(t.Context(), g, startDaemon+"head -c 150000 /dev/zero", self, dir), &output)
	must(t, err)
	must(t, g.Close())
	runLock.Close()
	must(t, start(t, dir).Close())

	pid, err := os.ReadFile(filepath.Join(dir, "pid"))
	must(t, err)
	if alive(string(pid)) || output.n != 150000 {
		t.Fatalf("daemon alive: %v, output: %d bytes", alive(string(pid)), output.n)
	}
}
