// Bedsit-hub carries mail between the machines that have joined it. `bedsit hub` runs it.
// It is a program of its own because it embeds a NATS server, which would slow every start of bedsit.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/hub"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, safetext.Printable(err.Error()))
		os.Exit(1)
	}
}

func run() (err error) {
	var config hub.Config
	flag.StringVar(&config.Options.Listen, "listen", "", "listen on `HOST:PORT`")
	flag.StringVar(&config.Options.Advertise, "advertise", "", "tell machines to dial `HOST:PORT`")
	flag.StringVar(&config.Options.NATS, "nats", "", "use the existing cluster at `URL`")
	flag.StringVar(&config.Options.Creds, "creds", "", "log in to that cluster with `FILE`")
	detached := flag.Bool("detached", false, "log to the state folder, and close standard error once serving")
	version := flag.Bool("version", false, "print the version")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: bedsit-hub [flags] [command to run once it serves]\nPeople run `bedsit hub up` or `bedsit hub serve`, which run this program.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if *version {
		fmt.Println("bedsit-hub", frame.Version)
		return nil
	}
	config.Place, err = socket.Locate()
	if err != nil {
		return err
	}
	config.Log = zerolog.New(os.Stderr).With().Timestamp().Logger()
	if *detached {
		closeInherited()
		folder := hubwire.FolderIn(config.Place.Home)
		config.Log = config.Log.Output(&lumberjack.Logger{Filename: folder.Path("hub.log"), MaxSize: 5, MaxBackups: 1}) // MiB
		config.Ready = func() { leaveStderr(folder) }
	} else if flag.NArg() > 0 {
		config.Ready = func() { go runBeside(config.Log, flag.Args()) }
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return hub.Serve(ctx, config)
}

func runBeside(log zerolog.Logger, args []string) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		log.Error().Err(err).Strs("command", args).Msg("it failed")
	}
}

// closeInherited lets go of the pipes and locks of whoever started the hub. Go opens its own with close-on-exec.
func closeInherited() {
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

// leaveStderr tells `bedsit hub up`, which reads it, that the hub serves. From here on only a crash writes there.
func leaveStderr(folder hubwire.Folder) {
	file, err := os.OpenFile(folder.Path("crash.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		file = os.Stdout // which is /dev/null
	} else {
		defer file.Close()
	}
	_ = unix.Dup2(int(file.Fd()), unix.Stderr)
}
