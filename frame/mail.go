package frame

// Addresses that no session can hold.
const (
	// Operator is a person or script at the command line.
	Operator = "operator"
	// Sidecar is the sender of bedsit's own notices.
	Sidecar = "bedsit"
)

// MailKind tells a note from a task.
type MailKind string

// The kinds of envelope.
const (
	Note MailKind = "note"
	Task MailKind = "task"
	// Completion ends causality.task as done. It is only ever sent; a result arrives as a note.
	Completion MailKind = "completion"
)

// Deliver says when a busy recipient gets a message.
type Deliver string

// The ways to deliver. An idle recipient is woken by any of them.
const (
	DeliverSteer     Deliver = "steer"     // between tool calls; the default
	DeliverQueue     Deliver = "queue"     // after the turn
	DeliverInterrupt Deliver = "interrupt" // stop the turn, and start another with it
)

// Envelope is a message. A sender gives Kind, To and Body; the sidecar sets
// the sender, the id and the time.
type Envelope struct {
	Protocol int    `json:"protocol,omitempty"`
	ID       string `json:"id,omitempty"`
	// OpID makes a retry safe: a repeat gets the first answer again.
	OpID      string     `json:"op_id,omitempty"`
	Kind      MailKind   `json:"kind"`
	From      *Address   `json:"from,omitempty"`
	To        Address    `json:"to"`
	Body      Body       `json:"body"`
	Causality *Causality `json:"causality,omitempty"`
	Deliver   Deliver    `json:"deliver,omitempty"`
	TS        string     `json:"ts,omitempty"`
	Admin     bool       `json:"admin"`
}

// Address names a role.
type Address struct {
	Role RoleAddress `json:"role"`
}

// RoleAddress is the inside of an [Address].
type RoleAddress struct {
	Role string `json:"role"`
}

// To returns the address of a role.
func To(role string) Address { return Address{RoleAddress{role}} }

// Body holds text, an image or both.
type Body struct {
	Text  string `json:"text,omitempty"`
	Head  string `json:"head,omitempty"`
	Image *Image `json:"image,omitempty"`
}

// Image is a PNG, JPEG, GIF or WebP picture.
type Image struct {
	DataBase64 string `json:"data_base64"`
	MIME       string `json:"mime"`
	Name       string `json:"name,omitempty"`
}

// Causality places a task, or a note about one, in its family.
type Causality struct {
	Task       string `json:"task,omitempty"`
	ParentTask string `json:"parent_task,omitempty"`
	Family     string `json:"family,omitempty"`
	ReplyTo    string `json:"reply_to,omitempty"`
	Hop        int    `json:"hop"`
	HopBudget  *int   `json:"hop_budget,omitempty"`
	// Attempt counts how often the task was assigned before.
	Attempt int `json:"attempt"`
}

// Sent answers a send, once the message is on disk.
type Sent struct {
	MsgID  string `json:"msg_id"`
	TaskID string `json:"task_id,omitempty"`
	To     string `json:"to"`
	Hop    int    `json:"hop,omitempty"`
	// State is the recipient's.
	State State `json:"state"`
	// Queued is true if the message cannot go out now, and Remark says why.
	Queued bool   `json:"queued,omitempty"`
	Remark string `json:"remark,omitempty"`
}

// Handoff passes part or all of an open task on, as a child task of the same family.
type Handoff struct {
	TaskID string `json:"task_id,omitempty"`
	To     string `json:"to"`
	Text   string `json:"text"`
	Image  *Image `json:"image,omitempty"`
	OpID   string `json:"op_id,omitempty"`
}

// Assign delivers one message. It stays owed until an [Ack] confirms it, and
// comes again under the same envelope id, so a host must drop repeats.
type Assign struct {
	Envelope Envelope `json:"envelope"`
	// TaskID is the task's id, or a note's envelope id.
	TaskID     string `json:"task_id"`
	Generation int64  `json:"generation"`
	Prose      string `json:"prose,omitempty"`
	// Subject is the start of the message as one short printable line, for showing to the person.
	Subject string `json:"subject,omitempty"`
	// Text is what the model should read.
	Text        string   `json:"text"`
	Attachments []string `json:"attachments,omitempty"`
	// Scope is always "role": finishing a task does not end the session.
	Scope string `json:"scope,omitempty"`
	// Quiet is true if the message joins the conversation without starting a turn.
	Quiet bool `json:"quiet,omitempty"`
}

