package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

// terminated holds a signal if the supervisor was told to end, as every process is at a shutdown.
var terminated = make(chan os.Signal, 1)

// Supervise is the supervisor's side: it reads its spec from in, and runs the agent until that ends or is stopped.
func Supervise(in io.Reader) error {
	// `killall bedsit` is meant for the sidecar, and must not cost agents their work.
	signal.Notify(terminated, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ctx, cancel := signal.NotifyContext(context.Background(), stopSignal)
	defer cancel()
	adoptOrphans()
	return runSpec(ctx, in)
}

// runSpec stops the agent when ctx ends.
func runSpec(ctx context.Context, in io.Reader) error {
	data, err := io.ReadAll(in)
	if err != nil || len(data) == 0 {
		return err
	}
	var spec Spec
	if err := frame.MessagePack.Unmarshal(data, &spec); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(spec.Log), 0o700); err != nil {
		return err
	}
	log, err := createLog(spec.Log)
	if err != nil {
		return err
	}
	defer log.Close()

	run := runHeadless
	if spec.Socket != "" {
		run = runInTerminal
	}
	ending, err := run(ctx, spec, log)
	if err != nil {
		ending = err.Error()
	}
	if ctx.Err() != nil {
		ending = "stopped on request"
	}
	if ending == "exit status 0" && len(terminated) == 0 {
		note := readAgentNote(filepath.Dir(spec.Log))
		note.Quit = true
		writeAgentNote(filepath.Dir(spec.Log), note)
	}
	return log.line(fmt.Sprintf("[%s: %s]", filepath.Base(spec.Argv[0]), ending))
}

// runHeadless runs the agent with its output in log, and says how it ended.
func runHeadless(ctx context.Context, spec Spec, log io.Writer) (string, error) {
	cmd, err := spec.Env.Command(context.WithoutCancel(ctx), spec.Dir, spec.Argv[0], spec.Argv[1:]...)
	if err != nil {
		return "", err
	}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second // for a server that it leaves behind, holding the pipe
	if err := cmd.Start(); err != nil {
		return "", err
	}
	watchAgent(ctx, cmd.Process.Pid, spec)
	err = cmd.Wait()
	if cmd.ProcessState == nil {
		return "", err
	}
	return cmd.ProcessState.String(), nil
}
