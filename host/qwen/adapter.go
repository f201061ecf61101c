package qwen

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/version"
)

// Adapter speaks for one Qwen Code process.
type Adapter struct {
	dialect.Dialect
	process hook.Process
	// answering holds the ids of the permission prompts that are in the queue.
	answering sync.Map
}

func newAdapter(parent hook.Process) hook.Adapter {
	// Qwen Code runs the hook for a failed turn below a script of its own, which outlives it.
	if parent.Has("--eval") {
		if host, err := parent.Parent(); err == nil {
			parent = host
		}
	}
	a := &Adapter{process: parent}
	if a.channel() == (channel{}) && !a.oneShot() {
		return sleeper{a}
	}
	return a
}

// Process implements [hook.Client].
func (a *Adapter) Process() hook.Process { return a.process }

// Origin implements [hook.Client].
func (*Adapter) Origin(string) frame.Origin { return frame.Origin{Host: Name} }

// Environ implements [hook.Client].
func (*Adapter) Environ() []string { return os.Environ() }

// Caller implements [hook.Client]. A call says nothing of its maker, so a hook must have vouched for it.
func (*Adapter) Caller(json.RawMessage) (hook.Declaration, error) { return hook.Declaration{}, nil }

// Describe implements [hook.Adapter].
func (*Adapter) Describe(hook.SeatState) string {
	return version.Describe(title, version.Find(os.Getenv("QWEN_CODE_STARTUP_VERSION")))
}

// Limits implements [hook.Adapter].
func (a *Adapter) Limits() hook.Limits {
	limits := a.Dialect.Limits()
	limits.Continued = 7         // it ends the turn at the eighth, and drops the mail
	limits.Lag = 3 * time.Second // its writes queue up on a busy disk
	limits.LateNotices = true
	return limits
}

// event is what Qwen Code writes to a hook's standard input.
type event struct {
	dialect.Event
	// Submitted is set only for what a person has typed.
	Submitted    string        `json:"submitted_prompt"`
	Error        string        `json:"error"`
	ErrorDetails string        `json:"error_details"`
	Calls        []callOutcome `json:"tool_calls"`
}

type callOutcome struct {
	ID     string `json:"tool_call_id"`
	Status string
}

// Declare implements [hook.Adapter].
func (a *Adapter) Declare(input []byte) (hook.Declaration, error) {
	var e event
	if err := json.Unmarshal(input, &e); err != nil {
		return hook.Declaration{}, err
	}
	d := e.Declare()
	d.Turn, d.Prompted = e.PromptID, a.oneShot()
	if d.Agent == nil { // a subagent's mode is not the session's
		d.Permissions = a.permissions(e.PermissionMode)
	}
	tool, ours := strings.CutPrefix(e.Tool, dialect.ToolPrefix)
	switch {
	case ours && d.Agent != nil:
		d.Deny = hook.SubagentDenial
	case ours && d.Kind == hook.ToolCall:
		// This event follows the approval, so it must not cancel the note of it.
		d.Vouch, d.Call = hook.CallDigest(tool, e.Input), ""
	case d.Kind == hook.ToolCall:
		d.Kind, d.Deny = hook.NoEvent, launchCeiling().refusal(e)
	case d.Question != nil:
		a.route(&d, e.Input)
	case e.Name == "UserPromptSubmit":
		e.classifyPrompt(&d)
	case e.Name == "PostToolBatch" && d.Agent == nil:
		e.classifyBatch(&d)
	case e.Source == "branch":
		d.Reason = frame.Fork
	case e.Name == "StopFailure":
		d.Kind, d.Turn, d.Failure = hook.Halted, "", cmp.Or(e.ErrorDetails, e.Error, "its turn failed")
	case e.Name == "Notification": // it also follows Escape
		d.Kind = hook.Halted
	}
	return d, nil
}

// classifyPrompt tells a prompt from the other inputs for which Qwen Code runs the same hook.
func (e event) classifyPrompt(d *hook.Declaration) {
	switch {
	case e.Submitted != "", d.Kind == hook.WakePrompt:
	case e.Prompt == "": // the results of tools
		// Only the main session has this event, but the transcript would lack what the hook adds.
		d.Kind, d.Mute = hook.ToolsDone, true
	case strings.Contains(e.Prompt, frame.Mark): // what our hook has said at the turn's end, on its way to the model
		d.Kind, d.Turn, d.Text = hook.TurnStart, "", e.Prompt
	}
}

// classifyBatch takes care, since Qwen Code's background agents, such as the one that
// keeps its memory, run this hook in the main session's name and in a mode of their own.
func (e event) classifyBatch(d *hook.Declaration) {
	d.Permissions = frame.Permissions{}
	isOwn := func() bool { return len(e.Calls) > 0 && awaitCall(e.Transcript, e.Calls[0].ID) }
	switch {
	case slices.ContainsFunc(e.Calls, func(c callOutcome) bool { return c.Status != "cancelled" }):
		d.IsOwn = isOwn
	case isOwn(): // the person has refused or stopped every call, which ends the turn
		d.Kind = hook.Halted
	default:
		d.Kind = hook.NoEvent
	}
}

// oneShot reports whether the process is known to run one prompt and exit.
func (a *Adapter) oneShot() bool { return a.process.Has("-p", "--prompt", launcher.Prompt) }

// Encode implements [hook.Adapter].
func (a *Adapter) Encode(d hook.Declaration, answer hook.Answer) any {
	switch {
	case d.Kind == hook.TurnEnd && answer.Text != "":
		return dialect.Output{Decision: "block", Reason: answer.Text, SystemMessage: answer.Notice}
	case d.Kind == hook.Approval && answer.Deny != "":
		answer = hook.Answer{Decision: &frame.Answer{Reason: answer.Deny}}
	}
	return a.Dialect.Encode(d, answer)
}
