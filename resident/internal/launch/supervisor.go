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

// A Spec tells a supervisor what to run. It travels through a pipe, so the
// environment in it is never on disk or on a command line.
type Spec struct {
	Role string
	Argv []string
	Dir  string
	Env  program.Env
	Log  string
	// Socket is for the agent's own tmux server; without one it runs headless.
	Socket string
}

// A Supervisor is the sidecar's handle on the small process that runs one agent
// and records its output. It lives exactly as long as the agent, whatever
// becomes of the sidecar. It is started before the launch is accepted and does
// nothing until it has a spec, so no agent can run that the ledger does not know.
type Supervisor struct {
	Process peer.Process
	cmd     *exec.Cmd
	stdin   io.WriteCloser
}

// StartSupervisor runs argv, which must call [Supervise].
func StartSupervisor(argv []string) (*Supervisor, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = "/", program.Env{}.Marked(frame.StartedBySidecar)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	k := &Supervisor{cmd: cmd, stdin: stdin}
	if k.Process, err = peer.Find(cmd.Process.Pid); err != nil {
		k.Close()
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	return k, nil
}

// Run starts the agent. If it fails, the supervisor ends.
func (k *Supervisor) Run(spec Spec) error {
	defer k.stdin.Close()
	data, err := frame.MessagePack.Marshal(spec)
	if err == nil {
		_, err = k.stdin.Write(data)
	}
	return err
}

// Close ends a supervisor that has had no spec, or collects one that has ended.
func (k *Supervisor) Close() {
	k.stdin.Close()
	_ = k.cmd.Wait() // how the agent ended is in its log
}
