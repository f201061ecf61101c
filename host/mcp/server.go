// Package mcp serves bedsit's tools over the Model Context Protocol: to Claude
// Code and Codex as the session that makes each call, and to any other client
// as one resident for its whole process.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

const instructions = "bedsit connects you with the other coding agents on this machine. " +
	"who shows your role and theirs; wait and read fetch your mail. Subagents must not use these tools."

// server serves one client.
type server struct {
	ctx context.Context
	// input lasts until the client has sent its last request.
	input   context.Context
	log     zerolog.Logger
	process hook.Process

	joined   sync.Once
	link     *hook.Link
	linkErr  error
	watching sync.WaitGroup
}

// Serve speaks MCP on in and out until the client hangs up or ctx ends. It is
// handed the tools, so that it can list them while no sidecar runs.
func Serve(ctx context.Context, tools []frame.Tool, in io.ReadCloser, out io.WriteCloser, log zerolog.Logger) error {
	process, err := hook.FindHost()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	input, inputEnded := context.WithCancel(ctx)
	defer inputEnded()
	s := &server{ctx: ctx, input: input, log: log, process: process}
	defer s.watching.Wait()
	defer cancel()
	// A child of the host may keep our input open, and we must not carry on in its name.
	s.watching.Go(func() {
		if process.Wait(ctx) == nil {
			cancel()
		}
	})

	protocol := sdk.NewServer(&sdk.Implementation{Name: hook.ServerName, Version: frame.Version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, tool := range tools {
		protocol.AddTool(describe(tool), s.call)
	}
	protocol.AddReceivingMiddleware(s.meet)
	err = protocol.Run(ctx, &draining{Transport: &sdk.IOTransport{Reader: in, Writer: out}, ended: inputEnded})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func describe(tool frame.Tool) *sdk.Tool {
	described := &sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema}
	if tool.Mail {
		// Claude Code otherwise hides a tool until the model searches for it.
		described.Meta = sdk.Meta{"anthropic/alwaysLoad": true}
	}
	switch tool.Name {
	// Claude Code's plan mode runs only tools with this hint, and an agent that
	// was asked for a plan must be able to hand it in.
	case frame.ToolWho, frame.ToolRead, frame.ToolWait, frame.ToolComplete:
		described.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true}
	}
	return described
}

// meet joins the sidecar at the first request that tells who the client is.
func (s *server) meet(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if named, ok := request.(interface{ ClientInfo() *sdk.Implementation }); ok && named.ClientInfo() != nil {
			s.joined.Do(func() { s.join(named.ClientInfo().Name) })
		}
		return next(ctx, method, request)
	}
}

func (s *server) join(client string) {
	cwd, _ := os.Getwd() // without it, the sidecar asks the kernel
	switch client {
	case claude.ClientName:
		s.link, s.linkErr = hook.NewLink(s.process, claude.New(s.process))
	case codex.ClientName:
		// Codex starts one of us for each thread, and announces a new thread in no other way.
		if s.link, s.linkErr = hook.NewLink(s.process, codex.New(s.process)); s.linkErr == nil {
			s.linkErr = s.link.ThreadOpened(s.ctx)
		}
	default:
		other := newOtherClient(s.process)
		if s.link, s.linkErr = hook.NewLink(s.process, other); s.linkErr == nil {
			s.linkErr = s.link.Announce(s.ctx, hook.Declaration{Moment: hook.Start, Session: other.session, Cwd: cwd})
		}
	}
	if s.linkErr != nil {
		return
	}
	s.watching.Go(func() {
		if err := s.link.Watch(s.ctx); s.ctx.Err() == nil {
			s.log.Error().Err(err).Msg("idle sessions will not be woken")
		}
	})
}

func (s *server) call(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	text, err := s.run(ctx, request)
	if err != nil {
		text = err.Error()
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: err != nil}, nil
}

func (s *server) run(ctx context.Context, request *sdk.CallToolRequest) (string, error) {
	s.joined.Do(func() { s.join("") }) // a client need not give its name
	if s.linkErr != nil {
		return "", s.linkErr
	}
	meta, err := json.Marshal(request.Params.Meta)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lasts := s.ctx
	if request.Params.Name == frame.ToolWait {
		lasts = s.input // or it could take mail for a client that has left
	}
	defer context.AfterFunc(lasts, cancel)()
	return s.link.Call(ctx, hook.ToolRequest{
		Tool: request.Params.Name, Args: request.Params.Arguments, Meta: meta, Progress: progress(ctx, request),
	})
}

// progress returns a function that passes news on, if the client has asked for that.
func progress(ctx context.Context, request *sdk.CallToolRequest) func(string) {
	var count atomic.Int64
	return func(text string) {
		if token := request.Params.GetProgressToken(); token != nil {
			news := &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(count.Add(1)), Message: text}
			_ = request.Session.NotifyProgress(ctx, news) // a client that is gone ends the call too
		}
	}
}
