package frame

import "github.com/vmihailenco/msgpack/v5"

// Kind is what a connection is for.
type Kind string

// The kinds of connection.
const (
	// KindAgent asks for the claim of a host's process. An omitted kind means this.
	KindAgent Kind = "agent"
	// KindCLI claims nothing. It is the operator, unless it runs below a
	// resident's process: there it may only read and run tests.
	KindCLI Kind = "cli"
)

// Capability is something a connection can do for the sidecar.
type Capability string

// The capabilities that the sidecar acts on.
const (
	CanInject    Capability = "inject"    // takes [Assign] and [Nudge]
	CanInterrupt Capability = "interrupt" // takes [Interrupt]
	CanStanding  Capability = "standing"  // takes [Standing]
	CanConfirm   Capability = "confirm"   // takes [Confirm] and [Dismiss]
	Lean         Capability = "lean"      // needs no prose in each [Assign]
)

// Hello opens a connection.
type Hello struct {
	Protocol     int          `json:"protocol"`
	Plugin       string       `json:"plugin,omitempty"`
	Version      string       `json:"version,omitempty"`
	Kind         Kind         `json:"kind,omitempty"`
	Capabilities []Capability `json:"capabilities,omitempty"`
	Mount        Mount        `json:"mount"`
	Origin       Origin       `json:"origin"`
	// MaxText cuts longer delivered text, saying how to read the rest. Zero cuts nothing.
	MaxText int `json:"max_text,omitempty"`
}

// Mount names the session and the role it asks for.
type Mount struct {
	Role    string `json:"role,omitempty"`
	Session string `json:"session,omitempty"`
	// PID names the host's process. It counts only if that is an ancestor of the peer.
	PID int `json:"pid,omitempty"`
}

// Reason is why a session starts or ends.
type Reason string

// The reasons that the claim knows. A reconnect gives none.
const (
	Startup Reason = "startup"
	New     Reason = "new"
	Resume  Reason = "resume"
	Fork    Reason = "fork"
	Reload  Reason = "reload"
	Quit    Reason = "quit"
)

// IsReplacement reports whether the session takes the place of another.
func (r Reason) IsReplacement() bool { return r == New || r == Resume || r == Fork }

// Origin is what a host declares about a session.
type Origin struct {
	Host     string `json:"host,omitempty"`
	Cwd      string `json:"cwd,omitempty"`
	Reason   Reason `json:"reason,omitempty"`
	Replaces string `json:"replaces,omitempty"`
	Agent    *Agent `json:"agent,omitempty"`
	// Seat tells apart the terminals that one process serves.
	Seat string `json:"seat,omitempty"`
	// Ticket is the one-use proof of a launch.
	Ticket string `json:"ticket,omitempty"`
	// Beside says that the person forked this conversation into a process of its own.
	Beside bool `json:"beside,omitempty"`
	Permissions
}

// Permissions declare a host's modes. An omitted mode keeps its last value.
type Permissions struct {
	// Modes count when the resident sends, launches or runs something.
	Modes
	// AtMost is for a host that is unsure of its modes: the broadest they may
	// really be, which counts when it receives. Declaring a mode without it clears it.
	AtMost *Modes `json:"at_most,omitempty"`
	// Unreadable is set when the adapter failed to read the modes, and says why,
	// with the host's version. Declaring a mode without it clears it.
	Unreadable string `json:"unreadable,omitempty"`
}

// Agent is a host's own word on which agent a session runs.
type Agent struct {
	Kind     string `json:"kind"`
	ID       string `json:"id,omitempty"`
	ParentID string `json:"parent_id,omitempty"`
}

// AgentSub is the [Agent] kind of a subagent at any depth.
const AgentSub = "sub"

// IsSub reports whether a declares a subagent. A nil Agent declares nothing.
func (a *Agent) IsSub() bool { return a != nil && a.Kind == AgentSub }

// UnmarshalJSON takes any value; what is not an agent object declares nothing.
func (a *Agent) UnmarshalJSON(data []byte) error { return a.decode(JSON, data) }

// DecodeMsgpack takes any value; what is not an agent object declares nothing.
func (a *Agent) DecodeMsgpack(dec *msgpack.Decoder) error { return decodeWith(dec, a.decode) }

// decode reads each field by itself, so that an odd id cannot hide a subagent.
func (a *Agent) decode(c Codec, raw Raw) error {
	var fields struct {
		Kind     Raw `json:"kind"`
		ID       Raw `json:"id"`
		ParentID Raw `json:"parent_id"`
	}
	if isObject(c, raw) && c.Unmarshal(raw, &fields) == nil {
		_ = c.Unmarshal(fields.Kind, &a.Kind)
		_ = c.Unmarshal(fields.ID, &a.ID)
		_ = c.Unmarshal(fields.ParentID, &a.ParentID)
	}
	return nil
}

// Greeting answers a hello or a switch. Its op is "welcome".
type Greeting struct {
	Op   string  `json:"op"`
	Args Welcome `json:"args"`
}

// Welcome tells a connection who it is.
type Welcome struct {
	Protocol int `json:"protocol"`
	// Role is [Operator] for the operator, and empty for the CLI in an agent's shell.
	Role       string `json:"role"`
	SessionID  string `json:"session_id,omitempty"`
	Generation int64  `json:"generation"`
	Claimed    bool   `json:"claimed"`
	Standing
	// Scratch is the session's private folder, for TMPDIR.
	Scratch          string   `json:"scratch,omitempty"`
	Server           Server   `json:"server"`
	HostCapabilities []string `json:"host_capabilities"`
	DeliveredTasks   []string `json:"delivered_tasks"`
}

