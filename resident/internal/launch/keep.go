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

// Keep is the keeper's side: it reads its orders from in, and runs the agent until that ends or is stopped.
func Keep(in io.Reader) error {
	// `killall bedsit` is meant for the sidecar, and must not cost agents their work.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ctx, cancel := signal.NotifyContext(context.Background(), stopSignal)
	defer cancel()
	adoptOrphans()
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
	supervise(ctx, cmd.Process.Pid, orders)
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return "", err
	}
	return cmd.ProcessState.String(), nil
}
