package hook

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

// maxVouches bounds the tool calls that were announced and never made, such as denied ones.
const maxVouches = 128

// Memory is what the hooks and MCP servers of one seat pass on to each other.
// Its methods are the adapters' rules, and do no I/O.
type Memory struct {
	// Session is the one that the host last started.
	Session string `json:"session,omitempty"`
	// Reason is why it started, until the sidecar has welcomed it.
	Reason frame.Reason `json:"reason,omitempty"`
	// Welcomed is the last session known to hold the claim.
	Welcomed string `json:"welcomed,omitempty"`
	// Aside is the latest side conversation.
	Aside string `json:"aside,omitempty"`
	// Hooked says that hooks run, and not just an MCP server.
	Hooked bool `json:"hooked,omitempty"`
	// Used says that a prompt or a tool call has come.
	Used bool `json:"used,omitempty"`
	// Left says that the terminal may be showing another session by now.
	Left bool `json:"left,omitempty"`
	// Interrupted says that the last turn was stopped.
	Interrupted bool `json:"interrupted,omitempty"`
	// Behind says that the sidecar has missed the latest declaration.
	Behind bool `json:"behind,omitempty"`
	// Briefed says that the conversation holds the welcome's prose.
	Briefed bool `json:"briefed,omitempty"`

	Cwd         string            `json:"cwd,omitempty"`
	Transcript  string            `json:"transcript,omitempty"`
	EnvFile     string            `json:"env_file,omitempty"`
	Permissions frame.Permissions `json:"permissions"`

	State frame.State `json:"state,omitempty"`
	Turn  string      `json:"turn,omitempty"`
	// Ends counts how often this turn has come to its end, which any hook may put off.
	Ends int `json:"ends,omitempty"`
	// Heard is when the session last declared anything, in Unix milliseconds.
	Heard int64 `json:"heard,omitempty"`
	// Attended is when a person last showed that they were looking at it.
	Attended int64 `json:"attended,omitempty"`

	// Quiet is the sidecar's sign that it has no mail, while there is nothing new to tell it either.
	Quiet string `json:"quiet,omitempty"`

	Handed []handed `json:"handed,omitempty"`
	// Receipts are messages known to be in the conversation, and not yet acknowledged.
	Receipts []string `json:"receipts,omitempty"`
	Vouches  []vouch  `json:"vouches,omitempty"`
}

// handed is a message given to the host, which has yet to show that it took it.
type handed struct {
	ID   string `json:"id"`
	Turn string `json:"turn,omitempty"`
	// Offset is how long the transcript was at the time.
	Offset int64 `json:"offset,omitempty"`
}

// vouch is a hook's word on who makes a tool call.
type vouch struct {
	ToolUse string `json:"tool_use"`
	Session string `json:"session"`
	AgentID string `json:"agent_id,omitempty"`
}

// Take records a declaration, and reports whether it is the seat's own session
// that makes it. recorded tells whether the transcript holds a message.
func (m *Memory) Take(d Declaration, now time.Time, recorded func(handed) bool) bool {
	if d.ToolUse != "" {
		m.vouch(d)
	}
	if d.Moment == Aside {
		m.Aside = d.Session
	}
	if d.Agent.IsSub() || d.Session == m.Aside {
		// This accounts for a thread that opened without replacing ours.
		m.Left = m.Left && d.Moment != Aside && d.Moment != Prompt
		return false
	}
	known := m.standing()
	if d.Moment == Start || m.Session == "" && d.Moment != Unloaded {
		m.start(d)
	}
	if d.Session != m.Session {
		return false
	}
	if d.Moment != Unknown {
		m.settle(d, recorded)
		m.Heard = now.UnixMilli()
	}
	if d.Moment == Start || d.Moment == Prompt {
		m.Attended = m.Heard
	}
	m.Cwd, m.Transcript, m.Turn = cmp.Or(d.Cwd, m.Cwd), cmp.Or(d.Transcript, m.Transcript), cmp.Or(d.Turn, m.Turn)
	m.Permissions = cmp.Or(d.Permissions, m.Permissions, d.Assumed)
	m.advance(d.Moment)
	if m.standing() != known || len(m.Receipts) > 0 || !m.Briefed {
		m.Quiet = ""
	}
	return true
}

// standing is what the sidecar must hear of when it changes.
type standing struct {
	session, cwd  string
	state         frame.State
	modes, atMost frame.Modes
}

func (m *Memory) standing() standing {
	return standing{m.Session, m.Cwd, m.State, m.Permissions.Modes, *cmp.Or(m.Permissions.AtMost, &frame.Modes{})}
}

