// Package mcp serves bedsit's tools over the Model Context Protocol: to a
// known host as the session that makes each call, and to any other client as
// one resident for its whole process.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

const instructions = "bedsit connects you with the other coding agents on this machine. " +
	"who shows your role and theirs; wait and read fetch your mail. Subagents must not use these tools."

// server serves one client.
type server struct {
	ctx    context.Context
	cancel context.CancelFunc
	// input lasts until the client has sent its last request.
	input   context.Context
	log     zerolog.Logger
	process hook.Process

	joined sync.Once
	// readOnly are the tools that this client is told are read-only.
	readOnly []string
	// adapter is nil for an unknown client.
	adapter  hook.Adapter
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
	s := &server{ctx: ctx, input: input, log: log, process: process, cancel: cancel}
	defer s.watching.Wait()
	defer cancel()
	s.endWith(process)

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

// endWith stops the server when a process ends. A child of the host may keep
// our input open, and we must not carry on in the host's name.
func (s *server) endWith(process hook.Process) {
	s.watching.Go(func() {
		if process.Wait(s.ctx) == nil {
			s.cancel()
		}
	})
}

func describe(tool frame.Tool) *sdk.Tool {
	described := &sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema}
	if tool.Mail {
		// Some clients otherwise hide a tool until the model searches for it.
		described.Meta = sdk.Meta{"anthropic/alwaysLoad": true}
	}
	return described
}

// meet joins the sidecar at the first request that tells who the client is, and fits the list of tools to it.
func (s *server) meet(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if named, ok := request.(interface{ ClientInfo() *sdk.Implementation }); ok && named.ClientInfo() != nil {
			// Only the older handshake lets a server open a dialog in mid-call, and close it again.
			if _, known := adapters.ByMCPClient(named.ClientInfo().Name); known && method == "server/discover" {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "use initialize"}
			}
			s.joined.Do(func() { s.join(named.ClientInfo().Name) })
		}
		result, err := next(ctx, method, request)
		if list, ok := result.(*sdk.ListToolsResult); ok && list != nil {
			s.joined.Do(func() { s.join("") })
			s.markReadOnly(list.Tools)
		}
		return result, err
	}
}

func (s *server) markReadOnly(tools []*sdk.Tool) {
	for i, tool := range tools {
		if slices.Contains(s.readOnly, tool.Name) {
			marked := *tool
			marked.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true}
			tools[i] = &marked
		}
	}
}

func (s *server) join(clientName string) {
	s.readOnly = []string{frame.ToolWho, frame.ToolRead, frame.ToolWait}
	if host, ok := adapters.ByMCPClient(clientName); ok {
		s.readOnly = append(s.readOnly, host.Hooks.MarkReadOnly...)
		s.adapter = host.Hooks.ForMCP(s.process)
		s.link, s.linkErr = s.joinHost(s.adapter)
	} else {
		s.link, s.linkErr = s.joinOther()
	}
	if s.linkErr != nil {
		return
	}
	s.watching.Go(func() {
		defer s.link.ReportReceipts()
		err := s.link.Watch(s.ctx)
		if s.ctx.Err() == nil {
			s.log.Error().Err(err).Msg("idle sessions will not be woken")
		}
	})
}

func (s *server) joinHost(adapter hook.Adapter) (*hook.Link, error) {
	process := adapter.Process()
	if process.Process != s.process.Process {
		s.endWith(process)
	}
	// A host may filter its servers' environment, and its hooks and its server must reach the same sidecar.
	hostEnv := setup.Getenv(peer.Environ(process.PID))
	for _, name := range []string{socket.EnvHome, socket.EnvSocket} {
		if os.Getenv(name) == "" && hostEnv(name) != "" {
			_ = os.Setenv(name, hostEnv(name)) // the name is valid
		}
	}
	link, err := hook.NewLink(adapter)
	if err != nil {
		return nil, err
	}
	return link, link.ServerStarted(s.ctx)
}

func (s *server) joinOther() (*hook.Link, error) {
	other := otherClient{s.process}
	link, err := hook.NewLink(other)
	if err != nil {
		return nil, err
	}
	cwd, _ := os.Getwd() // without it, the sidecar asks the kernel
	return link, link.Announce(s.ctx, hook.Declaration{Kind: hook.Start, Session: other.session(), Cwd: cwd})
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
		Tool: request.Params.Name, Args: request.Params.Arguments, Meta: meta,
		Progress: progress(ctx, request), Confirm: s.confirmer(request.Session, meta),
	})
}

// progress returns a function that passes news on, if the client has asked for that.
func progress(ctx context.Context, request *sdk.CallToolRequest) func(string) {
	var count atomic.Int64
	return func(text string) {
		token := request.Params.GetProgressToken()
		if token != nil {
			news := &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(count.Add(1)), Message: text}
			_ = request.Session.NotifyProgress(ctx, news) // a client that is gone ends the call too
		}
	}
}
