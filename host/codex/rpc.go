package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// appServer is a connection to a Codex app-server: JSON-RPC over a WebSocket on a unix socket.
type appServer struct {
	conn   *websocket.Conn
	lastID int
	// skipped are the server's requests and notifications that came during calls.
	skipped []message
}

// dialWebSocket connects to the app-server whose socket has a link at path.
func dialWebSocket(ctx context.Context, path string) (*websocket.Conn, error) {
	// The link's own path may be too long for a socket address.
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}}
	conn, _, err := websocket.Dial(ctx, "ws://localhost/rpc", &websocket.DialOptions{HTTPClient: client})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1) // a message may hold a whole conversation
	return conn, nil
}

func dialServer(ctx context.Context, path string) (*appServer, error) {
	if path == "" {
		return nil, errors.New("its app-server belongs to an editor or an app, and has no socket")
	}
	conn, err := dialWebSocket(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("its app-server does not answer: %w", err)
	}
	s := &appServer{conn: conn}
	hello := fmt.Sprintf(`{"clientInfo":{"name":"bedsit","version":%q}}`, frame.Version)
	if err := s.call(ctx, "initialize", json.RawMessage(hello), new(struct{})); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *appServer) close() { _ = s.conn.CloseNow() }

func (s *appServer) call(ctx context.Context, method string, params, result any) error {
	s.lastID++
	request := struct {
		ID     int    `json:"id"`
		Method string `json:"method"`
		Params any    `json:"params"`
	}{s.lastID, method, params}
	if err := wsjson.Write(ctx, s.conn, request); err != nil {
		return err
	}
	for {
		var reply message
		err := wsjson.Read(ctx, s.conn, &reply)
		switch {
		case err != nil:
			return err
		case reply.Error != nil:
			return fmt.Errorf("its app-server refused %s: %s", method, safetext.Excerpt(reply.Error.Message, 300))
		case reply.Method == "": // no notification, so the answer to our only request
			return json.Unmarshal(reply.Result, result)
		}
		s.skipped = append(s.skipped, reply)
	}
}

// message is a request, a notification or a reply.
type message struct {
	ID             json.RawMessage
	Method         string
	Params, Result json.RawMessage
	Error          *struct{ Message string }
}

// response answers a request of the server's.
type response struct {
	ID     json.RawMessage `json:"id"`
	Result json.RawMessage `json:"result"`
}

type threadParams struct {
	Thread       string `json:"threadId"`
	Turn         string `json:"turnId,omitempty"`
	Server       string `json:"serverName,omitempty"`
	Detail       string `json:"detail,omitempty"`
	ExcludeTurns bool   `json:"excludeTurns,omitempty"`
}

// thread is what an app-server tells of one.
type thread struct {
	ID, Path       string
	ParentThreadID string
	ThreadSource   string
	Ephemeral      bool
}

// isMain reports whether t is a conversation of the person's, and not a
// subagent's, a side conversation or one that makes up a title.
func (t thread) isMain() bool {
	return t.ID != "" && t.ParentThreadID == "" && !t.Ephemeral && (t.ThreadSource == "" || t.ThreadSource == "user")
}

// turnInput is a text for a thread's next turn or, if that is named, its present one.
type turnInput struct {
	Thread string      `json:"threadId"`
	Turn   string      `json:"expectedTurnId,omitempty"`
	Input  []textInput `json:"input"`
}

type textInput struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// startTurn does not use the thread's queue, which stands still after an interrupted turn.
func (s *appServer) startTurn(ctx context.Context, thread, prompt string) error {
	return s.call(ctx, "turn/start", turnInput{Thread: thread, Input: []textInput{{"text", prompt}}}, new(struct{}))
}

// steer adds a text to a running turn.
func (s *appServer) steer(ctx context.Context, thread, turn, text string) error {
	return s.call(ctx, "turn/steer", turnInput{thread, turn, []textInput{{"text", text}}}, new(struct{}))
}

// next returns the server's next request or notification.
func (s *appServer) next(ctx context.Context) (m message, err error) {
	if len(s.skipped) > 0 {
		m, s.skipped = s.skipped[0], s.skipped[1:]
		return m, nil
	}
	err = wsjson.Read(ctx, s.conn, &m)
	return m, err
}
