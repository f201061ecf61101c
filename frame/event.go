package frame

import "strings"

// OpEvents reads the sidecar's latest events: [EventsQuery] → [Events].
const OpEvents Op = "events"

// EventKind tells events apart.
type EventKind string

// The kinds of event. docs/events.md says which fields each one fills.
const (
	EventMounted  EventKind = "mounted"
	EventMoved    EventKind = "moved"
	EventReleased EventKind = "released"
	EventRefused  EventKind = "refused"
	EventHeld     EventKind = "held"

	EventNote      EventKind = "note"
	EventTask      EventKind = "task"
	EventTaskEnded EventKind = "task_ended"

	EventApproval      EventKind = "approval"
	EventApprovalEnded EventKind = "approval_ended"
	EventTurnFailed    EventKind = "turn_failed"

	EventLaunched    EventKind = "launched"
	EventLaunchEnded EventKind = "launch_ended"

	EventTests   EventKind = "tests"
	EventLanding EventKind = "landing"
	// EventLandingReturned is a conflict or a failure that went back to the worker.
	EventLandingReturned EventKind = "landing_returned"

	// EventMachine says that this machine is cut off from the others until a person acts.
	EventMachine EventKind = "machine"

	// EventSkipped stands where a reader has missed events. It has the number of the last of them.
	EventSkipped EventKind = "skipped"
)

// Event is a change that has been stored, or a refusal.
type Event struct {
	// Seq is one more than that of the event before. It jumps ahead when the sidecar restarts.
	Seq  int64     `json:"seq"`
	TS   string    `json:"ts"`
	Kind EventKind `json:"kind"`
	// Role is whom it is about: a recipient, the holder of a task, an asker or a worker.
	Role string `json:"role,omitempty"`
	// From is who sent the note or the task, or asked for the launch or the landing.
	From string `json:"from,omitempty"`
	// ID names the message, task, approval, test run or branch.
	ID      string `json:"id,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	// Text is one short printable line.
	Text string `json:"text"`
	// NeedsYou is true if the person should hear of it.
	NeedsYou bool `json:"needs_you,omitempty"`
}

// EventsQuery selects [Events].
type EventsQuery struct {
	// After is the number of the last event that the reader has. Zero starts at the oldest that is kept.
	After int64 `json:"after,omitempty"`
	// Latest, without After, starts that many events before the end.
	Latest int `json:"latest,omitempty"`
	// Wait holds the answer back until there is an event to give.
	Wait bool `json:"wait,omitempty"`
}

// Events is one page of events, oldest first.
type Events struct {
	Events []Event `json:"events"`
	// Next is the After of the next page.
	Next int64 `json:"next"`
	// More is true if that page has events already.
	More bool `json:"more,omitempty"`
}

// EnvNotify keeps notifications off the desktop if it is "off" where the sidecar is started.
const EnvNotify = "BEDSIT_NOTIFY"

// Agent returns the role whose doing the event is.
func (e Event) Agent() string {
	if e.Kind == EventNote || e.Kind == EventTask {
		return e.From
	}
	return e.Role
}

// Headline says what happened, without the event's text.
func (e Event) Headline() string {
	outcome := strings.ReplaceAll(e.Outcome, "_", " ")
	switch e.Kind {
	case EventNote:
		return e.From + " wrote to " + e.Role
	case EventTask:
		return e.From + " gave " + e.Role + " a task"
	case EventTaskEnded:
		return e.Role + "'s task ended as " + outcome
	case EventApproval:
		return e.Role + " needs your approval"
	case EventApprovalEnded:
		return e.Role + "'s request " + outcome
	case EventTurnFailed:
		return e.Role + "'s turn failed"
	case EventLaunched:
		return e.From + " launched " + e.Role
	case EventLaunchEnded:
		return e.Role + "'s launch " + outcome
	case EventTests:
		return e.Role + "'s tests: " + outcome
	case EventGone:
		return e.Role + " is gone"
	case EventMachine:
		return "this machine is cut off from the others"
	case EventLanding:
		return e.ID + "'s landing (" + outcome + ")"
	case EventLandingReturned:
		return e.ID + "'s landing (" + outcome + ") went back to " + e.Role
	}
	return strings.TrimSpace(e.Role + " " + string(e.Kind))
}

// String tells the event in one line.
func (e Event) String() string {
	if e.Text == "" {
		return e.Headline()
	}
	return e.Headline() + ": " + e.Text
}
