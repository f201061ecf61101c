package launch

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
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
	cmd.Dir, cmd.Env = "/", program.Env{}.Marked(frame.StartedBySidecar)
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