// Ack is the receipt that a message reached the conversation.
type Ack struct {
	// TaskID is the assign's task id or its envelope id.
	TaskID string `json:"task_id"`
	// Accepted false says that it did not. The message is kept, Reason shows
	// in listings, and it is offered again at the session's next activity
	// or with the next mail. With no id, it says that waking the session failed.
	Accepted *bool  `json:"accepted,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// Nudge reminds a session that ended its turn with a task open.
type Nudge struct {
	TaskID string `json:"task_id"`
	Text   string `json:"text"`
}

// Outcome is how a task ended.
type Outcome string

// The outcomes.
const (
	OutcomeDone    Outcome = "done"
	Failed         Outcome = "failed"
	Cancelled      Outcome = "cancelled"
	OutcomeBlocked Outcome = "blocked"
)

// ReportKind tells the stock plugin's reports apart.
type ReportKind string

// The kinds of report. Ready and fault change nothing.
const (
	ReportReady     ReportKind = "ready"
	ReportHeartbeat ReportKind = "heartbeat"
	ReportComplete  ReportKind = "complete"
	ReportFault     ReportKind = "fault"
)

// Report is a heartbeat or a completion.
type Report struct {
	Kind ReportKind `json:"kind"`
	Data ReportData `json:"data"`
}

// ReportData holds the fields of every kind of [Report].
type ReportData struct {
	TaskID   string    `json:"task_id,omitempty"`
	Outcome  Outcome   `json:"outcome,omitempty"`
	Head     string    `json:"head,omitempty"`
	Details  string    `json:"details,omitempty"`
	Files    []string  `json:"files,omitempty"`
	Seq      int64     `json:"seq,omitempty"`
	Observed *Observed `json:"observed,omitempty"`
	// Facts are what the sidecar itself saw of the work. No client can set them.
	Facts string `json:"-" msgpack:"-"`
}

// Observed is a heartbeat's news: Agent is "idle" or "running".
type Observed struct {
	Agent string `json:"agent"`
}

// Completed answers a completion or a cancellation.
type Completed struct {
	TaskID string `json:"task_id"`
	// AlreadySettled is the earlier verdict, which stands.
	AlreadySettled *Verdict `json:"already_settled,omitempty"`
	Remark         string   `json:"remark,omitempty"`
}

// Verdict is a task's end.
type Verdict struct {
	State     Outcome `json:"state"`
	SettledAt string  `json:"settled_at"`
	Head      string  `json:"head"`
}

// Delivery is how far a message has got.
type Delivery string

// The stages of delivery.
const (
	Queued       Delivery = "queued"    // on disk, not confirmed by the recipient's host
	DeliveryHeld Delivery = "held"      // queued, and waking nobody: too many hops without a person
	Delivered    Delivery = "delivered" // in the recipient's conversation
	Withdrawn    Delivery = "withdrawn" // cancelled or superseded before it was confirmed
)

// Entry is a message in the history.
type Entry struct {
	// Seq is its place in the history, and the cursor for paging.
	Seq  int64    `json:"seq"`
	ID   string   `json:"id"`
	TS   string   `json:"ts"`
	Kind MailKind `json:"kind"`
	From string   `json:"from"`
	To   string   `json:"to"`
	// TaskID is the task it assigns or is about.
	TaskID string `json:"task_id,omitempty"`
	// Outcome is set on a result, and on a task that has ended.
	Outcome  Outcome  `json:"outcome,omitempty"`
	Delivery Delivery `json:"delivery"`
	// At is set while mail for another machine is not delivered.
	At   Whereabouts `json:"at,omitempty"`
	Text string      `json:"text"`
	// Size is the length of the whole text, of which Text may be only part.
	Size int `json:"size"`
	// Image is the MIME type of its image.
	Image string `json:"image,omitempty"`
}

// Page is part of the history, oldest first.
type Page struct {
	Entries []Entry `json:"entries"`
	// More is true if the history goes on in the direction of paging.
	More bool `json:"more"`
}
