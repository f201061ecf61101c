package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/resident"
)

func sidecarCommands(a *app) []*cobra.Command {
	var auto, detached bool
	up := &cobra.Command{
		Use: "up", Short: "Start the sidecar if need be, and print its socket", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.up(cmd.Context(), auto) },
	}
	up.Flags().BoolVar(&auto, "auto", false, "as an adapter would: fail if a person has run bedsit down")
	serve := &cobra.Command{
		Use: "serve", Short: "Run the sidecar in the foreground", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), detached) },
	}
	serve.Flags().BoolVar(&detached, "detached", false, "log to the state folder, and close standard error once serving")
	serve.Flags().Lookup("detached").Hidden = true
	down := &cobra.Command{
		Use: "down", Short: "Stop the sidecar, and keep it stopped until up or serve", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.down(cmd.Context()) },
	}
	return append([]*cobra.Command{up, down, serve}, backupCommands(a)...)
}

func serve(ctx context.Context, detached bool) error {
	place, err := socket.Locate()
	if err != nil {
		return err
	}
	config := resident.Config{Place: place, Launch: launching(), Log: stderrLog()}
	if detached {
		file := &lumberjack.Logger{Filename: place.Log(), MaxSize: 5, MaxBackups: 1} // MiB
		defer file.Close()
		config.Log = config.Log.Output(file)
		config.Ready = func() { leaveStderr(place) }
	} else if err := place.KeepDown(false); err != nil {
		return err
	}
	err = resident.Serve(ctx, config)
	if detached && errors.Is(err, socket.ErrServed) {
		fmt.Fprintln(os.Stderr, "bedsit:", safetext.Printable(err.Error()))
		return exitCode(host.ExitServed)
	}
	return err
}

// stderrLog is readable on a terminal, and JSON elsewhere.
func stderrLog() zerolog.Logger {
	log := zerolog.New(os.Stderr).With().Timestamp().Logger()
	if isTerminal(os.Stderr) {
		return log.Output(zerolog.NewConsoleWriter(func(w *zerolog.ConsoleWriter) {
			w.Out, w.TimeFormat, w.NoColor = os.Stderr, time.TimeOnly, os.Getenv("NO_COLOR") != ""
		}))
	}
	return log
}

// leaveStderr tells `bedsit up`, which reads it, that the sidecar serves. From
// here on only the runtime writes there, and only if it crashes.
func leaveStderr(place socket.Place) {
	file, err := os.OpenFile(filepath.Join(place.Home, "crash.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		file = os.Stdout // which is /dev/null
	} else {
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Size() > 1<<20 {
			_ = file.Truncate(0)
		}
	}
	_ = unix.Dup2(int(file.Fd()), unix.Stderr)
}

func (a *app) up(ctx context.Context, auto bool) error {
	options, err := a.options()
	if err == nil && !auto {
		err = options.Place.KeepDown(false)
	}
	if err == nil {
		err = host.Up(ctx, options.Place, options.Binary)
	}
	if err != nil {
		return err
	}
	if a.json {
		return a.print(struct {
			Socket string `json:"socket"`
		}{options.Place.Socket}, "")
	}
	_, err = os.Stdout.WriteString(options.Place.Socket + "\n") // as it is: programs dial it
	return err
}

func (a *app) down(ctx context.Context) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	if err := requireOperator(ctx, options, "stop the sidecar"); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	stopped, err := host.Down(ctx, options.Place, options.Hello)
	if err != nil {
		return err
	}
	text := "No sidecar was running."
	if stopped {
		text = "The sidecar has stopped."
	}
	running := resident.RunningLaunches(options.Place)
	return a.print(struct {
		Stopped bool     `json:"stopped"`
		Running []string `json:"still_running,omitempty"`
	}{stopped, running}, text+" It stays down until you run `bedsit up`.\n"+stillLaunched(running))
}
