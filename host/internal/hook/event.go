package hook

import (
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
)

// EventKind is a point in a session's life.
type EventKind int

// The events that a host can declare.
const (
	NoEvent       EventKind = iota // nothing that concerns bedsit
	Start                          // a session starts, perhaps in place of another
	SideStart                      // a side conversation starts, which is never resident
	Compacted                      // the conversation was summarised
	Prompt                         // a person's prompt
	ProgramPrompt                  // a prompt that a program made
	WakePrompt                     // bedsit's own prompt to an idle session
	TurnStart                      // a turn has started, whose hooks may or may not run
	ToolCall                       // one of bedsit's tools is about to run
	Approval                       // the host asks its person for permission
	Review                         // the host has a model decide on a permission
	Answered                       // the person has decided, and the turn goes on
	ToolsDone                      // tools have run, and the model goes on
	TurnEnd                        // the model has finished, unless it is given more
	Interrupted                    // the turn was stopped
	Halted                         // the turn is over, and no hook can continue it
	Unloaded                       // the host has put the session away
)

// Declaration is a host's event or tool call in bedsit's words.
type Declaration struct {
	Kind EventKind
	// Name is the host's own name for the event.
	Name       string
	Session    string
	Turn       string
	Cwd        string
	Transcript string
	// Text is the prompt of a [ProgramPrompt].
	Text string
	// Reason is why a session starts.
	Reason frame.Reason
	// LaterReason is what the start means instead if the seat has had a session before.
	LaterReason frame.Reason
	// Unannounced is set by a host that changes sessions without a [Start]. An event
	// of another session than the seat's then starts that session, for this reason.
	Unannounced frame.Reason
	// Mute is true if the session's model would not be given what this hook says. Mail and the briefing then wait.
	Mute bool
	// Forgot is true if the conversation has lost messages, among which the briefing may be.
	Forgot bool
	// IsOwn is set for a [ToolsDone] that may be of an agent which the host does not mark. Such an event
	// serves only to hand mail over. IsOwn may take a moment, so it is called only if there may be mail.
	IsOwn func() bool
	// Prompted is true if a prompt follows the start at once.
	Prompted bool
	// Agent is set for a subagent.
	Agent *frame.Agent
	// ToolUse is the id by which a hook vouches for a [ToolCall].
	ToolUse string
	// Vouch takes the place of ToolUse where an MCP call carries no id. It is the
	// [CallDigest] of a [ToolCall], and lets one call with that tool and those arguments through.
	Vouch string
	// Candidates, if set, are the ids of the session's own calls that Vouch may stand for. Each
	// counts once, and a further call is denied as a subagent's.
	Candidates []string
	// Deny, if set, is why the call must not run. The hook says so, and declares nothing.
	Deny string
	// Call is the [CallDigest], if the event is about a call of one of our tools.
	Call string
	// Question is the prompt of an [Approval], if it is to go into the queue.
	Question *Question
	// Allowed is true if the host asks about a call that the person's settings allow. The hook says yes.
	Allowed bool
	// Failure is the provider's message, if the turn has died.
	Failure string
	// Model is the session's, if the host tells.
	Model string
	// Permissions are the host's present ones, if it tells.
	Permissions frame.Permissions
	// Assumed are the permissions to go by while the host has told none.
	Assumed frame.Permissions
	// EnvFile is a script that the host runs before each shell command.
	EnvFile string
	// Inbox is where the host takes prompts, if it tells only its hooks that.
	Inbox Inbox
}

// Inbox is a socket on which a host takes prompts.
type Inbox struct {
	Path  string `json:"path,omitempty"`
	Token string `json:"token,omitempty"`
}

// Unsure returns the permissions of a host whose modes are unknown: the
// narrowest when it sends, and the broadest when it receives.
func Unsure() frame.Permissions {
	return frame.Permissions{Modes: frame.Narrowest(), AtMost: new(frame.Broadest())}
}

// Unreadable is [Unsure] for a host whose modes bedsit failed to read.
// host names it with its version, and why says what went wrong.
func Unreadable(host, why string) frame.Permissions {
	p := Unsure()
	p.Unreadable = "bedsit cannot read the permission mode of " + host + ": " + why
	return p
}

// wakePrefix starts the prompt that wakes an idle session. That prompt holds
// no mail: its hook fetches the mail, so that nothing a sender wrote is ever
// submitted as the user's words, or to a session that has been replaced.
const wakePrefix = frame.Mark + "] You have mail. If none comes with this prompt, call the read tool. Ring "

// PromptKind tells bedsit's own prompts from a person's.
func PromptKind(text string) EventKind {
	switch {
	case strings.HasPrefix(text, wakePrefix):
		return WakePrompt
	case text == launcher.Prompt:
		return ProgramPrompt
	}
	return Prompt
}
