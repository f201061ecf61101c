package fake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
)

type process struct {
	place    socket.Place
	sessions map[string]*session
	last     string
	children map[string]*json.Encoder

	mu  sync.Mutex
	out *json.Encoder
}

type session struct {
	*host.Session
	started Command
}

// Run plays a script against the sidecar that the environment names, until the script or ctx ends.
// Refusals are logged to standard error, as a real host would.
func Run(ctx context.Context, script io.Reader, events io.Writer) error {
	place, err := socket.Locate()
	if err != nil {
		return err
	}
	p := &process{place: place, sessions: map[string]*session{}, children: map[string]*json.Encoder{}, out: json.NewEncoder(events)}
	commands := json.NewDecoder(script)
	commands.DisallowUnknownFields()
	for {
		var c Command
		if err := commands.Decode(&c); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch {
		case len(c.In) > 0:
			p.relay(c)
		case c.Do == DoHold:
			<-ctx.Done()
			return nil
		case c.ID != 0 && (c.Do == DoCall || c.Do == DoRequest || c.Do == DoRun):
			s := p.sessions[cmp.Or(c.Session, p.last)]
			go p.answer(c, func() (any, error) { return s.act(ctx, c) })
		default:
			p.answer(c, func() (any, error) { return p.do(ctx, c) })
		}
	}
}

func (p *process) emit(e Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.out.Encode(e) // if nobody reads, nobody is to be told
}

func (p *process) answer(c Command, do func() (any, error)) {
	data, err := do()
	e := Event{ID: c.ID, Session: c.Session}
	if err == nil && data != nil {
		e.Data, err = json.Marshal(data)
	}
	if err != nil {
		e.Error = frame.AsError(err)
	}
	p.emit(e)
}

func (p *process) do(ctx context.Context, c Command) (any, error) {
	name := cmp.Or(c.Session, p.last)
	s := p.sessions[name]
	switch {
	case c.Do == DoStart:
		return p.start(ctx, c)
	case c.Do == DoChild:
		return nil, p.child(c)
	case s == nil || c.Do == DoCall || c.Do == DoRequest || c.Do == DoRun:
		return s.act(ctx, c)
	case c.Do == DoSwitch:
		if err := s.Switch(ctx, c.Next, c.Reason); err != nil {
			return nil, err
		}
		delete(p.sessions, name)
		p.sessions[c.Next], p.last = s, c.Next
		return s.Welcome(), nil
	case c.Do == DoRestart:
		next := s.started
		next.Session, next.Reason, next.Origin.Replaces = c.Next, c.Reason, name
		if err := s.Detach(ctx, c.Reason); err != nil {
			return nil, err
		}
		return p.start(ctx, next)
	case c.Do == DoDetach:
		return nil, s.Detach(ctx, cmp.Or(c.Reason, frame.Quit))
	case c.Do == DoDrop:
		s.Close()
		return nil, nil
	}
	return nil, frame.Invalidf("do", "a fake host cannot %q", c.Do)
}

func (p *process) start(ctx context.Context, c Command) (any, error) {
	cwd, _ := os.Getwd()
	origin := c.Origin
	origin.Host, origin.Cwd = cmp.Or(origin.Host, "fake"), cmp.Or(origin.Cwd, cwd)
	origin.Reason, origin.Ticket = cmp.Or(c.Reason, origin.Reason), cmp.Or(origin.Ticket, os.Getenv(socket.EnvTicket))
	config := host.Config{Log: zerolog.New(os.Stderr), Options: host.Options{Place: p.place, Hello: frame.Hello{
		Plugin: "fake", Mount: frame.Mount{Role: cmp.Or(c.Role, os.Getenv(socket.EnvRole)), Session: c.Session}, Origin: origin,
	}}}
	if c.JSON {
		config.Codec = frame.JSON
	}
	config.OnPush = func(push host.Push) {
		var args any
		_ = push.Decode(&args) // the frame was scanned, and any value fits
		p.pushed(c.Session, push.Op, args)
	}
	switch c.Mail {
	case Confirm:
		config.Hello.Capabilities = []frame.Capability{frame.CanInterrupt}
		config.OnMail = func(a frame.Assign) error { p.pushed(c.Session, frame.OpAssign, a); return nil }
	case Withhold:
		config.Hello.Capabilities = []frame.Capability{frame.CanInject}
	}
	s, err := host.Mount(ctx, config)
	if err != nil {
		return nil, err
	}
	go func() {
		<-s.Done()
		if frame.CodeOf(s.Err()) != "" {
			p.emit(Event{Session: c.Session, Push: Out, Error: frame.AsError(s.Err())})
		}
	}()
	p.sessions[c.Session], p.last = &session{s, c}, c.Session
	return s.Welcome(), nil
}

