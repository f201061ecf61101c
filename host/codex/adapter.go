package codex

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/version"
)

// route is how a Codex process serves its terminal.
type route int

const (
	// alone is one process for terminal and model, as with --no-daemon and exec.
	alone route = iota
	// shared is an app-server for several terminals, each thread a seat.
	shared
	// private is an app-server that [run] started for one terminal.
	private
)

// Adapter speaks for one Codex process.
type Adapter struct {
	dialect.Dialect
	route route
	// codex is the process that runs hooks and tools. owner holds the claim:
	// that same process or, on the private route, the bedsit that started it.
	codex, owner hook.Process
	// program runs the same Codex as that process.
	program string
	// socket is the app-server's, or "" if there is none to reach.
	socket string

	transcripts sync.Map // paths, by thread
	served      sync.Map // the turns whose prompts are being served; see [Adapter.ServePrompts]
	terminals   sync.Map // addresses, by thread; see [Adapter.terminalHasClosed]
}

func newAdapter(codex hook.Process) hook.Adapter {
	a := &Adapter{codex: codex, owner: codex, program: peer.Executable(codex.PID)}
	if !codex.Has("app-server") {
		return a
	}
	a.route = shared
	path, onSocket := strings.CutPrefix(codex.Option("--listen"), "unix://")
	if onSocket && path == "" {
		a.socket = filepath.Join(homeDir(os.Getenv), "app-server-control", "app-server-control.sock")
	} else if onSocket {
		if starter, ok := codex.Ancestor(func(pid int) bool { return strings.HasSuffix(path, serverSocketName(pid)) }); ok {
			a.route, a.owner, a.socket = private, starter, path
		}
	}
	return a
}

// sent reports whether an event comes from Codex.
func sent(process hook.Process, event []byte) bool {
	var e dialect.Event
	_ = json.Unmarshal(event, &e) // a bad event is refused later
	named := len(process.Args) > 0 && strings.HasPrefix(filepath.Base(process.Args[0]), Name)
	return named || e.TurnID != "" || strings.HasPrefix(filepath.Base(e.Transcript), "rollout-")
}

// Process implements [hook.Client].
func (a *Adapter) Process() hook.Process { return a.owner }

// Origin implements [hook.Client].
func (a *Adapter) Origin(session string) frame.Origin {
	if a.route == shared {
		return frame.Origin{Host: Name, Seat: session}
	}
	return frame.Origin{Host: Name}
}

// OpensUnannounced implements [hook.ServerPerThread].
func (a *Adapter) OpensUnannounced() bool { return a.route == alone }

// DeclinesUnasked implements [hook.Decliner]. Codex does so when its approval policy is "never".
func (*Adapter) DeclinesUnasked() bool { return true }

// Describe implements [hook.Adapter].
func (a *Adapter) Describe(hook.SeatState) string {
	return version.Describe(title, version.Of(context.Background(), a.program))
}

func (a *Adapter) oneShot() bool { return a.route == alone && a.codex.Has("exec", "e") }

// Declare implements [hook.Adapter].
func (a *Adapter) Declare(event []byte) (hook.Declaration, error) {
	var e dialect.Event
	if err := json.Unmarshal(event, &e); err != nil {
		return hook.Declaration{}, err
	}
	d := e.Declare()
	d.Turn = e.TurnID
	switch e.Name {
	case "Interrupt":
		d.Kind = hook.Interrupted
	case "SessionEnd":
		d.Kind = hook.Unloaded
		if a.oneShot() { // it exits before anything else can see how its turn went
			d.Failure = lastFailure(e.Transcript, "")
		}
	case "PermissionRequest":
		a.routeApproval(&d)
	}
	if a.route == private {
		// The relay has seen which thread the terminal shows, and in which modes.
		// Hooks come late, and also for threads that are put away or not shown.
		if d.Kind == hook.Start || d.Kind == hook.Unloaded {
			d.Kind = hook.NoEvent
		}
		return d, nil
	}
	// Codex says nothing of a session until its first prompt, which is then on its way.
	d.Prompted, d.Assumed = d.Kind == hook.Start, hook.Unsure()
	if d.Reason == frame.Fork && a.isSideChat(e.Transcript) {
		d.Kind, d.Reason = hook.SideStart, ""
	}
	if d.Reason == frame.Startup && a.route == alone {
		d.LaterReason = frame.New // /new
	}
	// The event's permission_mode is the same for read-only and for full access.
	if d.Agent == nil && d.Kind != hook.SideStart && (e.Name == "SessionStart" || e.Name == "UserPromptSubmit") {
		d.Permissions = a.turnPermissions(e.Transcript, e.TurnID)
	}
	return d, nil
}

// Encode implements [hook.Adapter]. Codex takes no added context at a turn's end, so that must be blocked.
func (a *Adapter) Encode(d hook.Declaration, answer hook.Answer) any {
	if d.Kind == hook.TurnEnd && answer.Text != "" {
		return dialect.Output{Decision: "block", Reason: answer.Text, SystemMessage: answer.Notice}
	}
	return a.Dialect.Encode(d, answer)
}

// Caller implements [hook.Client].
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
		return hook.Declaration{}, frame.Errorf(frame.NotResident, "%s did not say which thread makes this call, so it may be a subagent's",
			a.Describe(hook.SeatState{})).WithFix("ask your user to run `bedsit doctor`")
	}
	d := hook.Declaration{Session: call.Session, Turn: call.Turn.ID}
	switch {
	case call.Thread != call.Session || call.Turn.Source == "subagent":
		d.Agent = &frame.Agent{Kind: frame.AgentSub, ID: call.Thread, ParentID: call.Turn.Parent}
	case call.Turn.Source == sideChat:
		d.Kind = hook.SideStart
	case a.route != private:
		// Hooks that the person has not trusted do not run, and so name no transcript.
		d.Transcript = a.findTranscript(call.Thread)
		d.Assumed = a.turnPermissions(d.Transcript, d.Turn)
		// A call names its sandbox, but not whether the thread is in plan mode.
		runtime := runtimeMode(call.Turn.Sandbox, call.Turn.Reviewed)
		if d.Assumed.AtMost == nil {
			d.Permissions = d.Assumed
		} else if runtime != "" {
			d.Assumed.Runtime, d.Assumed.AtMost.Runtime = runtime, runtime
		}
	}
	return d, nil
}
