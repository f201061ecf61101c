package hook

import (
	"cmp"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// maxFailure bounds a provider's message, which may be a whole web page.
const maxFailure = 1000

// SeatState is what the hooks and MCP servers of one seat pass on to each other.
// Its methods do no I/O.
type SeatState struct {
	// Session is the one that the host last started.
	Session string `json:"session,omitempty"`
	// Reason is why it started, until the sidecar has welcomed it.
	Reason frame.Reason `json:"reason,omitempty"`
	// Welcomed is the last session known to hold the claim.
	Welcomed string `json:"welcomed,omitempty"`
	// Side is the latest side conversation.
	Side string `json:"aside,omitempty"`
	// Hooked is true if hooks run, and not just an MCP server.
	Hooked bool `json:"hooked,omitempty"`
	// Used is true once a prompt or a tool call has come.
	Used bool `json:"used,omitempty"`
	// Left is true if the terminal may be showing another session by now.
	Left bool `json:"left,omitempty"`
	// Interrupted is true if the last turn was stopped.
	Interrupted bool `json:"interrupted,omitempty"`
	// Behind is true if the sidecar has missed the latest declaration.
	Behind bool `json:"behind,omitempty"`
	// Refused is true once the person has been shown why the session is refused.
	Refused bool `json:"refused,omitempty"`
	// Briefed is true if the conversation holds the briefing.
	Briefed bool `json:"briefed,omitempty"`

	Cwd         string            `json:"cwd,omitempty"`
	Transcript  string            `json:"transcript,omitempty"`
	EnvFile     string            `json:"env_file,omitempty"`
	Model       string            `json:"model,omitempty"`
	Inbox       Inbox             `json:"inbox,omitzero"`
	Permissions frame.Permissions `json:"permissions"`

	State frame.State `json:"state,omitempty"`
	Turn  string      `json:"turn,omitempty"`
	// Failure is why the last turn died, until the next one starts.
	Failure string `json:"failure,omitempty"`
	// Ends counts how often this turn has come to its end, which any hook may put off.
	Ends int `json:"ends,omitempty"`
	// Heard is when the session last declared anything, in Unix milliseconds.
	Heard int64 `json:"heard,omitempty"`
	// Attended is when a person last showed that they were looking at it.
	Attended int64 `json:"attended,omitempty"`

	// NoMailFile is a file that exists while the sidecar has no mail for the
	// session. It is empty if the sidecar has something to hear.
	NoMailFile string `json:"quiet,omitempty"`

	Deliveries
	Vouches []vouch `json:"vouches,omitempty"`
	// Vouched are the latest [Declaration.Candidates] that have been used.
	Vouched []string `json:"vouched,omitempty"`
	// Approvals are the digests of the calls of our tools that the host has put to its approval.
	Approvals []string `json:"approvals,omitempty"`
	// Notices are lines for the person, which the next hook shows.
	Notices []string `json:"notices,omitempty"`
	// Remarks are bedsit's own words for the model, which the next hook gives it.
	Remarks []string `json:"remarks,omitempty"`
}

// Take records a declaration, and reports whether it is the seat's own session that makes it.
func (s *SeatState) Take(d Declaration, now time.Time) bool {
	if d.ToolUse != "" || d.Vouch != "" {
		s.vouch(d)
	}
	if d.Kind == SideStart {
		s.Side = d.Session
	}
	if d.Agent.IsSub() || d.Session == s.Side {
		// This accounts for a thread that opened without replacing ours.
		s.Left = s.Left && d.Kind != SideStart && d.Kind != Prompt
		return false
	}
	before := s.reported()
	switch {
	case d.Kind == Start, s.Session == "" && d.Kind != Unloaded:
		s.start(d)
	case d.Unannounced != "" && d.Session != s.Session:
		d.Reason = d.Unannounced
		s.start(d)
	}
	if d.Session != s.Session || s.outdates(d) {
		return false
	}
	if d.Kind != NoEvent {
		s.Heard = now.UnixMilli()
	}
	if d.Kind == Start || d.Kind == Prompt {
		s.Attended = s.Heard
	}
	s.Cwd = cmp.Or(d.Cwd, s.Cwd)
	s.Transcript = cmp.Or(d.Transcript, s.Transcript)
	s.Turn = cmp.Or(d.Turn, s.Turn)
	s.Inbox = cmp.Or(d.Inbox, s.Inbox)
	s.Permissions = cmp.Or(d.Permissions, s.Permissions, d.Assumed)
	s.Model = cmp.Or(safetext.Cut(d.Model, 2*maxID), s.Model)
	s.Failure = cmp.Or(safetext.Cut(d.Failure, maxFailure), s.Failure)
	if d.Call != "" {
		s.noteApproval(d)
	}
	s.advance(d.Kind)
	s.Briefed = s.Briefed && !d.Forgot
	if s.State == frame.Idle {
		s.dropUnusedVouches()
	}
	if s.State != frame.Idle || d.Kind == Start {
		s.Failure = ""
	}
	if s.reported() != before || !s.Briefed {
		s.NoMailFile = ""
	}
	return true
}

// outdates reports whether the hooks have told of a turn's start or end before d did.
func (s *SeatState) outdates(d Declaration) bool {
	switch d.Kind {
	case TurnStart:
		return d.Turn == s.Turn
	case Halted:
		return d.Turn != "" && s.Turn != "" && d.Turn != s.Turn
	}
	return false
}

// reported is what the sidecar must hear of when it changes.
type reported struct {
	session, cwd, unreadable, model, failure string
	state                                    frame.State
	modes, atMost                            frame.Modes
}

func (s *SeatState) reported() reported {
	p := s.Permissions
	return reported{s.Session, s.Cwd, p.Unreadable, s.Model, s.Failure, s.State, p.Modes, *cmp.Or(p.AtMost, &frame.Modes{})}
}

func (s *SeatState) start(d Declaration) {
	// What the last session was given and never confirmed is owed to this one.
	s.Deliveries = Deliveries{Receipts: s.Receipts}
	s.Briefed, s.Left, s.Refused = false, false, false
	s.State = frame.Idle
	if d.Prompted {
		s.State = frame.Busy
	}
	s.Reason = cmp.Or(d.Reason, frame.Startup)
	if s.Session != "" {
		s.Reason = cmp.Or(d.LaterReason, s.Reason)
	}
	s.Session = d.Session
	s.Transcript, s.EnvFile, s.Turn, s.Remarks = d.Transcript, d.EnvFile, "", nil
}

func (s *SeatState) advance(kind EventKind) {
	switch kind {
	case Start:
		s.Interrupted = false
	case Compacted:
		s.Briefed = false
	case Prompt, ProgramPrompt:
		s.State, s.Used, s.Ends = frame.Busy, true, 0
		s.Left, s.Interrupted = false, false
	case WakePrompt:
		s.State, s.Ends = frame.Idle, 0 // busy only if there is mail
	case TurnStart, ToolCall, Review, ToolsDone:
		s.State, s.Used = frame.Busy, true
	case Approval:
		s.State = frame.Blocked
	case Answered:
		if s.State == frame.Blocked {
			s.State = frame.Busy
		}
	case TurnEnd:
		s.State = frame.Idle
		s.Ends++
	case Halted:
		s.State = frame.Idle
	case Interrupted:
		s.State, s.Interrupted = frame.Idle, true
	case Unloaded:
		s.State, s.Left = frame.Idle, true
	}
}

// introduce fills in origin for a hello as the seat's own session.
func (s *SeatState) introduce(origin frame.Origin) frame.Origin {
	origin.Cwd, origin.Permissions, origin.Reason = s.Cwd, s.Permissions, s.Reason
	if s.Reason.IsReplacement() {
		origin.Replaces = s.Welcomed
	}
	return origin
}

// activity returns what the seat is doing, for the sidecar.
func (s *SeatState) activity() frame.Activity {
	return frame.Activity{
		State: s.State, Aborted: s.State == frame.Idle, Failure: s.Failure, Model: s.Model,
		Cwd: s.Cwd, Permissions: s.Permissions, Trouble: &s.Trouble,
	}
}

// activityAt adds what goes with an event that [SeatState.Take] has recorded:
// above all the request for mail, if a hook can hand some over now.
func (s *SeatState) activityAt(kind EventKind, limits Limits) frame.Activity {
	a := s.activity()
	pull := &frame.Pull{MaxText: limits.Text, Skip: s.withheld()}
	switch {
	case kind == Prompt:
		// The text stays in the host: a person may well quote a message that has not been delivered.
		a.Prompt, a.Pull = new("a person's prompt"), pull
	case kind == ProgramPrompt, kind == ToolsDone, kind == WakePrompt && !s.Left:
		a.Pull = pull
	case kind == TurnEnd && s.Ends <= limits.Continued:
		a.Aborted, a.Pull = false, pull
	}
	return a
}
