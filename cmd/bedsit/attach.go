package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

const attachHelp = `  send ROLE TEXT            send a note
  task ROLE TEXT            give a task
  handoff ROLE TEXT         hand on part of the open task
  done|failed|blocked TEXT  end the open task
  who, read [ID], wait [ID], help, quit`

func attachCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "attach ROLE",
		Short: "Be a role's resident yourself, or from a script",
		Long: "Hold a role until standard input ends. Mail is printed as it arrives. Type:\n\n" + attachHelp + "\n\n" +
			`With --json, each line in is a tool call, {"id":1,"tool":"send","args":{"to":"lead","text":"hi"}},` + "\n" +
			`and each line out has an "event": welcome, mail, result or error.`,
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

// attachCall is a line that it reads.
type attachCall struct {
	ID   json.RawMessage `json:"id"`
	Tool string          `json:"tool"`
	Args any             `json:"-"`
	Raw  json.RawMessage `json:"args"`
}

type attachment struct {
	*app
	session  *host.Session
	printing sync.Mutex
	failed   bool
	person   bool // standard input is a terminal
}

func (at *attachment) show(e attachEvent) error {
	at.printing.Lock()
	defer at.printing.Unlock()
	if e.Error != nil && !at.json {
		_, err := fmt.Fprintln(os.Stderr, "bedsit:", frame.Printable(e.Error.Error()))
		return err
	}
	return at.print(e, e.Text)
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
	at, greeted := &attachment{app: a, person: term.IsTerminal(int(os.Stdin.Fd()))}, make(chan struct{})
	dialling, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	at.session, err = host.Mount(dialling, host.Config{Options: options, OnMail: func(m frame.Assign) error {
		<-greeted
		return at.show(attachEvent{Event: "mail", Text: m.Text, Data: m})
	}})
	if err != nil {
		return err
	}
	defer func() {
		leaving, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = at.session.CatchUp(leaving)            // what it leaves unconfirmed is kept
		_ = at.session.Detach(leaving, frame.Quit) // the end of this process frees the role anyway
	}()
	err = at.show(attachEvent{Event: "welcome", Text: "You are " + role + ". Type help for the commands.", Data: at.session.Welcome()})
	if close(greeted); err != nil {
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

// converse runs each line of standard input. It fails at the end if any line did.
func (at *attachment) converse(ctx context.Context) error {
	lines := bufio.NewScanner(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, frame.MaxFrame)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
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

func (at *attachment) runLine(ctx context.Context, line []byte) error {
	call, err := parseAttachLine(line, at.json)
	if err == nil && call.Tool == "" {
		return at.show(attachEvent{Text: attachHelp})
	}
	if err == nil {
		err = at.session.CatchUp(ctx)
	}
	if err == nil && at.person { // the guard against loops does not count what a person types
		_, err = at.session.Declare(ctx, frame.Activity{Prompt: new("typed")})
	}
	var result frame.Result[json.RawMessage]
	if err == nil {
		result, err = host.Call[json.RawMessage](ctx, at.session, host.ToolCall{Tool: call.Tool, Args: call.Args, Env: os.Environ()})
	}
	if err != nil {
		at.failed = true
		return at.show(attachEvent{Event: "error", ID: call.ID, Error: frame.AsError(err)})
	}
	if err := at.show(attachEvent{Event: "result", ID: call.ID, Text: result.Text, Data: result.Data}); err != nil {
		return err
	}
	return at.session.Ack(ctx, result.Receipts...)
}

// parseAttachLine returns a call with no tool for help.
func parseAttachLine(line []byte, asJSON bool) (call attachCall, err error) {
	if asJSON {
		if err = json.Unmarshal(line, &call); err == nil && call.Tool == "" {
			err = errors.New("it names no tool")
		}
		if err != nil {
			return call, frame.Errorf(frame.Invalid, `a line must be {"tool":NAME,"args":{…}}: %v`, err)
		}
		call.Args = frame.Raw(call.Raw)
		return call, nil
	}
	verb, rest := firstWord(string(line))
	to, text := firstWord(rest)
	switch verb {
	case "send", "note":
		return attachCall{Tool: frame.ToolSend, Args: frame.SendArgs{To: frame.Names(to), Text: text}}, nil
	case "task":
		return attachCall{Tool: frame.ToolSend, Args: frame.SendArgs{To: frame.Names(to), Text: text, Kind: frame.Task}}, nil
	case "handoff":
		return attachCall{Tool: verb, Args: frame.HandoffArgs{To: to, Text: text}}, nil
	case "done", "failed", "blocked", "cancelled":
		return attachCall{Tool: frame.ToolComplete, Args: frame.CompleteArgs{Outcome: frame.Outcome(verb), Summary: rest}}, nil
	case "who":
		return attachCall{Tool: verb}, nil
	case "read":
		return attachCall{Tool: verb, Args: frame.ReadArgs{ID: rest}}, nil
	case "wait":
		return attachCall{Tool: verb, Args: frame.WaitArgs{ID: rest}}, nil
	case "help":
		return call, nil
	}
	return call, frame.Errorf(frame.Invalid, "there is no command %q; there are:\n%s", frame.Cut(verb, 40), attachHelp)
}

func firstWord(text string) (word, rest string) {
	if at := strings.IndexAny(text, " \t"); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}
