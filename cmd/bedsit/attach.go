package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host"
)

const attachHelp = `  send ROLE TEXT            send a note
  task ROLE TEXT            give a task
  handoff ROLE TEXT         hand on part of the open task
  done|failed|blocked TEXT  end the open task
  new, fork                 start another session, to which the claim moves
  resume [SESSION]          go back to a session, by default the previous one
  subagent                  ask for the role as a subagent, and see the refusal
  who, read [ID], wait [ID], help, quit`

func attachCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "attach ROLE",
		Short: "Be a role's resident yourself, or from a script",
		Long: "Hold a role until standard input ends. Mail is printed as it arrives. Type:\n\n" + attachHelp + "\n\n" +
			`With --json, each line in is a tool call, {"id":1,"tool":"send","args":{"to":"lead","text":"hi"}},` + "\n" +
			`or a session command, {"id":2,"do":"new"}. Each line out has an "event": welcome, mail,` + "\n" +
			`refused, result or error.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.attach(cmd.Context(), args[0]) },
	}
}

// attachEvent is a line that attach prints for a script.
type attachEvent struct {
	Event string          `json:"event"`
	ID    json.RawMessage `json:"id,omitempty"`
	Text  string          `json:"text,omitempty"`
	Data  any             `json:"data,omitempty"`
	Error *frame.Error    `json:"error,omitempty"`
}

type attachment struct {
	*app
	mounting host.Options
	session  *host.Session
	previous string // the session that the present one replaced
	printing sync.Mutex
	greeting sync.Mutex // held from a hello until its welcome is printed, so that mail comes after it
	failed   bool
	person   bool // true if standard input is a terminal
}

func (at *attachment) show(e attachEvent) error {
	at.printing.Lock()
	defer at.printing.Unlock()
	if e.Event == "error" && !at.json {
		_, err := fmt.Fprintln(os.Stderr, "bedsit:", safetext.Printable(e.Error.Error()))
		return err
	}
	return at.print(e, e.Text)
}

func (at *attachment) showMail(m frame.Assign) error {
	at.greeting.Lock()
	defer at.greeting.Unlock()
	return at.show(attachEvent{Event: "mail", Text: m.Text, Data: m})
}

func (a *app) attach(ctx context.Context, role string) error {
	if err := claim.CheckRole(role); err != nil {
		return usageError{err}
	}
	options, err := a.options()
	if err != nil {
		return err
	}
	options.Codec, options.Hello.Kind = frame.JSON, frame.KindAgent // a script's arguments pass through as they are
	options.Hello.Mount = frame.Mount{Role: role, Session: uuid.NewString()}
	options.Hello.Origin = frame.Origin{Host: "attach", Reason: frame.Startup, Cwd: options.Hello.Origin.Cwd}
	at := &attachment{app: a, mounting: options, person: isTerminal(os.Stdin)}
	defer at.leave()
	if err := at.mount(ctx); err != nil {
		return err
	}

	typed := make(chan error, 1)
	go func() { typed <- at.converse(ctx) }()
	select {
	case err := <-typed:
		return err
	case <-at.session.Done():
		return at.session.Err()
	case <-ctx.Done():
		return nil
	}
}

func (at *attachment) mount(ctx context.Context) (err error) {
	at.greeting.Lock()
	defer at.greeting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	at.session, err = host.Mount(ctx, host.Config{Options: at.mounting, OnMail: at.showMail})
	if err != nil {
		return err
	}
	w := at.session.Welcome()
	text := fmt.Sprintf("You are %s. Type help for the commands.\nSession %s holds the claim, in generation %d.", w.Role, w.SessionID, w.Generation)
	return at.show(attachEvent{Event: "welcome", Text: text, Data: w})
}

func (at *attachment) leave() {
	if at.session == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = at.session.CatchUp(ctx)            // what it leaves unconfirmed is kept
	_ = at.session.Detach(ctx, frame.Quit) // the end of this process frees the role anyway
}

// converse runs each line of standard input. It fails at the end if any line did.
func (at *attachment) converse(ctx context.Context) error {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, frame.MaxFrame)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if string(line) == "quit" {
			break
		}
		if len(line) == 0 {
			continue
		}
		if err := at.runLine(ctx, line); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read a line of at most 8 MiB: %w", err)
	}
	if at.failed {
		return errReported
	}
	return nil
}

// runLine prints a line's answer or its error. It fails only if it cannot print.
func (at *attachment) runLine(ctx context.Context, text []byte) error {
	line, err := parseAttachLine(text, at.json)
	if err == nil {
		err = at.run(ctx, line)
	}
	if err == nil {
		return nil
	}
	at.failed = true
	return at.show(attachEvent{Event: "error", ID: line.ID, Error: frame.AsError(err)})
}

func (at *attachment) run(ctx context.Context, line attachLine) error {
	if line.Tool == "" && line.Do == "" {
		return at.show(attachEvent{Text: attachHelp})
	}
	if err := at.session.CatchUp(ctx); err != nil {
		return err
	}
	switch line.Do {
	case "":
		return at.callTool(ctx, line)
	case doSubagent:
		return at.trySubagent(ctx, line)
	default:
		return at.replaceSession(ctx, line)
	}
}

func (at *attachment) callTool(ctx context.Context, line attachLine) error {
	if at.person { // the guard against loops does not count what a person types
		if _, err := at.session.Declare(ctx, frame.Activity{Prompt: new("typed")}); err != nil {
			return err
		}
	}
	result, err := host.Call[json.RawMessage](ctx, at.session, host.ToolCall{Tool: line.Tool, Args: line.Args, Env: os.Environ()})
	if err != nil {
		return err
	}
	if err := at.show(attachEvent{Event: "result", ID: line.ID, Text: result.Text, Data: result.Data}); err != nil {
		return err
	}
	return at.session.Ack(ctx, result.Receipts...)
}

// replaceSession does what a host does at /new, /resume and /fork.
func (at *attachment) replaceSession(ctx context.Context, line attachLine) error {
	reason, next := frame.Reason(line.Do), uuid.NewString()
	if reason == frame.Resume {
		next = cmp.Or(line.Session, at.previous)
	}
	if next == "" {
		return frame.Invalidf("session", "there is no earlier session to resume; name one, or use new first")
	}
	at.greeting.Lock()
	defer at.greeting.Unlock()
	old := at.session.Welcome().SessionID
	if err := at.session.Switch(ctx, next, reason); err != nil {
		return err
	}
	w := at.session.Welcome()
	text := fmt.Sprintf("Session %s keeps the claim, in generation %d.", w.SessionID, w.Generation)
	if w.SessionID != old {
		at.previous = old
		text = fmt.Sprintf("The claim has moved to session %s, in generation %d.", w.SessionID, w.Generation)
	}
	return at.show(attachEvent{Event: "welcome", ID: line.ID, Text: text, Data: w})
}

// trySubagent says hello as a subagent of this process. The refusal is what was asked for, so it is no error.
func (at *attachment) trySubagent(ctx context.Context, line attachLine) error {
	options := at.mounting
	options.Hello.Mount.Session = uuid.NewString()
	options.Hello.Origin.Agent = &frame.Agent{Kind: frame.AgentSub, ID: "helper", ParentID: options.Hello.Mount.Role}
	conn, err := host.Dial(ctx, options)
	if err == nil {
		conn.Close()
		return frame.Errorf(frame.CodeInternal, "the sidecar welcomed a subagent")
	}
	if frame.CodeOf(err) != frame.Subagent {
		return err
	}
	return at.show(attachEvent{Event: "refused", ID: line.ID, Text: "The sidecar refuses it: " + err.Error(), Error: frame.AsError(err)})
}
