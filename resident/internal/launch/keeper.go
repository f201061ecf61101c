package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

const (
	// stopSignal has a keeper end its agent.
	stopSignal = syscall.SIGUSR1
	// stopGrace is how long a host has to end by itself before it is killed.
	stopGrace = 5 * time.Second
)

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

// Stop ends the agent, and returns once it is gone or ctx has ended.
func (r Record) Stop(ctx context.Context) {
	// A keeper that has only just started does not listen yet.
	for r.Keeper.Alive() && ctx.Err() == nil {
		_ = syscall.Kill(r.Keeper.PID, stopSignal) // it may have just ended
		endsWithin(ctx, r.Keeper, 100*time.Millisecond)
	}
	if r.Mounted.PID != 0 && r.Mounted.Alive() && ctx.Err() == nil { // somebody killed its keeper
		terminate(r.Mounted, r.Mounted.PID)
	}
}

// Keep is the keeper's side: it reads its orders from in, and runs the agent until that ends or is stopped.
func Keep(in io.Reader) error {
	// `killall bedsit` is meant for the sidecar, and must not cost agents their work.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ctx, cancel := signal.NotifyContext(context.Background(), stopSignal)
	defer cancel()
	return obey(ctx, in)
}

// obey stops the agent when ctx ends.
func obey(ctx context.Context, in io.Reader) error {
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

// supervise returns once the leader of a process group has ended. If ctx ends first, it ends the group.
func supervise(ctx context.Context, pid int) {
	leader, err := peer.Find(pid)
	if err != nil {
		return
	}
	for !endsWithin(ctx, leader, time.Minute) {
		if ctx.Err() != nil {
			terminate(leader, -pid)
			return
		}
	}
}

// terminate signals target, as kill(2) reads it, until p has ended: politely, and then by force.
func terminate(p peer.Process, target int) {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(target, sig) // it may have just ended
		if endsWithin(context.Background(), p, stopGrace) {
			return
		}
	}
}

func endsWithin(ctx context.Context, p peer.Process, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if p.Wait(ctx) == nil {
		return true
	}
	<-ctx.Done() // if p could not be watched, do not spin
	return !p.Alive()
}
