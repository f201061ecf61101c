// Package hook serves the hosts that run a short-lived command for each event
// and reach bedsit's tools over MCP. An [Adapter] translates between one host
// and [Declaration] and [Answer]; this package does the rest, and knows no host.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

// ServerName is the key of bedsit's entry among a host's MCP servers.
const ServerName = "bedsit"

// ErrOneShot is why a host in print mode cannot be woken.
var ErrOneShot = errors.New("it runs one prompt and exits")

// ErrNoHooks is why a host that runs only our MCP server cannot be woken.
var ErrNoHooks = errors.New("its host runs no hooks of ours; it gets mail by calling read or wait")

// Client is all that bedsit needs from any MCP client.
type Client interface {
	// Process returns the process that holds the claim.
	Process() Process
	// Origin names the host and, for a session in it, the seat or side process.
	Origin(session string) frame.Origin
	// Caller says who makes a tool call, from the call's _meta. It names the
	// session, or else the tool use that a hook must have vouched for. If it
	// names neither, a hook must have vouched for the call's tool and arguments.
	Caller(meta json.RawMessage) (Declaration, error)
	// Environ returns the environment that the host gives its own shell.
	Environ() []string
}

// Adapter is a [Client] with hooks and a transcript.
type Adapter interface {
	Client
	// Declare translates what the host wrote to a hook's standard input.
	Declare(event []byte) (Declaration, error)
	// Encode returns what a hook writes for the host, as a value that encodes to JSON.
	Encode(Declaration, Answer) any
	// Limits returns how much the host takes from hooks.
	Limits() Limits
	// Defuse keeps another agent's text from passing as the host's own. It keeps the length.
	Defuse(text string) string
	// Describe names the host with its version, for messages.
	Describe(SeatState) string

	// ReadEntry translates one line of a transcript.
	ReadEntry(line []byte) Entry
	// TurnIsOver reports whether the host has ended a turn for good.
	TurnIsOver(s SeatState, turn string) bool
	// Observe returns a change for which the host runs no hook, as a declaration of at most its kind and a failure.
	Observe(context.Context, SeatState) Declaration
	// Wake submits a prompt to an idle session, or says why it cannot.
	Wake(ctx context.Context, s SeatState, prompt string) error
}

// ArgAdder is a [Client] that adds arguments of its own to every tool.
type ArgAdder interface {
	// AddedArgs names them. They are dropped from each call.
	AddedArgs() []string
}

// Sleeper is an [Adapter] for a process in which bedsit cannot start a turn.
type Sleeper interface {
	// WhyUnwakeable is told to those who write to its idle session.
	WhyUnwakeable() string
}

// Interrupter is an [Adapter] for a host in which some processes can stop a turn.
type Interrupter interface {
	CanInterrupt() bool
	Interrupt(context.Context, SeatState) error
}

// ServerPerThread is an [Adapter] for a host that starts an MCP server for each conversation that it opens.
type ServerPerThread interface {
	// OpensUnannounced reports whether a new server is the only sign that the terminal has moved on.
	OpensUnannounced() bool
}

// Dialogs is an [Adapter] for a host that tells whether it waits for its person.
type Dialogs interface {
	// HasDialog is false only if the host is known to show no dialog.
	HasDialog() bool
}

// PromptServer is an [Adapter] for a host whose server takes the answers to permission prompts.
type PromptServer interface {
	// ServePrompts puts the prompts of the turn in which q arose to [Link.Ask], until that turn ends.
	ServePrompts(ctx context.Context, link *Link, q Question) error
}

// PromptAnswerer is an [Adapter] for a host that takes the answer to one open prompt from another program.
type PromptAnswerer interface {
	// AnswerPrompt puts q to [Link.Ask] and gives the host the answer. ctx ends once the prompt is known to be over.
	AnswerPrompt(ctx context.Context, link *Link, q Question) error
}

// QuietFailer is an [Adapter] for a host that may exit on a failed turn without running a hook.
type QuietFailer interface {
	// LastFailure returns the provider's message if the conversation ends in one. The host is exiting.
	LastFailure(SeatState) string
}

// Decliner is an [Adapter] for a host that may decline an MCP server's question without showing it to its person.
type Decliner interface {
	DeclinesUnasked() bool
}

// FormCloser is an [Adapter] for a host that leaves a form open when its MCP server cancels the question.
type FormCloser interface {
	// CloseForm closes our form with this message, which was opened during the call that has this _meta.
	CloseForm(ctx context.Context, meta json.RawMessage, message string) error
}

// Limits say how much a host takes from hooks.
type Limits struct {
	// Text is the most bytes that a hook can give the model uncut.
	Text int
	// Continued is how often in a row a hook may put off the end of a turn.
	Continued int
	// Lag is how late it may write its transcript, if that is more than a second.
	Lag time.Duration
	// LateNotices is true if the person sees a hook's notice only at a turn's end.
	LateNotices bool
}

// Answer is what a hook has to say.
type Answer struct {
	// Text is for the model. At a [TurnEnd] it continues the turn.
	Text string
	// Notice is shown to the person, and not to the model.
	Notice string
	// DropPrompt, if set, is why the model must not run for this prompt.
	DropPrompt string
	// Deny, if set, is why the tool call must not run. The model is told.
	Deny string
	// Decision, if set, is the operator's answer to the [Question].
	Decision *frame.Answer
}
