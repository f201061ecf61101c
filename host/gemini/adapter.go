package gemini

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
	"github.com/bedsit-dev/bedsit/host/version"
)

// addedArg is an argument that Gemini CLI adds to every tool, and passes on.
const addedArg = "wait_for_previous"

// Adapter speaks for one Gemini CLI process.
type Adapter struct {
	process hook.Process
	// watched is how far Observe has read the transcript.
	watched position
}

func newAdapter(process hook.Process) hook.Adapter { return &Adapter{process: process} }

// Process implements [hook.Client].
func (a *Adapter) Process() hook.Process { return a.process }

// Origin implements [hook.Client].
func (*Adapter) Origin(string) frame.Origin { return frame.Origin{Host: Name} }

// Caller implements [hook.Client]. A call says nothing of its maker, so a hook must have vouched for it.
func (*Adapter) Caller(json.RawMessage) (hook.Declaration, error) { return hook.Declaration{}, nil }

// AddedArgs implements [hook.ArgAdder].
func (*Adapter) AddedArgs() []string { return []string{addedArg} }

// Environ implements [hook.Client]. Gemini CLI hides keys from every MCP
// server, but from its shell only if the person's settings say so.
func (a *Adapter) Environ() []string {
	for _, path := range []string{userSettings(os.Getenv), projectSettings(peer.Cwd(a.process.PID))} {
		if setup.Lookup[bool](readSettings(path), "security", "environmentVariableRedaction", "enabled") {
			return os.Environ()
		}
	}
	return append(peer.Environ(a.process.PID), os.Environ()...)
}

// Limits implements [hook.Adapter].
func (*Adapter) Limits() hook.Limits {
	return hook.Limits{
		Text:      9000, // it cuts a tool's result, with our text at its end, at 40,000 characters
		Continued: 50,   // it ends a turn at the hundredth
	}
}

// hostTag matches the start of a tag in which Gemini CLI wraps its own words, or marks others' as untrusted.
var hostTag = lazy.Regexp(`(?i)<\s*/?\s*(hook_context|untrusted_context|session_context|loaded_context|state_snapshot|activated_skill|user_input)\b`)

// Defuse implements [hook.Adapter].
func (*Adapter) Defuse(text string) string { return dialect.DefuseTags(text, hostTag) }

// Describe implements [hook.Adapter]. Asking for the version would take seconds.
func (*Adapter) Describe(hook.SeatState) string { return version.Describe(title, "") }

// TurnIsOver implements [hook.Adapter]. Gemini CLI starts no tool after its turn has ended.
func (*Adapter) TurnIsOver(hook.SeatState, string) bool { return false }

// WhyUnwakeable implements [hook.Sleeper].
func (a *Adapter) WhyUnwakeable() string {
	if a.headless() {
		return hook.ErrOneShot.Error()
	}
	return "Gemini CLI starts a turn only when its person types a prompt"
}

// Wake implements [hook.Adapter].
func (a *Adapter) Wake(context.Context, hook.SeatState, string) error {
	return errors.New(a.WhyUnwakeable())
}

func (a *Adapter) headless() bool {
	return a.process.Has("-p") || a.process.Option("--prompt") != ""
}
