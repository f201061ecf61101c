package prepare

import (
	"context"
	"errors"
	"hash/crc32"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// EnvPort is the variable that holds the first port of a worktree's block.
const EnvPort = "BEDSIT_PORT"

// The blocks end below the ports that Linux and macOS give to outgoing connections.
const (
	blockSize = 10
	firstPort = 12_000
	blocks    = 2_000
)

// Ports gives each worktree a block that no other has.
type Ports struct {
	// Folder has a file for each block, which names the git folder of the worktree
	// that took it last. The block is free unless that worktree's state still has it.
	Folder string
	mu     sync.Mutex
}

// assign gives s a block unless it has one, and writes it.
func (p *Ports) assign(gitDir string, s *state) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	if s.Port == 0 {
		s.Port, err = p.take(gitDir)
	}
	return errors.Join(err, s.write(gitDir))
}

func (p *Ports) take(gitDir string) (int, error) {
	start := int(crc32.ChecksumIEEE([]byte(gitDir)) % blocks)
	for n := range blocks {
		port := firstPort + (start+n)%blocks*blockSize
		if readState(string(readFile(p.file(port)))).Port != port && unused(port) {
			return port, p.record(port, gitDir)
		}
	}
	return 0, errors.New("every block is taken; remove some worktrees")
}

func (p *Ports) file(port int) string { return filepath.Join(p.Folder, strconv.Itoa(port)) }

func (p *Ports) record(port int, gitDir string) error {
	if err := os.MkdirAll(p.Folder, 0o700); err != nil {
		return err
	}
	return os.WriteFile(p.file(port), []byte(gitDir), 0o600)
}

// Moved keeps a worktree's block taken after git's folder for it has moved to gitDir.
func (p *Ports) Moved(gitDir string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	port := readState(gitDir).Port
	if port == 0 {
		return nil
	}
	return p.record(port, gitDir)
}

// unused is true if no program has a port of the block on loopback.
func unused(first int) bool {
	// With SO_REUSEADDR, which Go sets, macOS would overlook a server that listens on every address.
	probe := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) error {
		return conn.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 0) })
	}}
	for port := first; port < first+blockSize; port++ {
		for _, host := range []string{"127.0.0.1", "::1"} {
			listener, err := probe.Listen(context.Background(), "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
			if err == nil {
				listener.Close()
			} else if errors.Is(err, syscall.EADDRINUSE) {
				return false
			}
		}
	}
	return true
}

// WithPort returns env with the [EnvPort] of the worktree that holds dir, if that has one.
func WithPort(env program.Env, dir string) program.Env {
	port := ReportOf(dir).Port
	if port == 0 {
		return env
	}
	return env.Without(EnvPort).With(EnvPort + "=" + strconv.Itoa(port))
}
