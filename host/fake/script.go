// Package fake is a scriptable host, for testing against a real sidecar with no agent or model.
//
// Claims belong to processes, so a fake host is a real one: [Run] is its main
// function, and `bedsit fake-host` is a ready binary. It reads one [Command] a
// line as JSON, and writes one [Event] a line. [Start] drives one from Go.
//
// Every session it starts is in-process, as a subagent of pi's or omp's is. A
// [DoChild] starts another fake host below it, as an agent's shell would.
package fake

import (
	"encoding/json"

	"github.com/bedsit-dev/bedsit/frame"
)

// Verb is what a [Command] does.
type Verb string

// The verbs. Each answers with one [Event], whose data is given here.
const (
	// DoStart says hello as a further session of this process: a [frame.Welcome].
	DoStart Verb = "start"
	// DoSwitch replaces the session by Next in place, as omp does: a [frame.Welcome].
	DoSwitch Verb = "switch"
	// DoRestart detaches the session, and says hello as Next, as pi does: a [frame.Welcome].
	DoRestart Verb = "restart"
	DoDetach  Verb = "detach"
	// DoDrop closes the session's connection without a goodbye.
	DoDrop Verb = "drop"
	// DoCall runs Tool with Args: its [frame.Result].
	DoCall Verb = "call"
	// DoRequest sends Op with Args: its answer.
	DoRequest Verb = "request"
	// DoRun runs Argv as the agent's shell would: a [Ran].
	DoRun Verb = "run"
	// DoChild starts Argv, another fake host, as the child named Next.
	DoChild Verb = "child"
	// DoHold reads no further commands, and lives until it is killed.
	DoHold Verb = "hold"
)

// Command is one line of a script.
type Command struct {
	// ID comes back in the answer. Commands run one after the other, except
	// that a call, request or run with an ID does not hold up the next.
	ID int  `json:"id,omitempty"`
	Do Verb `json:"do"`
	// In is the path of children that the command is for.
	In []string `json:"in,omitempty"`
	// Session names the session. Other than for a start, it defaults to the one welcomed last.
	Session string       `json:"session,omitempty"`
	Next    string       `json:"next,omitempty"`
	Reason  frame.Reason `json:"reason,omitempty"`

	// Role and Origin.Ticket default to the environment's, and Origin.Cwd to the process's folder.
	Role   string       `json:"role,omitempty"`
	Origin frame.Origin `json:"origin,omitzero"`
	JSON   bool         `json:"json,omitempty"`
	Mail   MailStyle    `json:"mail,omitempty"`

	Tool string          `json:"tool,omitempty"`
	Op   frame.Op        `json:"op,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
	Argv []string        `json:"argv,omitempty"`
}

// MailStyle is how a session treats mail.
type MailStyle string

// The mail styles.
const (
	// Confirm reports each message once, and acknowledges it.
	Confirm MailStyle = ""
	// Withhold reports every push, repeats too, and acknowledges none.
	Withhold MailStyle = "withhold"
	// NoPush takes no pushed mail, like a host that has only hooks or tools.
	NoPush MailStyle = "none"
)

// Event is the answer to a command, or a notification from the sidecar.
type Event struct {
	ID      int      `json:"id,omitempty"`
	In      []string `json:"in,omitempty"`
	Session string   `json:"session,omitempty"`
	// Push is the op of a notification, or [Out]. It is empty in an answer.
	Push  frame.Op        `json:"push,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`
	Error *frame.Error    `json:"error,omitempty"`
}

// Out is the push that says a mounted session has been refused or released, and is now inert.
const Out frame.Op = "out"

// Ran is the result of a [DoRun].
type Ran struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	Code   int    `json:"code"`
}