// Standing is what a session should know of itself now. It is pushed, when it
// changes, to a connection with [CanStanding].
type Standing struct {
	// Prose briefs the model on its role, its open task and the work it waits for.
	Prose  string `json:"prose"`
	Unread int    `json:"unread"`
}

// Server describes the sidecar.
type Server struct {
	Connected bool   `json:"connected"`
	Cluster   string `json:"cluster"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	PID       int    `json:"pid"`
}

// Switch replaces the holder's session in place, on the same connection.
type Switch struct {
	Session string `json:"session"`
	Reason  Reason `json:"reason"`
	Cwd     string `json:"cwd,omitempty"`
}

// Detach ends a connection. From the holder, a replacement or [Reload] keeps
// the claim for the successor for ten seconds, and any other reason releases it.
type Detach struct {
	Reason Reason `json:"reason"`
}

// Register is the stock plugin's announcement of its session. It changes nothing.
type Register struct {
	SessionID string `json:"session_id"`
}

// Registered answers a [Register].
type Registered struct {
	Registered string `json:"registered"`
}

// ByeReason is why the sidecar ends a connection.
type ByeReason string

// After [ByeStopping] a client redials; after the others its session is out.
const (
	ByeStopping ByeReason = "stopping"
	ByeReleased ByeReason = "released"
	ByeProtocol ByeReason = "protocol_version"
)

// Bye is the last frame on a connection that the sidecar ends.
type Bye struct {
	Reason ByeReason `json:"reason"`
}

// State is what a role is doing.
type State string

// A host declares Idle, Busy and Blocked; the sidecar sees the others.
const (
	Starting     State = "starting"     // launched, not mounted yet
	Idle         State = "idle"         // waiting for a prompt
	Busy         State = "busy"         // in a turn
	Blocked      State = "blocked"      // waiting for its person
	Disconnected State = "disconnected" // alive and holding its claim, but out of reach
	Offline      State = "offline"      // no process holds it
)

// Activity declares what a session is doing. Every field is optional, and
// only a change of permissions or folder waits for the disk.
type Activity struct {
	// State going from Busy to Idle ends a turn, which may earn a nudge.
	State State `json:"state,omitempty"`
	// Aborted says that the person cut the turn short, so there is no nudge.
	Aborted bool `json:"aborted,omitempty"`
	// Failure comes with Idle, and is the provider's message if the turn died, as on a quota.
	// It is repeated for as long as the session stays idle. Such a turn earns no nudge.
	Failure string `json:"failure,omitempty"`
	// Model is the session's model, named as its host takes it on a command line.
	Model string `json:"model,omitempty"`
	// Prompt is the prompt that starts a turn. One that carries the ids of
	// messages is the receipt for them, and one with a line that starts with
	// [Mark] is bedsit's own. Any other is a person's, and resets the count of
	// hops. A host that knows it is a person's may send any stand-in.
	Prompt *string `json:"prompt,omitempty"`
	Cwd    string  `json:"cwd,omitempty"`
	Permissions
	// Unwakeable says why the idle session cannot be woken, for listings and
	// senders. An empty one clears that, and so does a turn.
	Unwakeable *string `json:"unwakeable,omitempty"`
	// Holding lists envelopes that the host has been given and has not confirmed.
	// While this connection lasts, no wait or read returns them as unread.
	Holding []string `json:"holding,omitempty"`
	// Trouble says why the session's mail cannot be confirmed, for listings and
	// doctor. An empty one clears that, and so does a new session.
	Trouble *string `json:"trouble,omitempty"`
	// Pull fetches mail, for a connection without [CanInject].
	Pull *Pull `json:"pull,omitempty"`
}

// Mark starts the first line of any text that bedsit puts into a conversation.
const Mark = "[bedsit"

// Pull asks for the mail that fits the moment. At a turn's start, that is all
// of it. In mid-turn, mail sent with [DeliverQueue] is left. At a turn's end or
// when idle, there is mail only if some of it wakes, and a session that declares
// Idle and gets mail or a nudge is busy. What is pulled is given to no other connection until
// this one acknowledges it, refuses it or closes.
type Pull struct {
	// MaxText bounds the bytes of all texts joined by blank lines. Mail that
	// does not fit is left for the next pull; a first message that does not
	// is cut, and says how to read the rest. Zero means [MaxText].
	MaxText int `json:"max_text,omitempty"`
	// Skip lists envelopes that were handed to the host and are not confirmed yet.
	Skip []string `json:"skip,omitempty"`
}

// Pulled answers an [Activity].
type Pulled struct {
	// Mail has no bodies in its envelopes; an image is a file that the text names.
	Mail []Assign `json:"mail,omitempty"`
	// Nudge is text to continue the turn with. It needs no receipt.
	Nudge string `json:"nudge,omitempty"`
	// Quiet, after a pull in mid-turn that found nothing, is the path of a file
	// that exists for only as long as another would find nothing too.
	Quiet string `json:"quiet,omitempty"`
}

// Follow subscribes a [KindCLI] connection to the claims of one of its
// ancestors. A [Seat] is pushed for each one now, and again when it changes.
type Follow struct {
	PID int `json:"pid"`
}

// Seat is one claim of a followed process. Session is empty once it is released.
type Seat struct {
	Seat       string `json:"seat,omitempty"`
	Role       string `json:"role"`
	Session    string `json:"session,omitempty"`
	Generation int64  `json:"generation"`
	// Wake is set while the session is idle with mail that should start a
	// turn. It is the id of the newest such message.
	Wake string `json:"wake,omitempty"`
}

// Interrupt asks a host to stop its current turn.
type Interrupt struct {
	From   string `json:"from"`
	Reason string `json:"reason,omitempty"`
}
