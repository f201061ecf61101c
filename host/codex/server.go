package codex

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

const (
	serverStartTime = 30 * time.Second
	serverStopTime  = 3 * time.Second
)

// tiedToInput is a shell script that runs its arguments, and ends their process
// group when its standard input closes. An app-server would outlive a bedsit
// that was killed, and with an approval pending it ignores the first signal.
const tiedToInput = `exec 3<&0 </dev/null
(cd /; trap '' TERM; read -r _ <&3; kill -TERM 0; sleep 2; kill -KILL 0) >/dev/null 2>&1 &
exec "$@" 3<&-`

// serverSocketName names the bedsit that starts a server, which is how the server's hooks find that.
func serverSocketName(starterPID int) string { return fmt.Sprintf("codex-for-%d.sock", starterPID) }

// privateServer is a running `codex app-server` that serves one terminal.
type privateServer struct {
	pid   int
	input io.Closer
	log   string
	ended chan struct{}
}

// startServer returns once the server listens on socket.
func startServer(program string, args []string, socket, log string) (*privateServer, error) {
	output, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.Command("/bin/sh", append([]string{"-c", tiedToInput, "sh", program, "app-server", "--listen", "unix://" + socket}, args...)...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // the terminal's signals are not meant for it
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &privateServer{pid: cmd.Process.Pid, input: input, log: log, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its log says why
		close(s.ended)
	}()
	if err := s.awaitSocket(socket); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *privateServer) awaitSocket(socket string) error {
	ctx, cancel := context.WithTimeout(context.Background(), serverStartTime)
	defer cancel()
	for {
		if conn, err := dialWebSocket(ctx, socket); err == nil {
			return conn.CloseNow()
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-s.ended:
			return s.failure()
		case <-ctx.Done():
			return fmt.Errorf("its app-server did not start within %s", serverStartTime)
		}
	}
}

// failure is for a server that has ended by itself.
func (s *privateServer) failure() error {
	lines := strings.Split(strings.TrimSpace(string(hook.Tail(s.log, 4096))), "\n")
	return fmt.Errorf("its app-server has ended: %s", safetext.Excerpt(lines[len(lines)-1], 300))
}

func (s *privateServer) stop() {
	s.input.Close()
	select {
	case <-s.ended:
	case <-time.After(serverStopTime):
	}
	// The script's subshell keeps the group, and so its id, until this ends it.
	_ = syscall.Kill(-s.pid, syscall.SIGKILL)
}
