package codex

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// ClientName is how Codex introduces itself to an MCP server.
const ClientName = "codex-mcp-client"

// Adapter speaks for one Codex process.
type Adapter struct {
	process hook.Process
	// shared says that the process serves several terminals, each thread a seat.
	shared bool
}

// New returns the adapter for the Codex process that runs this one.
func New(process hook.Process) *Adapter {
	return &Adapter{process: process, shared: process.Has("app-server")}
}

// Sent reports whether an event comes from Codex rather than Claude Code.
func Sent(process hook.Process, e hook.Event) bool {
	named := len(process.Args) > 0 && strings.HasPrefix(filepath.Base(process.Args[0]), Name)
	return named || e.TurnID != "" || strings.HasPrefix(filepath.Base(e.Transcript), "rollout-")
}

// Origin implements [hook.Adapter].
func (a *Adapter) Origin(session string) frame.Origin {
	if a.shared {
		return frame.Origin{Host: Name, Seat: session}
	}
	return frame.Origin{Host: Name}
}

// Declare implements [hook.Hooked].
func (a *Adapter) Declare(e hook.Event) hook.Declaration {
	d := a.translate(e)
	// The event's permission_mode is the same for read-only and for full access.
	if d.Agent == nil && (e.Name == "SessionStart" || e.Name == "UserPromptSubmit" || e.Name == "PreToolUse") {
		d.Permissions = turnPermissions(e.Transcript, e.TurnID)
	}
	return d
}

func (a *Adapter) translate(e hook.Event) hook.Declaration {
	d := e.Declare()
	d.Turn, d.Assumed = e.TurnID, hook.Unsure()
	// Codex says nothing of a session until its first prompt, which is then on its way.
	d.Prompted = d.Moment == hook.Start
	switch {
	case d.Reason == frame.Fork && e.Transcript == "" && !a.process.Has("exec", "e"):
		d.Moment, d.Reason = hook.Aside, "" // /side
	case d.Reason == frame.Startup && !a.shared:
		d.LaterReason = frame.New // /new
	case e.Name == "Interrupt":
		d.Moment = hook.Interrupted
	case e.Name == "SessionEnd":
		d.Moment = hook.Unloaded
	}
	return d
}

// Caller implements [hook.Adapter].
func (a *Adapter) Caller(meta json.RawMessage) (hook.Declaration, error) {
	var call struct {
		Thread  string `json:"threadId"`
		Session string `json:"sessionId"`
		Turn    struct {
			ID       string `json:"turn_id"`
			Source   string `json:"thread_source"`
			Parent   string `json:"parent_thread_id"`
			Sandbox  string `json:"sandbox_mode"`
			Reviewed bool   `json:"auto_review_enabled"`
		} `json:"x-codex-turn-metadata"`
	}
	if json.Unmarshal(meta, &call) != nil || call.Thread == "" || call.Session == "" {
		return hook.Declaration{}, frame.Errorf(frame.NotResident,
			"Codex did not say which thread makes this call, so it may be a subagent's; bedsit needs Codex 0.169 or later")
	}
	d := hook.Declaration{Session: call.Session, Turn: call.Turn.ID, Assumed: hook.Unsure()}
	if call.Thread != call.Session || call.Turn.Source == "subagent" {
		d.Agent = &frame.Agent{Kind: frame.AgentSub, ID: call.Thread, ParentID: call.Turn.Parent}
	}
	// A call names its sandbox, but not whether the thread is in plan mode.
	if runtime := runtimeMode(call.Turn.Sandbox, call.Turn.Reviewed); runtime != "" {
		d.Assumed.Runtime, d.Assumed.AtMost.Runtime = runtime, runtime
	}
	return d, nil
}
