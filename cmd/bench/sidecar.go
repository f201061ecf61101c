package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
)

// sidecar is a real one, with default settings and a state folder of its own.
type sidecar struct {
	*stage
	place   socket.Place
	process *exec.Cmd
	// workIn is the folder of the programs that find it, if that is not the stage's.
	workIn string
}

func (s *stage) newSidecar() (*sidecar, error) {
	dir, err := s.folder()
	if err != nil {
		return nil, err
	}
	c := &sidecar{stage: s}
	if c.place, err = socket.At(filepath.Join(dir, "state")); err != nil {
		return nil, err
	}
	return c, c.serve()
}

func (c *sidecar) serve() error {
	c.process = c.program(c.binary, "serve")
	return c.launch(c.process, func() error {
		conn, err := c.dial(frame.Hello{Kind: frame.KindCLI})
		if err == nil {
			conn.Close()
		}
		return err
	})
}

func (c *sidecar) stop() error {
	if err := c.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return c.process.Wait()
}

func (c *sidecar) pid() int { return c.process.Process.Pid }

// program prepares a process that finds this sidecar.
func (c *sidecar) program(argv ...string) *exec.Cmd {
	cmd := c.command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = cmp.Or(c.workIn, cmd.Dir), append(cmd.Env, c.place.Environ()...)
	return cmd
}

// run returns what a program prints. It is the operator's only while this process holds no claim here.
func (c *sidecar) run(input string, argv ...string) (string, error) {
	cmd := c.program(argv...)
	cmd.Stdin = strings.NewReader(input)
	return output(cmd)
}

// runs is the action that times a whole process.
func (c *sidecar) runs(input string, argv ...string) action {
	return timed(func() error {
		_, err := c.run(input, argv...)
		return err
	})
}

func (c *sidecar) dial(hello frame.Hello) (*host.Conn, error) {
	return host.Dial(c.ctx, host.Options{Place: c.place, Hello: hello})
}

// ask sends one op as the command line would.
func (c *sidecar) ask(op frame.Op, args, data any) error {
	conn, err := c.dial(frame.Hello{Kind: frame.KindCLI})
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Request(c.ctx, op, args, data)
}

func (c *sidecar) unacknowledged() (owed int, err error) {
	var overview frame.Overview
	err = c.ask(frame.OpOverview, nil, &overview)
	for _, role := range overview.Roles {
		owed += role.Unread
	}
	return owed, err
}

// seated is the hello of one of many residents in a process.
func seated(role string) frame.Hello {
	return frame.Hello{Mount: frame.Mount{Role: role, Session: "session-" + role}, Origin: frame.Origin{Host: "bench", Seat: role, Cwd: os.TempDir()}}
}

// mount makes this process a resident until the section ends. onMail may be nil.
func (c *sidecar) mount(hello frame.Hello, codec frame.Codec, onMail func(frame.Assign) error) (*host.Session, error) {
	s, err := host.Mount(c.ctx, host.Config{Options: host.Options{Place: c.place, Codec: codec, Hello: hello}, OnMail: onMail})
	if err == nil {
		c.atEnd(s.Close)
	}
	return s, err
}

func note(to, text string) frame.Envelope {
	return frame.Envelope{Kind: frame.Note, To: frame.To(to), Body: frame.Body{Text: text}}
}
