package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

const (
	// maxEvent is far above any tool result that a host passes to a hook.
	maxEvent = 64 << 20
	// maxID bounds the ids that are kept on disk; a session's becomes part of a file name.
	maxID = 120
)

// Event is what a host writes to a hook's standard input, as far as we read it.
type Event struct {
	Name           string `json:"hook_event_name"`
	Session        string `json:"session_id"`
	Transcript     string `json:"transcript_path"`
	Cwd            string `json:"cwd"`
	Source         string `json:"source"`
	Prompt         string `json:"prompt"`
	PermissionMode string `json:"permission_mode"`
	AgentID        string `json:"agent_id"`
	ToolUseID      string `json:"tool_use_id"`
	PromptID       string `json:"prompt_id"` // Claude Code's name for the turn
	TurnID         string `json:"turn_id"`   // Codex's
}

// Moment is a point in a session's life, in our words.
type Moment int

// The moments that a host can declare.
const (
	Unknown     Moment = iota // nothing that concerns us
	Start                     // a session starts, perhaps in place of another
	Aside                     // a passing side conversation starts, which is never resident
	Compacted                 // the conversation was summarised
	Prompt                    // a person's prompt
	Notice                    // a prompt that a program made
	Doorbell                  // our own prompt to an idle session
	ToolCall                  // one of our tools is about to run
	Approval                  // the host asks its person for permission
	ToolsDone                 // tools have run, and the model goes on
	TurnEnd                   // the model has finished, unless we give it more
	Interrupted               // the turn was stopped
	Halt                      // the turn is over, in some way that runs no hook to continue it
	Unloaded                  // the host has put the session away
)

// Declaration is an [Event] or a tool call in our words.
type Declaration struct {
	Moment     Moment
	Session    string
	Turn       string
	Cwd        string
	Transcript string
	// Text is the prompt of a [Notice].
	Text string
	// Reason is why a session starts.
	Reason frame.Reason
	// LaterReason is what the start means instead if the seat has had a session before.
	LaterReason frame.Reason
	// Prompted says that a prompt follows the start at once.
	Prompted bool
	// Agent is set for a subagent.
	Agent *frame.Agent
	// ToolUse is the id by which a hook vouches for a [ToolCall].
	ToolUse string
	// Permissions are the host's present ones, if it tells.
	Permissions frame.Permissions
	// Assumed are the permissions to go by while the host has told none.
	Assumed frame.Permissions
	// TakesContext says that added context continues the turn at a [TurnEnd].
	// Otherwise the end must be blocked, which a host shows as a fault.
	TakesContext bool
	// EnvFile is a script that the host runs before each shell command.
	EnvFile string
}

// Unsure returns the permissions of a host whose modes are unknown: the
// narrowest when it sends, and the broadest when it receives.
func Unsure() frame.Permissions {
	return frame.Permissions{Modes: frame.Narrowest(), AtMost: new(frame.Broadest())}
}

// Declare translates what means the same on both hosts.
func (e Event) Declare() Declaration {
	d := Declaration{Session: e.Session, Cwd: e.Cwd, Transcript: e.Transcript}
	// A subagent has its parent's session id; only the agent id gives it away.
	if e.AgentID != "" {
		d.Agent = &frame.Agent{Kind: frame.AgentSub, ID: e.AgentID, ParentID: e.Session}
	}
	switch e.Name {
	case "SessionStart":
		d.Moment, d.Reason = start(e.Source)
	case "UserPromptSubmit":
		d.Moment = prompt(e.Prompt)
	case "PreToolUse":
		d.Moment = ToolCall
	case "PermissionRequest":
		d.Moment = Approval
	case "PostToolUse", "PostToolBatch":
		d.Moment = ToolsDone
	case "Stop":
		d.Moment = TurnEnd
	}
	return d
}

func start(source string) (Moment, frame.Reason) {
	switch source {
	case "compact":
		return Compacted, ""
	case "clear":
		return Start, frame.New
	case "resume":
		return Start, frame.Resume
	case "fork":
		return Start, frame.Fork
	}
	return Start, frame.Startup
}

func prompt(text string) Moment {
	switch {
	case strings.HasPrefix(text, doorbellPrefix):
		return Doorbell
	case text == frame.LaunchPrompt:
		return Notice
	}
	return Prompt
}

// doorbellPrefix starts the prompt that wakes an idle session. That prompt
// holds no mail: its hook fetches the mail, so that nothing a sender wrote is
// ever submitted as the user's words, or to a session that has been replaced.
const doorbellPrefix = frame.Mark + "] You have mail. If none comes with this prompt, call the read tool. Ring "

// ReadEvent reads a hook's input.
func ReadEvent(in io.Reader) (e Event, err error) {
	data, err := io.ReadAll(io.LimitReader(in, maxEvent+1))
	switch {
	case err != nil:
		return e, err
	case len(data) > maxEvent:
		return e, fmt.Errorf("the event is larger than the limit of %d MiB", maxEvent>>20)
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return Event{}, fmt.Errorf("standard input is no hook event: %w", err)
	}
	if e.Session == "" || max(len(e.Session), len(e.AgentID), len(e.ToolUseID), len(e.PromptID), len(e.TurnID)) > maxID {
		return Event{}, fmt.Errorf("the event needs a session_id, and no id may be longer than %d bytes", maxID)
	}
	return e, nil
}
