package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// stopGrace is how long a host has to end by itself before it is killed.
const stopGrace = 5 * time.Second

// Orders tell a keeper what to run. They travel through a pipe, so the
// environment in them is never on disk or on a command line.
type Orders struct {
	Role string
	Argv []string
	Dir  string
	Env  program.Env
	Log  string
	// Socket is for the agent's own tmux server; without one it runs headless.
	Socket string
}

// A Keeper is the sidecar's handle on the small process that runs one agent
// and records its output. It lives exactly as long as the agent, whatever
// becomes of the sidecar. It is started before the launch is accepted and does
// nothing until it has orders, so no agent can run that the ledger does not know.
type Keeper struct {
	Process peer.Process
	cmd     *exec.Cmd
	orders  io.WriteCloser
}

// StartKeeper runs argv, which must call [Keep].
func StartKeeper(argv []string) (*Keeper, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	orders, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a keeper: %w", err)
	}
	k := &Keeper{cmd: cmd, orders: orders}
	if k.Process, err = peer.Find(cmd.Process.Pid); err != nil {
		k.Dismiss()
		return nil, fmt.Errorf("start a keeper: %w", err)
	}
	return k, nil
}

// Order starts the agent. If it fails, the keeper ends.
func (k *Keeper) Order(orders Orders) error {
	defer k.orders.Close()
	data, err := frame.MessagePack.Marshal(orders)
	if err == nil {
		_, err = k.orders.Write(data)
	}
	return err
}

// Dismiss ends a keeper that has had no orders, or collects one that has ended.
func (k *Keeper) Dismiss() {
	k.orders.Close()
	_ = k.cmd.Wait() // how the agent ended is in its log
}

// Stop asks the keeper with this identity to end its agent.
func Stop(keeper peer.Process) {
	if keeper.Alive() {
		_ = syscall.Kill(keeper.PID, syscall.SIGTERM) // it may have just ended
	}
}

// Keep is the keeper's side: it reads its orders from in and runs the agent
// until that ends, or until ctx does and it has been stopped.
func Keep(ctx context.Context, in io.Reader) error {
	data, err := io.ReadAll(in)
	if err != nil || len(data) == 0 {
		return err
	}
	var orders Orders
	if err := frame.MessagePack.Unmarshal(data, &orders); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(orders.Log), 0o700); err != nil {
		return err
	}
	log, err := createLog(orders.Log)
	if err != nil {
		return err
	}
	defer log.Close()

	run := runHeadless
	if orders.Socket != "" {
		run = runInTerminal
	}
	ending, err := run(ctx, orders, log)
	if err != nil {
		ending = err.Error()
	}
	if ctx.Err() != nil {
		ending = "stopped on request"
	}
	return log.line(fmt.Sprintf("[%s: %s]", filepath.Base(orders.Argv[0]), ending))
}

// runHeadless runs the agent with its output in log, and says how it ended.
func runHeadless(ctx context.Context, orders Orders, log io.Writer) (string, error) {
	cmd, err := orders.Env.Command(context.WithoutCancel(ctx), orders.Dir, orders.Argv[0], orders.Argv[1:]...)
	if err != nil {
		return "", err
	}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second // for a server that it leaves behind, holding the pipe
	if err := cmd.Start(); err != nil {
		return "", err
	}
	supervise(ctx, cmd.Process.Pid)
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return "", err
	}
	return cmd.ProcessState.String(), nil
}

// supervise returns once the leader of a process group has ended. If ctx ends
// first it ends the group, politely and then by force.
func supervise(ctx context.Context, pid int) {
	leader, err := peer.Find(pid)
	if err != nil || leader.Wait(ctx) == nil {
		return
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(-pid, signal) // it may have just ended
		grace, cancel := context.WithTimeout(context.Background(), stopGrace)
		err := leader.Wait(grace)
		cancel()
		if err == nil {
			return
		}
	}
}
