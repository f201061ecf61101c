package codex

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/term"

	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// run runs Codex's terminal on a private app-server, and returns its exit code.
// This process then holds the claim. Where that cannot be done, it becomes a Codex without a server.
func run(program string, args []string) (int, error) {
	line, served := parseCommandLine(args)
	if served && term.IsTerminal(int(os.Stdin.Fd())) {
		session, err := startSession(program, line)
		if err == nil {
			defer session.close()
			return session.runTerminal(program, line.terminalArgs)
		}
		fmt.Fprintf(os.Stderr, "bedsit: Codex runs without a server, so mail wakes it more slowly: %s\n", safetext.Printable(err.Error()))
		if os.Getenv(socket.EnvTicket) != "" {
			args = append(args, launcher.Prompt) // without a server, it mounts at its first prompt
		}
	}
	return 1, syscall.Exec(program, append([]string{program}, withoutDaemon(args)...), os.Environ())
}

// session is a private app-server with the relay in front of it.
type session struct {
	server   *privateServer
	relay    *relay
	listener *net.UnixListener
	// folder is where Codex works.
	folder string
}

func startSession(program string, line commandLine) (*session, error) {
	self, err := peer.Find(os.Getpid())
	if err != nil {
		return nil, err
	}
	folder, err := filepath.Abs(line.folder)
	if err == nil {
		folder, err = peer.TruePath(folder)
	}
	if err != nil {
		return nil, err
	}
	adapter := &Adapter{route: private, program: program, owner: hook.Process{Process: self}}
	link, err := hook.NewLink(adapter)
	if err != nil {
		return nil, err
	}
	state, err := link.Folder()
	if err != nil {
		return nil, err
	}
	adapter.socket = socket.Path(state, serverSocketName(self.PID))
	relaySocket := socket.Path(state, "terminal.sock")
	for _, path := range []string{adapter.socket, relaySocket} {
		if err := socket.Prepare(path); err != nil {
			return nil, err
		}
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: relaySocket, Net: "unix"})
	if err != nil {
		return nil, err
	}
	server, err := startServer(program, append(inheritedTrust(folder), line.serverArgs...), adapter.socket, filepath.Join(state, "app-server.log"))
	if err != nil {
		listener.Close()
		return nil, err
	}
	return &session{server, &relay{link: link, serverSocket: adapter.socket, terminal: newTerminal(adapter, line)}, listener, folder}, nil
}

func (s *session) close() {
	s.listener.Close()
	s.server.stop()
	s.relay.link.ReportReceipts()
	_ = os.Remove(s.relay.serverSocket) // a server that was killed leaves it
}

func (s *session) runTerminal(program string, args []string) (int, error) {
	route := []string{"--remote", "unix://" + s.listener.Addr().String()}
	// Without a folder, a remote terminal does not ask whether to trust it.
	if s.relay.terminal.line.folder == "" {
		route = append(route, "--cd", s.folder)
	}
	terminal := exec.Command(program, append(route, args...)...)
	terminal.Stdin, terminal.Stdout, terminal.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	if err := terminal.Start(); err != nil {
		return 1, err
	}
	go s.relay.serve(s.listener, terminal.Process.Pid)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go s.relay.link.Watch(ctx) //nolint:errcheck // if it fails, the server's MCP servers watch instead

	exited := make(chan struct{})
	go func() {
		_ = terminal.Wait() // its state has the exit code
		close(exited)
	}()
	var failure error
	for serverEnded := s.server.ended; ; {
		select {
		case received := <-signals:
			if received == syscall.SIGTERM || received == syscall.SIGHUP { // the keyboard's reach it by themselves
				_ = terminal.Process.Signal(received)
			}
		case <-serverEnded:
			failure, serverEnded = fmt.Errorf("closed Codex, because %w", s.server.failure()), nil
			_ = terminal.Process.Signal(syscall.SIGTERM)
		case <-exited:
			s.sayHowToResume()
			return exitCode(terminal.ProcessState), failure
		}
	}
}

// sayHowToResume corrects Codex's last words, which name a socket that is gone.
func (s *session) sayHowToResume() {
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	t := s.relay.terminal
	if _, err := os.Stat(t.transcript); err == nil {
		fmt.Fprintf(os.Stderr, "bedsit: Codex's server ends with its terminal. To go on with this conversation, run:\n  bedsit as %s -- codex resume %s\n",
			os.Getenv(socket.EnvRole), safetext.Printable(t.shown))
	}
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
