package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// terminal follows the messages between Codex's terminal and its app-server,
// and so knows which thread the person is looking at. It does no I/O of its own.
type terminal struct {
	adapter *Adapter
	line    commandLine
	// shown is the thread that holds the claim, and transcript is that thread's.
	shown, transcript string
	// open are the main threads that the terminal has open.
	open map[string]openThread
	// opening are the requests that will open a thread, by id.
	opening map[string]frame.Reason
	// modelCalls are the ids of the model's calls of the terminal's own tools that are in progress.
	modelCalls map[string]bool
	// newlyTrusted is true if the person has trusted the folder since the terminal read its settings.
	newlyTrusted bool
}

type openThread struct {
	transcript, cwd, model string
	settings               settings
}

func newTerminal(adapter *Adapter, line commandLine) *terminal {
	return &terminal{
		adapter: adapter, line: line,
		open: map[string]openThread{}, opening: map[string]frame.Reason{}, modelCalls: map[string]bool{},
	}
}

// threadSettings is the part of a reply or a notification that holds a thread's settings.
type threadSettings struct {
	Cwd, Model             string
	ApprovalsReviewer      string
	Sandbox, SandboxPolicy struct{ Type string }
	CollaborationMode      struct{ Mode string }
}

func (s threadSettings) modes() settings {
	return settings{cmp.Or(s.Sandbox.Type, s.SandboxPolicy.Type), s.ApprovalsReviewer, s.CollaborationMode.Mode}
}

// fromTerminal returns a message of the terminal's as the server should get it, and what it declares.
func (t *terminal) fromTerminal(data []byte) ([]byte, hook.Declaration) {
	var (
		m      message
		params struct {
			ThreadID string
			Edits    []struct{ KeyPath string }
		}
	)
	if json.Unmarshal(data, &m) != nil {
		return data, hook.Declaration{}
	}
	_ = json.Unmarshal(m.Params, &params) // many messages have none
	switch m.Method {
	case "":
		delete(t.modelCalls, string(m.ID))
	case "config/batchWrite":
		for _, edit := range params.Edits {
			t.newlyTrusted = t.newlyTrusted || strings.HasSuffix(edit.KeyPath, ".trust_level")
		}
	case "thread/start":
		t.expectThread(m.ID, frame.New)
		return t.withOverrides(t.withFreshSandbox(data)), hook.Declaration{}
	case "thread/resume":
		t.expectThread(m.ID, frame.Resume)
		return t.withOverrides(data), hook.Declaration{}
	case "thread/fork":
		t.expectThread(m.ID, frame.Fork)
		return t.withOverrides(data), hook.Declaration{}
	case "turn/start":
		// The person is typing into a thread that stayed open, such as the one that was forked.
		if _, open := t.open[params.ThreadID]; open && params.ThreadID != t.shown && len(t.modelCalls) == 0 {
			return data, t.show(params.ThreadID, frame.Resume, true)
		}
	case "thread/unsubscribe":
		delete(t.open, params.ThreadID)
		if params.ThreadID == t.shown {
			return data, hook.Declaration{Kind: hook.Unloaded, Session: t.shown}
		}
	}
	return data, hook.Declaration{}
}

// expectThread ignores a thread that the terminal opens on the model's behalf: that is a subagent.
func (t *terminal) expectThread(request json.RawMessage, reason frame.Reason) {
	if len(t.modelCalls) == 0 {
		t.opening[string(request)] = reason
	}
}

// withOverrides gives the first thread the command line's permissions.
func (t *terminal) withOverrides(request []byte) []byte {
	if t.shown != "" {
		return request
	}
	return t.line.overrides.apply(request)
}

// withFreshSandbox has the server choose the first thread's sandbox from its settings. A remote terminal reads
// those before it asks about trust, and would ask for an untrusted folder's sandbox though the person has just said yes.
func (t *terminal) withFreshSandbox(request []byte) []byte {
	if !t.newlyTrusted || t.shown != "" || t.line.setsPermissions {
		return request
	}
	return bytes.Replace(request, []byte(`"sandbox":"read-only"`), []byte(`"sandbox":null`), 1)
}

// fromServer returns what a message of the server's declares.
func (t *terminal) fromServer(data []byte) hook.Declaration {
	var m message
	if json.Unmarshal(data, &m) != nil {
		return hook.Declaration{}
	}
	switch m.Method {
	case "":
		return t.opened(m)
	case "item/tool/call":
		t.modelCalls[string(m.ID)] = true
	case "serverRequest/resolved", "thread/settings/updated", "turn/started", "turn/completed":
		return t.notified(m)
	}
	return hook.Declaration{}
}

// opened follows the reply to a request that opens a thread.
func (t *terminal) opened(reply message) hook.Declaration {
	reason, expected := t.opening[string(reply.ID)]
	delete(t.opening, string(reply.ID))
	var result struct {
		Thread thread
		threadSettings
	}
	if !expected || json.Unmarshal(reply.Result, &result) != nil || !result.Thread.isMain() {
		return hook.Declaration{}
	}
	s := result.modes()
	s.collaboration = cmp.Or(s.collaboration, "default") // only a resumed thread can start in another
	t.open[result.Thread.ID] = openThread{result.Thread.Path, result.Cwd, result.Model, s}
	if t.shown == "" {
		return t.show(result.Thread.ID, frame.Startup, t.line.hasPrompt)
	}
	return t.show(result.Thread.ID, reason, false)
}

func (t *terminal) show(id string, reason frame.Reason, prompted bool) hook.Declaration {
	shown := t.open[id]
	t.shown, t.transcript = id, shown.transcript
	return hook.Declaration{
		Kind: hook.Start, Session: id, Reason: reason, Prompted: prompted,
		Cwd: shown.cwd, Model: shown.model, Transcript: shown.transcript, Permissions: t.adapter.permissions(shown.settings),
	}
}

func (t *terminal) notified(m message) hook.Declaration {
	var params struct {
		ThreadID  string
		RequestID json.RawMessage
		Turn      struct {
			ID    string
			Error struct{ Message string }
		}
		ThreadSettings threadSettings
	}
	if json.Unmarshal(m.Params, &params) != nil {
		return hook.Declaration{}
	}
	d := hook.Declaration{Session: params.ThreadID, Turn: params.Turn.ID}
	switch m.Method {
	case "serverRequest/resolved":
		delete(t.modelCalls, string(params.RequestID))
		d.Kind = hook.Answered
	case "turn/started":
		d.Kind = hook.TurnStart
	case "turn/completed":
		d.Kind, d.Failure = hook.Halted, params.Turn.Error.Message
	case "thread/settings/updated":
		if changed, open := t.open[d.Session]; open {
			now := params.ThreadSettings
			changed.cwd, changed.model, changed.settings = now.Cwd, now.Model, now.modes()
			t.open[d.Session] = changed
			d.Cwd, d.Model, d.Permissions = changed.cwd, changed.model, t.adapter.permissions(changed.settings)
		}
	}
	if d.Session != t.shown {
		return hook.Declaration{}
	}
	return d
}
