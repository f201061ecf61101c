package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// routeApproval says how a prompt is answered. Codex hides its own dialog
// while a hook runs, so the hook waits only where there is no terminal.
func (a *Adapter) routeApproval(d *hook.Declaration) {
	turn, _ := lastEntry(d.Transcript, "turn_context")
	switch {
	case cmp.Or(turn.Payload.Reviewer, "user") != "user":
		d.Kind, d.Question = hook.Review, nil
	case d.Question == nil, a.route == private: // the relay sees the prompt itself
		d.Question = nil
	case a.oneShot():
		d.Question.Route, d.Question.Headless = hook.ByHook, true
	case a.socket != "":
		d.Question.Route = hook.ByServer
	default:
		d.Question.Route = hook.InTerminal
	}
}

// ServePrompts implements [hook.PromptServer]. A client that joins a thread gets its open prompts too.
func (a *Adapter) ServePrompts(ctx context.Context, link *hook.Link, q hook.Question) error {
	thread := cmp.Or(q.Subagent, q.Session)
	turn := [2]string{thread, q.Turn}
	if _, served := a.served.LoadOrStore(turn, nil); served {
		return nil
	}
	defer a.served.Delete(turn)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server, err := dialServer(ctx, a.socket)
	if err != nil {
		return err
	}
	defer server.close()
	var joined struct {
		Thread struct {
			Status struct{ Type string }
			Turns  []struct{ Items []item }
		}
	}
	if err := server.call(ctx, "thread/resume", threadParams{Thread: thread}, &joined); err != nil || joined.Thread.Status.Type != "active" {
		return err
	}
	asked := newPrompts(link, server.conn, a.socket)
	for _, turn := range joined.Thread.Turns {
		for _, started := range turn.Items {
			asked.noteEdit(started)
		}
	}
	for {
		m, err := server.next(ctx)
		if err != nil {
			return err
		}
		asked.follow(ctx, q.Session, m)
		var about request
		_ = json.Unmarshal(m.Params, &about) // many messages name no thread
		switch {
		case about.ThreadID != thread:
		case m.Method == "serverRequest/resolved" && thread == q.Session:
			_ = link.Announce(ctx, hook.Declaration{Kind: hook.Answered, Session: thread}) // or the next hook does
		case m.Method == "turn/completed":
			return nil
		}
	}
}

// CloseForm implements [hook.FormCloser]. It cancels the form as another client of the app-server.
func (a *Adapter) CloseForm(ctx context.Context, meta json.RawMessage, message string) error {
	var call request
	if err := json.Unmarshal(meta, &call); err != nil {
		return err
	}
	server, err := dialServer(ctx, a.socket)
	if err != nil {
		return err
	}
	defer server.close()
	if err := server.call(ctx, "thread/resume", threadParams{Thread: call.ThreadID, ExcludeTurns: true}, new(struct{})); err != nil {
		return err
	}
	for {
		m, err := server.next(ctx)
		if err != nil {
			return err
		}
		var form request
		_ = json.Unmarshal(m.Params, &form) // other messages are passed over
		switch {
		case m.Method == "serverRequest/resolved": // to hang up sooner could drop the response
			return nil
		case m.Method == "mcpServer/elicitation/request" && form.ServerName == hook.ServerName && form.Message == message:
			if err := wsjson.Write(ctx, server.conn, response{m.ID, json.RawMessage(`{"action":"cancel"}`)}); err != nil {
				return err
			}
		}
	}
}

// prompts puts the permission prompts that an app-server sends on one connection to the operator.
// The server takes the first answer, and tells every client that the prompt is over.
type prompts struct {
	link   *hook.Link
	conn   *websocket.Conn
	socket string
	// edits are the changes of the edits in progress, by item. A prompt names only the item.
	edits map[string][]change
	// open has what withdraws each prompt's question, by the id of its request.
	open map[string]context.CancelFunc
}

func newPrompts(link *hook.Link, conn *websocket.Conn, socket string) *prompts {
	return &prompts{link, conn, socket, map[string][]change{}, map[string]context.CancelFunc{}}
}

func (p *prompts) noteEdit(started item) {
	if started.Changes != nil && started.Status == "inProgress" {
		p.edits[started.ID] = started.Changes
	} else {
		delete(p.edits, started.ID)
	}
}

// follow takes one message of the server's, and does not block. Any thread but session's counts as a subagent's.
func (p *prompts) follow(ctx context.Context, session string, m message) {
	var r request
	switch {
	case m.Method == "item/started", m.Method == "item/completed":
		if json.Unmarshal(m.Params, &r) == nil {
			p.noteEdit(r.Item)
		}
	case m.Method == "serverRequest/resolved":
		_ = json.Unmarshal(m.Params, &r) // without an id, nothing is withdrawn
		withdraw := p.open[string(r.RequestID)]
		if withdraw != nil {
			withdraw()
			delete(p.open, string(r.RequestID))
		}
	case m.Method != "" && m.ID != nil && p.open[string(m.ID)] == nil && json.Unmarshal(m.Params, &r) == nil:
		asked, isPrompt := r.prompt(m.Method, p.edits[r.ItemID])
		if !isPrompt {
			return
		}
		if r.ThreadID != session {
			asked.Subagent = r.ThreadID
		}
		ctx, p.open[string(m.ID)] = context.WithCancel(ctx)
		go p.ask(ctx, session, m.ID, r, asked)
	}
}

func (p *prompts) ask(ctx context.Context, session string, id json.RawMessage, r request, asked prompt) {
	answer, err := p.link.Ask(ctx, session, asked.Ask)
	if err != nil {
		return
	}
	// A write that is cut short would close the terminal's connection.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if !answer.Allow && answer.Reason != "" {
		p.explain(ctx, r, answer.Reason)
	}
	_ = wsjson.Write(ctx, p.conn, response{id, asked.reply(answer)}) // if this fails, so has the connection
}

// explain gives the model the reason for a no, which a reply to a prompt cannot carry.
func (p *prompts) explain(ctx context.Context, r request, reason string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	server, err := dialServer(ctx, p.socket)
	if err != nil {
		return
	}
	defer server.close()
	_ = server.steer(ctx, r.ThreadID, r.TurnID, fmt.Sprintf("%s] %s", frame.Mark, reason)) // the no holds without it
}
