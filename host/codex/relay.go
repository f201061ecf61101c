package codex

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// relay passes messages between Codex's terminal and its app-server. Only
// there can it be seen which thread the terminal shows: the server tells no other client.
type relay struct {
	link         *hook.Link
	serverSocket string

	mu       sync.Mutex
	terminal *terminal
}

// serve takes the connections of the process terminalPID until the listener is closed.
func (r *relay) serve(listener *net.UnixListener, terminalPID int) {
	server := &http.Server{Handler: r, ReadHeaderTimeout: time.Minute}
	_ = server.Serve(terminalOnly{listener, terminalPID}) // it ends with the listener
}

// terminalOnly turns other processes away. The app-server runs any command for
// a client, so a sandboxed shell that reached the relay would be out of its sandbox.
type terminalOnly struct {
	*net.UnixListener
	pid int
}

func (l terminalOnly) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		creds, _ := peer.Of(conn) // an unknown peer has no lineage
		lineage, _ := peer.Lineage(creds.PID)
		if slices.ContainsFunc(lineage, func(p peer.Process) bool { return p.PID == l.pid }) {
			return conn, nil
		}
		conn.Close()
	}
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	server, err := dialWebSocket(request.Context(), r.serverSocket)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.CloseNow() //nolint:errcheck // nothing is left to send
	terminal, err := websocket.Accept(w, request, nil)
	if err != nil {
		return
	}
	defer terminal.CloseNow() //nolint:errcheck // nothing is left to send
	terminal.SetReadLimit(-1)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		defer cancel()
		r.pass(ctx, terminal, server, r.terminal.fromTerminal)
	}()
	asked := newPrompts(r.link, server, r.serverSocket)
	r.pass(ctx, server, terminal, func(data []byte) ([]byte, hook.Declaration) {
		var m message
		if json.Unmarshal(data, &m) == nil {
			asked.follow(ctx, r.terminal.shown, m)
		}
		return data, r.terminal.fromServer(data)
	})
}

// pass records what a message declares before it passes it on, so that the hooks that follow find it.
func (r *relay) pass(ctx context.Context, from, to *websocket.Conn, follow func([]byte) ([]byte, hook.Declaration)) {
	for {
		kind, data, err := from.Read(ctx)
		if err != nil {
			return
		}
		r.mu.Lock()
		data, d := follow(data)
		if d.Session != "" {
			_ = r.link.Announce(ctx, d) // the terminal must work even if the state folder does not
		}
		r.mu.Unlock()
		if to.Write(ctx, kind, data) != nil {
			return
		}
	}
}
