package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	product = "github.com/bedsit-dev/bedsit"
	// patience bounds what should happen at once.
	patience = time.Minute
)

// bench is one run.
type bench struct {
	options
	self     string
	checkout string
	built    map[string]bool
	targets  []target
}

func newBench(ctx context.Context, o options) (*bench, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	b := &bench{options: o, self: self, built: map[string]bool{}}
	if b.dir == "" { // not the temporary folder, which may be in memory, where a sync is free
		if b.dir, err = os.UserCacheDir(); err != nil {
			return nil, err
		}
	}
	if b.dir, err = filepath.Abs(filepath.Join(b.dir, "bedsit-bench")); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return nil, err
	}
	checkout, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", product))
	if err != nil {
		return nil, err
	}
	b.checkout = strings.TrimSpace(checkout)
	if b.binary != "" {
		b.binary, err = filepath.Abs(b.binary)
		return b, err
	}
	b.binary, err = b.build(ctx, "bedsit", b.checkout, "./cmd/bedsit")
	return b, err
}

// build compiles a program as a release is. It is kept, so that the next run need not link it again.
func (b *bench) build(ctx context.Context, name, in, pkg string) (string, error) {
	binary := filepath.Join(b.dir, name)
	if b.built[name] {
		return binary, nil
	}
	log.Print("building ", name)
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, pkg)
	cmd.Dir, cmd.Env = in, append(os.Environ(), "CGO_ENABLED=0")
	_, err := output(cmd)
	b.built[name] = err == nil
	return binary, err
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %.2000s", cmd, err, out)
	}
	return string(out), nil
}

// stage owns one section's processes, connections and files.
type stage struct {
	*bench
	ctx      context.Context
	root     string
	cleanups []func()
	// syncDelay is added to each sync of the servers that it launches.
	syncDelay time.Duration
}

// perform runs work on a stage of its own, and clears that.
func (b *bench) perform(ctx context.Context, work func(*stage) error) error {
	root, err := os.MkdirTemp(b.dir, "run")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sectionTime)
	s := &stage{bench: b, ctx: ctx, root: root}
	err = work(s)
	cancel()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	return errors.Join(err, os.RemoveAll(root))
}

// atEnd runs cleanup when the section ends.
func (s *stage) atEnd(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *stage) folder() (string, error) { return os.MkdirTemp(s.root, "") }

// command prepares a process that ends with the section, and sees nothing of the user's home.
func (s *stage) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, name, args...)
	cmd.Dir, cmd.Env = s.root, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.root, "BEDSIT_NOTIFY=off"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// launch starts a server, and returns once ready stops failing.
func (s *stage) launch(cmd *exec.Cmd, ready func() error) error {
	said, err := os.CreateTemp(s.root, "log")
	if err != nil {
		return err
	}
	defer said.Close()
	cmd.Stdout, cmd.Stderr = said, said
	if s.syncDelay > 0 {
		cmd.Args = slices.Concat(slowedBy(s.syncDelay), []string{cmd.Path}, cmd.Args[1:])
		if cmd.Path, err = exec.LookPath(cmd.Args[0]); err != nil {
			return err
		}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.atEnd(func() { _ = cmd.Wait() }) // the context has killed it
	if err := s.until(ready); err != nil {
		text, _ := os.ReadFile(said.Name())
		return fmt.Errorf("%s is not ready: %w: %.2000s", cmd, err, text)
	}
	return nil
}

// until repeats try while it fails. The pauses start short, since a start-up is timed through them.
func (s *stage) until(try func() error) error {
	for began := time.Now(); ; time.Sleep(100*time.Microsecond + time.Since(began)/50) {
		if err := try(); err == nil || s.ctx.Err() != nil || time.Since(began) > patience {
			return cmp.Or(s.ctx.Err(), err)
		}
	}
}