func (m *Memory) start(d Declaration) {
	// What the last session was given and never confirmed is owed to this one.
	m.Handed, m.Briefed, m.Left, m.State = nil, false, false, frame.Idle
	if d.Prompted {
		m.State = frame.Busy
	}
	m.Reason = cmp.Or(d.Reason, frame.Startup)
	if m.Session != "" {
		m.Reason = cmp.Or(d.LaterReason, m.Reason)
	}
	m.Session = d.Session
	m.Transcript, m.EnvFile, m.Turn = d.Transcript, d.EnvFile, ""
}

// settle finds receipts. A host that goes on with a turn has taken what its
// hooks and tools gave it. Where the turn was cut short, the transcript
// decides, and what is not in there is still owed.
func (m *Memory) settle(d Declaration, recorded func(handed) bool) {
	goesOn := slices.Contains([]Moment{ToolCall, Approval, ToolsDone, TurnEnd}, d.Moment)
	for _, h := range m.Handed {
		if goesOn && h.Turn == d.Turn || strings.Contains(d.Text, h.ID) || recorded(h) {
			m.Receipts = append(m.Receipts, h.ID)
		}
	}
	m.Handed = nil
}

func (m *Memory) advance(moment Moment) {
	switch moment {
	case Start:
		m.Interrupted = false
	case Compacted:
		m.Briefed = false
	case Prompt, Notice:
		m.State, m.Used, m.Ends = frame.Busy, true, 0
		m.Left, m.Interrupted = false, false
	case Doorbell:
		m.State, m.Ends = frame.Idle, 0 // busy only if there is mail
	case ToolCall, ToolsDone:
		m.State, m.Used = frame.Busy, true
	case Approval:
		m.State = frame.Blocked
	case TurnEnd:
		m.State, m.Ends = frame.Idle, m.Ends+1
	case Halt:
		m.State = frame.Idle
	case Interrupted:
		m.State, m.Interrupted = frame.Idle, true
	case Unloaded:
		m.State, m.Left = frame.Idle, true
	}
}

func (m *Memory) vouch(d Declaration) {
	v := vouch{ToolUse: d.ToolUse, Session: d.Session}
	if d.Agent.IsSub() {
		v.AgentID = d.Agent.ID
	}
	m.Vouches = slices.DeleteFunc(m.Vouches, func(old vouch) bool { return old.ToolUse == v.ToolUse })
	m.Vouches = append(m.Vouches[max(0, len(m.Vouches)+1-maxVouches):], v)
}

// redeem uses up the vouch for a tool use, and returns the call as its hook saw it.
func (m *Memory) redeem(toolUse string) (Declaration, bool) {
	i := slices.IndexFunc(m.Vouches, func(v vouch) bool { return v.ToolUse == toolUse })
	if i < 0 {
		return Declaration{}, false
	}
	v := m.Vouches[i]
	m.Vouches = slices.Delete(m.Vouches, i, i+1)
	d := Event{Session: v.Session, AgentID: v.AgentID}.Declare()
	d.Turn = m.Turn
	return d, true
}

// Introduce fills in origin for a hello as the seat's own session.
func (m *Memory) Introduce(origin frame.Origin) frame.Origin {
	origin.Cwd, origin.Permissions, origin.Reason = m.Cwd, m.Permissions, m.Reason
	if m.Reason.IsReplacement() {
		origin.Replaces = m.Welcomed
	}
	return origin
}

// Welcome records that the sidecar has welcomed the seat's own session.
func (m *Memory) Welcome() { m.Welcomed, m.Reason = m.Session, "" }

const (
	// maxText keeps what a hook or a tool hands over below the 10,000
	// characters at which both hosts cut it, with room for their own wrapping.
	maxText = 9000
	// maxContinued is how often in a row Claude Code lets a hook put off a
	// turn's end. It ignores the next one, and with it the mail.
	maxContinued = 8
)

// activity returns what to tell the sidecar at a moment that [Memory.Take] has recorded.
func (m *Memory) activity(moment Moment) frame.Activity {
	a := frame.Activity{State: m.State, Aborted: m.State == frame.Idle}
	if !m.Hooked {
		a.Unwakeable = new(ErrNoHooks.Error())
	}
	pull := &frame.Pull{MaxText: maxText, Skip: m.Receipts}
	switch {
	case moment == Prompt:
		// The text stays in the host: a person may well quote a message that has not been delivered.
		a.Prompt, a.Pull = new("a person's prompt"), pull
	case moment == Notice, moment == ToolsDone, moment == Doorbell && !m.Left:
		a.Pull = pull
	case moment == TurnEnd && m.Ends <= maxContinued:
		a.Aborted, a.Pull = false, pull
	}
	return a
}
