package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// daemon is a connection to Codex's shared daemon: JSON-RPC over a WebSocket on a unix socket.
type daemon struct {
	home   string
	conn   *websocket.Conn
	lastID int
}

func dialDaemon(ctx context.Context) (*daemon, error) {
	home := homeDir(os.Getenv)
	// The link's own path may be too long for a socket address.
	path, err := filepath.EvalSymlinks(filepath.Join(home, "app-server-control", "app-server-control.sock"))
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}}
	conn, _, err := websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{HTTPClient: client})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(frame.MaxFrame)
	d := &daemon{home: home, conn: conn}
	hello := fmt.Sprintf(`{"clientInfo":{"name":"bedsit","version":%q}}`, frame.Version)
	if err := d.call(ctx, "initialize", json.RawMessage(hello), new(struct{})); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *daemon) close() { _ = d.conn.CloseNow() }

func (d *daemon) call(ctx context.Context, method string, params, result any) error {
	d.lastID++
	request := struct {
		ID     int    `json:"id"`
		Method string `json:"method"`
		Params any    `json:"params"`
	}{d.lastID, method, params}
	if err := wsjson.Write(ctx, d.conn, request); err != nil {
		return err
	}
	for {
		var reply struct {
			Method string
			Result json.RawMessage
			Error  *struct{ Message string }
		}
		switch err := wsjson.Read(ctx, d.conn, &reply); {
		case err != nil:
			return err
		case reply.Error != nil:
			return fmt.Errorf("the Codex daemon refused %s: %s", method, frame.Excerpt(reply.Error.Message, 300))
		case reply.Method == "": // no notification, so the answer to our only request
			return json.Unmarshal(reply.Result, result)
		}
	}
}

type threadParams struct {
	Thread string `json:"threadId"`
	Turn   string `json:"turnId,omitempty"`
	Server string `json:"serverName,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// checkAttached returns nil if a terminal shows the session's thread. The
// daemon lists no subscribers, but it does name the port on which each
// thread's terminal serves its own tools. So the terminal must still listen
// there, and must have opened no other thread since we last heard from this one.
func (d *daemon) checkAttached(ctx context.Context, m hook.Memory) error {
	var loaded struct{ Data []string }
	if err := d.call(ctx, "thread/loaded/list", struct{}{}, &loaded); err != nil {
		return err
	}
	if !slices.Contains(loaded.Data, m.Session) {
		return errors.New("the Codex daemon does not have the thread")
	}
	terminal, err := d.terminal(ctx, m.Session)
	if err != nil {
		return err
	}
	if !listens(ctx, terminal) {
		return errors.New("no terminal is attached to the thread")
	}
	for _, other := range loaded.Data {
		if other == m.Session || !d.openedSince(other, m.Attended) {
			continue
		}
		if shown, err := d.shows(ctx, terminal, other); err != nil {
			return err
		} else if shown {
			return errLeft
		}
	}
	return nil
}

// terminal returns the address of the terminal that opened a thread, which is not valid if none did.
func (d *daemon) terminal(ctx context.Context, thread string) (netip.AddrPort, error) {
	var servers struct{ Data []struct{ HTTPOrigin string } }
	err := d.call(ctx, "mcpServerStatus/list", threadParams{Thread: thread, Server: "codex_tui", Detail: "toolsAndAuthOnly"}, &servers)
	if err != nil || len(servers.Data) == 0 {
		return netip.AddrPort{}, err
	}
	address, _ := netip.ParseAddrPort(strings.TrimPrefix(servers.Data[0].HTTPOrigin, "http://"))
	return address, nil
}

func listens(ctx context.Context, terminal netip.AddrPort) bool {
	if !terminal.Addr().IsLoopback() {
		return false
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", terminal.String())
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// openedSince goes by the lock that the daemon takes when it loads a thread.
// Side conversations and its other passing threads have none.
func (d *daemon) openedSince(thread string, unixMilli int64) bool {
	lock, err := os.Stat(filepath.Join(d.home, "thread-writer-locks", thread+".lock"))
	return err == nil && lock.ModTime().UnixMilli() >= unixMilli
}

// shows reports whether thread is a top-level one that terminal opened.
func (d *daemon) shows(ctx context.Context, terminal netip.AddrPort, thread string) (bool, error) {
	var read struct {
		Thread struct{ ParentThreadID string }
	}
	if err := d.call(ctx, "thread/read", threadParams{Thread: thread}, &read); err != nil || read.Thread.ParentThreadID != "" {
		return false, err
	}
	opener, err := d.terminal(ctx, thread)
	return opener == terminal, err
}

// startTurn does not use the thread's queue, which stands still after an interrupted turn.
func (d *daemon) startTurn(ctx context.Context, thread, prompt string) error {
	type input struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	return d.call(ctx, "turn/start", struct {
		Thread string  `json:"threadId"`
		Input  []input `json:"input"`
	}{thread, []input{{"text", prompt}}}, new(struct{}))
}
