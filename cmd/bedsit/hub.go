package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// hubFlags are those of `hub up` and `hub serve`.
type hubFlags struct {
	hubwire.Options
	name string
}

func hubCommand(a *app) *cobra.Command {
	var flags hubFlags
	up := &cobra.Command{
		Use: "up", Short: "Start the hub in the background, and join this machine to it", Args: cobra.NoArgs,
		Long: "Start the hub in the background, and join this machine to it. The first start needs --listen, " +
			"with an address that the other machines can reach. Later starts remember it.",
		Example: "  bedsit hub up --listen 10.0.0.5:7422 --name box",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.hubUp(cmd.Context(), flags) },
	}
	serve := &cobra.Command{
		Use: "serve", Short: "Run the hub in the foreground", Args: cobra.NoArgs,
		Long: "Run the hub in the foreground, as under a service manager. With flags, it also joins this machine, as `bedsit hub up` does.",
		RunE: func(cmd *cobra.Command, _ []string) error { return a.hubServe(cmd.Context(), flags) },
	}
	for _, cmd := range []*cobra.Command{up, serve} {
		cmd.Flags().StringVar(&flags.Listen, "listen", "", "listen on `HOST:PORT`")
		cmd.Flags().StringVar(&flags.Advertise, "advertise", "", "the `HOST:PORT` that other machines dial, if it differs")
		cmd.Flags().StringVar(&flags.name, "name", "", "this machine's `NAME` (default: its host name)")
		cmd.Flags().StringVar(&flags.NATS, "nats", "", "use the existing NATS cluster at `URL` instead of listening")
		cmd.Flags().StringVar(&flags.Creds, "creds", "", "log in to that cluster with this `FILE`")
	}
	down := &cobra.Command{
		Use: "down", Short: "Stop the hub; mail waits until it is up again", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.hubDown(cmd.Context()) },
	}
	hub := &cobra.Command{
		Use: "hub", Short: "Run the hub that carries mail between machines", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	hub.AddCommand(up, serve, down)
	return hub
}

// hubProgram finds bedsit-hub beside this program, or else on PATH.
func hubProgram(bedsit string) (string, error) {
	if resolved, err := filepath.EvalSymlinks(bedsit); err == nil {
		bedsit = resolved
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(bedsit), "bedsit-hub"), "bedsit-hub"} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("the hub is a second program, bedsit-hub, which is neither in %s nor on PATH; "+
		"copy it there from bedsit's release archive, or run `go install ./cmd/bedsit-hub` in bedsit's source", filepath.Dir(bedsit))
}

// prepareHub checks the caller and the flags, and returns the hub's setup as it stands.
func (a *app) prepareHub(ctx context.Context, flags *hubFlags) (options host.Options, setup hubwire.Setup, err error) {
	options, err = a.options()
	if err == nil {
		err = requireOperator(ctx, options, "run the hub")
	}
	if err == nil && flags.Creds != "" {
		flags.Creds, err = filepath.Abs(flags.Creds)
	}
	if err == nil && flags.name != "" {
		err = frame.CheckMachineName(flags.name)
	}
	if err != nil {
		return options, setup, err
	}
	setup, found, err := hubwire.FolderIn(options.Place.Home).ReadSetup()
	if err == nil && (!found || flags.Options != hubwire.Options{}) {
		if err := flags.Check(); err != nil {
			return options, setup, usageError{err}
		}
	}
	return options, setup, err
}

func (f hubFlags) arguments() []string {
	return []string{"--listen=" + f.Listen, "--advertise=" + f.Advertise, "--nats=" + f.NATS, "--creds=" + f.Creds}
}

func (a *app) hubUp(ctx context.Context, flags hubFlags) error {
	options, setup, err := a.prepareHub(ctx, &flags)
	if err != nil {
		return err
	}
	folder := hubwire.FolderIn(options.Place.Home)
	running, err := folder.Running()
	switch {
	case err != nil:
		return err
	case !running:
		err = startHub(ctx, options, flags)
	case flags.Options != (hubwire.Options{}) && flags.Options != setup.Options:
		err = fmt.Errorf("the hub is running at %s; to change its flags, run `bedsit hub down` first", setup.Public().URL)
	}
	if err != nil {
		return err
	}
	joined, err := ask[frame.Joined](ctx, a, frame.OpJoinOwnHub, frame.JoinOwnHub{Name: flags.name})
	if err != nil {
		return fmt.Errorf("the hub is up, but this machine has not joined it: %w", err)
	}
	setup, _, err = folder.ReadSetup()
	if err != nil {
		return err
	}
	joined.Hub = setup.Public().URL
	return a.print(struct {
		frame.Joined
		Listen string `json:"listen,omitempty"`
	}{joined, setup.Listen}, fit(fmt.Sprintf("The hub is up at %s, and this machine is %s.\n%sAdd another machine with `bedsit invite NAME`.", joined.Hub, joined.Name, notConnected(joined.Problem))))
}

func startHub(ctx context.Context, options host.Options, flags hubFlags) error {
	program, err := hubProgram(options.Binary)
	if err != nil {
		return err
	}
	hub := exec.Command(program, append(flags.arguments(), "--detached")...)
	hub.Dir, hub.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	return host.StartSidecar(ctx, options.Place, hub) // a hub says that it serves as a sidecar does
}

// hubServe becomes the hub, so that signals reach it directly.
func (a *app) hubServe(ctx context.Context, flags hubFlags) error {
	options, _, err := a.prepareHub(ctx, &flags)
	if err != nil {
		return err
	}
	program, err := hubProgram(options.Binary)
	if err != nil {
		return err
	}
	argv := append([]string{program}, flags.arguments()...)
	if flags != (hubFlags{}) {
		argv = append(argv, options.Binary, "hub", "up", "--name="+flags.name, fmt.Sprint("--json=", a.json))
	}
	return syscall.Exec(program, argv, os.Environ())
}

func (a *app) hubDown(ctx context.Context) error {
	options, err := a.options()
	if err == nil {
		err = requireOperator(ctx, options, "stop the hub")
	}
	if err != nil {
		return err
	}
	folder := hubwire.FolderIn(options.Place.Home)
	running, err := folder.Running()
	text := "No hub was running."
	if running {
		text, err = "The hub has stopped. Mail between machines waits for `bedsit hub up`.", stopHub(ctx, folder)
	}
	if err != nil {
		return err
	}
	return a.print(struct {
		Stopped bool `json:"stopped"`
	}{running}, text)
}

func stopHub(ctx context.Context, folder hubwire.Folder) error {
	pid, err := folder.PID()
	if err != nil {
		return err
	}
	// In another pid namespace, the number would be another process's.
	argv := peer.Args(pid)
	if len(argv) == 0 || filepath.Base(argv[0]) != "bedsit-hub" {
		return errors.New("the hub's process cannot be seen from here, as from another container; stop it where it runs")
	}
	process, err := peer.Find(pid)
	if err == nil {
		err = syscall.Kill(pid, syscall.SIGTERM)
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	err = process.Wait(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the hub does not stop; `kill -9 %d` ends it, and loses no mail", pid)
	}
	return err
}
