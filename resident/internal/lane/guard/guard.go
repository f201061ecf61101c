// Package guard runs programs so that neither they nor their temporary folder
// outlast the run, even when the sidecar is killed.
//
// Two small shells watch each run. Both read a pipe that only the sidecar
// holds open, so the kernel tells them of its death. They are shells and not
// copies of bedsit so that killing bedsit by name spares them.
package guard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// The anchor leads the run's process group. That gives the group an id before
// any project code starts, and keeps the id from being reused.
const anchorScript = `trap '' HUP INT TERM; echo; read -r _; kill -s KILL 0`

// The janitor stands outside the group, $1, and holds the RunLock as descriptor
// 3. A line tells it that the sidecar has ended the group itself. Its wait is
// bounded because a process that nobody reaps stays in its group for ever.
const janitorScript = `trap '' HUP INT TERM
if ! read -r _; then
	kill -s KILL -- "-$1"
	for _ in 1 2 3 4 5 6 7 8 9 10; do kill -s 0 -- "-$1" || break; command -p sleep 0.1; done
fi
exec 3<&-
command -p rm -rf -- "$2" || { command -p chmod -R u+rwx "$2"; command -p rm -rf -- "$2"; }`

const (
	grace      = 2 * time.Second // from the interrupt to the kill, for a runner's own teardown
	watchEvery = time.Second     // how often the run's processes are listed
)

// A Guard is one run's processes and temporary folder.
type Guard struct {
	// Temp is private to the run, and gone after Close.
	Temp string

	anchor, janitor *shell
	mark            string
	family          *program.Family
	forgetMark      func()
}

// New starts the watchers and makes a temporary folder below tempParent. It
// first waits until no run of an earlier sidecar is left.
func New(ctx context.Context, runLock *RunLock, tempParent string) (*Guard, error) {
	lock, err := runLock.share(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	// Short, because tests make sockets in it. Named first and made last, so it is never unwatched.
	g := &Guard{Temp: filepath.Join(tempParent, "bedsit-"+strings.ToLower(rand.Text()[:10]))}
	g.mark = "test:" + rand.Text()
	g.family = program.NewFamily(g.mark)
	if g.forgetMark, err = runLock.record(g.mark); err != nil {
		return nil, err
	}
	if g.anchor, err = startAnchor(); err != nil {
		return nil, err
	}
	g.add(g.group())
	janitor := shellCommand(janitorScript, strconv.Itoa(g.group()), g.Temp)
	janitor.ExtraFiles = []*os.File{lock}
	if g.janitor, err = startShell(janitor); err != nil {
		g.anchor.end()
		return nil, err
	}
	if err := os.Mkdir(g.Temp, 0o700); err != nil {
		_ = g.Close() // nothing has run
		return nil, fmt.Errorf("cannot make the run's temporary folder: %w; set TMPDIR to a folder you can write to", err)
	}
	return g, nil
}

// Run runs cmd in the group, with both its output streams going to out, and
// returns how it ended. When cmd's context ends, the run is interrupted and
// the program is killed if it lingers. What it leaves running lasts until Close.
func (g *Guard) Run(cmd *exec.Cmd, out io.Writer) (*os.ProcessState, error) {
	pipe, inlet, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	cmd.Stdout, cmd.Stderr = inlet, inlet
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.group()}
	cmd.Env = program.Env(cmd.Environ()).Marked(g.mark)
	cmd.Cancel = g.interrupt
	cmd.WaitDelay = grace
	err = cmd.Start()
	inlet.Close()
	if err != nil {
		return nil, err
	}
	g.add(cmd.Process.Pid)
	defer g.watch()()
	copied := make(chan error, 1)
	go func() { copied <- copyOutput(out, pipe) }()
	err = cmd.Wait()
	if cmd.ProcessState == nil {
		return nil, err
	}
	// The end of the pipe may never come: a daemon can hold it open.
	return cmd.ProcessState, errors.Join(pipe.SetReadDeadline(time.Now()), <-copied)
}

func (g *Guard) add(pid int) {
	if process, err := peer.Find(pid); err == nil { // one that is gone needs no ending
		g.family.Add(process)
	}
}

// watch lists the run's processes until stop is called, so that one which hides its mark is known before its parent ends.
func (g *Guard) watch() (stop func()) {
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(watchEvery); ; {
			select {
			case <-ticks:
				_, _ = g.family.Members() // Close reports a listing that fails
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}

// interrupt sends SIGINT to the group, and to the processes that have left it, as timeout and setsid do.
func (g *Guard) interrupt() error {
	members, _ := g.family.Members() // Close reports a listing that fails
	for _, member := range members {
		if member.Group != g.group() {
			_ = syscall.Kill(member.PID, syscall.SIGINT) // it may have ended
		}
	}
	return syscall.Kill(-g.group(), syscall.SIGINT)
}

// Close kills whatever the run started, waits until it is gone and removes the folder. Its error names what lives on.
func (g *Guard) Close() error {
	err := g.family.End(0)
	g.anchor.end()
	g.forgetMark()
	if err != nil || os.RemoveAll(g.Temp) != nil {
		_, _ = io.WriteString(g.janitor.input, "\n") // it can remove read-only folders too
	} else {
		_ = g.janitor.cmd.Process.Kill() // it has nothing left to do
	}
	g.janitor.end()
	return err
}

func (g *Guard) group() int { return g.anchor.cmd.Process.Pid }

type shell struct {
	cmd   *exec.Cmd
	input io.WriteCloser
}

func shellCommand(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func startShell(cmd *exec.Cmd) (*shell, error) {
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &shell{cmd, input}, cmd.Start()
}

// startAnchor returns once the anchor ignores the signals that a run may send its own group.
func startAnchor() (*shell, error) {
	cmd := shellCommand(anchorScript)
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	anchor, err := startShell(cmd)
	if err != nil {
		return nil, err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		anchor.end()
		return nil, fmt.Errorf("/bin/sh ended at once: %w", err)
	}
	return anchor, nil
}

func (s *shell) end() {
	s.input.Close()
	_ = s.cmd.Wait() // its status says nothing about the run
}
