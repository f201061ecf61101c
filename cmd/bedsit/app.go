package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
)

// app is what all commands share.
type app struct {
	json bool
	// parsed is true if the command line was sound, so an error is the command's.
	parsed bool
}

// dialTime bounds connecting, which may include starting the sidecar.
const dialTime = 40 * time.Second

// patience is how long a command puts up with a sidecar that shows no sign of life.
const patience = 15 * time.Second

// options reach this user's sidecar as the command line, and start it if need be.
func (*app) options() (host.Options, error) {
	place, err := socket.Locate()
	if err != nil {
		return host.Options{}, err
	}
	binary, err := os.Executable()
	cwd, _ := os.Getwd() // a deleted folder is merely unknown
	origin := frame.Origin{Cwd: cwd, Ticket: os.Getenv(socket.EnvTicket)}
	return host.Options{Place: place, Binary: binary, Hello: frame.Hello{Kind: frame.KindCLI, Origin: origin}}, err
}

func (a *app) dial(ctx context.Context) (*host.Conn, error) {
	options, err := a.options()
	if err != nil {
		return nil, err
	}
	options.Patience = patience
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	return host.Dial(ctx, options)
}

// with runs do on a connection of its own.
func (a *app) with(ctx context.Context, do func(*host.Conn) error) error {
	conn, err := a.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(conn)
}

// persist is with for what is safe to repeat: it outlasts restarts of the sidecar.
func (a *app) persist(ctx context.Context, do func(*host.Conn) error) error {
	for quick := 0; ; quick++ {
		began := time.Now()
		err := a.with(ctx, do)
		if time.Since(began) > 5*time.Second {
			quick = 0
		}
		if !errors.Is(err, host.ErrLost) && !errors.Is(err, host.ErrUnreachable) || quick == 20 {
			return err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ask sends one op.
func ask[Data any](ctx context.Context, a *app, op frame.Op, args any) (data Data, err error) {
	err = a.with(ctx, func(conn *host.Conn) error { return conn.Request(ctx, op, args, &data) })
	return data, err
}

// callTool runs one tool with this process's environment. progress may be nil.
func callTool[Data any](ctx context.Context, a *app, tool string, args any, progress func(string)) (result frame.Result[Data], err error) {
	err = a.with(ctx, func(conn *host.Conn) error {
		result, err = host.Call[Data](ctx, conn, host.ToolCall{Tool: tool, Args: args, Env: os.Environ(), Progress: progress})
		return err
	})
	return result, err
}

// print writes data as one line of JSON, or else text. Neither can control a terminal.
func (a *app) print(data any, text string) error {
	if a.json {
		return writeJSON(os.Stdout, data)
	}
	if text == "" {
		return nil
	}
	_, err := io.WriteString(os.Stdout, safetext.Printable(strings.TrimRight(text, "\n"))+"\n")
	return err
}

// notice tells a person something that is no part of the command's result.
func notice(text string) {
	if text != "" {
		fmt.Fprintln(os.Stderr, fitTerminal(os.Stderr, text))
	}
}

// writeJSON also escapes the control characters that JSON lets through.
func writeJSON(w io.Writer, data any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(data); err != nil {
		return err
	}
	control := func(r rune) bool { return r >= 0x7f && (r <= 0x9f || unicode.Is(unicode.Bidi_Control, r)) }
	line := encoded.String()
	if strings.ContainsFunc(line, control) {
		var safe strings.Builder
		for _, r := range line {
			if control(r) {
				fmt.Fprintf(&safe, `\u%04x`, r)
			} else {
				safe.WriteRune(r)
			}
		}
		line = safe.String()
	}
	_, err := io.WriteString(w, line)
	return err
}