func (p *process) pushed(session string, op frame.Op, args any) {
	data, _ := json.Marshal(args) // it came off the wire
	p.emit(Event{Session: session, Push: op, Data: data})
}

// act does what needs no change to the process's sessions. s is nil if there is no such session.
func (s *session) act(ctx context.Context, c Command) (data any, err error) {
	if c.Do == DoRun {
		return run(ctx, c.Argv)
	}
	if s == nil {
		return nil, frame.Invalidf("session", "session %q is not mounted", c.Session)
	}
	args, err := fromJSON(c.Args)
	if err != nil {
		return nil, err
	}
	if c.Op == frame.OpActivity {
		var a frame.Activity
		if err := frame.JSON.Unmarshal(frame.Raw(c.Args), &a); err != nil {
			return nil, err
		}
		return s.Declare(ctx, a)
	}
	if c.Do == DoRequest {
		err = s.Request(ctx, c.Op, args, &data)
		return data, err
	}
	result, err := host.Call[any](ctx, s.Session, host.ToolCall{Tool: c.Tool, Args: args, Env: os.Environ()})
	if err == nil && s.started.Mail != Withhold {
		err = s.Ack(ctx, result.Receipts...)
	}
	return result, err
}

// fromJSON readies a script's arguments for either codec: MessagePack tells 1 from 1.0.
func fromJSON(raw json.RawMessage) (v any, err error) {
	if len(raw) > 0 {
		err = json.Unmarshal(raw, &v)
	}
	return integers(v), err
}

func integers(v any) any {
	switch v := v.(type) {
	case float64:
		if v == float64(int64(v)) {
			return int64(v)
		}
	case []any:
		for i := range v {
			v[i] = integers(v[i])
		}
	case map[string]any: // a script may send anything, as a faulty host would
		for key := range v {
			v[key] = integers(v[key])
		}
	}
	return v
}

func command(ctx context.Context, argv []string) (*exec.Cmd, error) {
	if len(argv) == 0 {
		return nil, frame.Invalidf("argv", "name a program")
	}
	return exec.CommandContext(ctx, argv[0], argv[1:]...), nil
}

func run(ctx context.Context, argv []string) (Ran, error) {
	cmd, err := command(ctx, argv)
	if err != nil {
		return Ran{}, err
	}
	return Capture(cmd)
}

// Capture runs a command to its end. A non-zero exit is no error.
func Capture(cmd *exec.Cmd) (Ran, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return Ran{}, err
	}
	return Ran{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, nil
}

// child starts a fake host that ends with this one, when its standard input closes.
func (p *process) child(c Command) error {
	cmd, err := command(context.Background(), c.Argv)
	if err != nil {
		return err
	}
	cmd.Stderr = os.Stderr
	commands, events, err := startPiped(cmd)
	if err != nil {
		return err
	}
	p.children[c.Next] = json.NewEncoder(commands)
	go func() {
		for e := (Event{}); events.Decode(&e) == nil; e = (Event{}) {
			e.In = append([]string{c.Next}, e.In...)
			p.emit(e)
		}
		_ = cmd.Wait() // only to reap it
	}()
	return nil
}

func (p *process) relay(c Command) {
	child, path := p.children[c.In[0]], c.In
	c.In = c.In[1:]
	if child == nil || child.Encode(c) != nil {
		p.emit(Event{ID: c.ID, In: path, Error: frame.Invalidf("in", "there is no child %q", path[0])})
	}
}

func startPiped(cmd *exec.Cmd) (commands io.WriteCloser, events *json.Decoder, err error) {
	if commands, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	return commands, json.NewDecoder(output), cmd.Start()
}
