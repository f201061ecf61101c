package frame

// OpAsk puts a host's permission prompt to the operator: [Ask] → [Answer]. The request lasts
// until it is answered. Aborting it, or closing its connection, withdraws the question.
const OpAsk Op = "ask"

// Ask is a host's request for permission to run one command or make one edit.
type Ask struct {
	// Key is the adapter's own id for this one call. Asking again with the same key and
	// text, as after a restart of the sidecar, joins the same question.
	Key string `json:"key"`
	// Tool is the host's name for the tool, and Text the whole command or edit.
	Tool string `json:"tool"`
	Text string `json:"text"`
	// Always says what the host would allow for this session beyond this call, if anything.
	Always string `json:"always,omitempty"`
	// Headless is true if no terminal shows the question, which is then denied after a set time.
	Headless bool `json:"headless,omitempty"`
	// Subagent is the id of the subagent that wants to make the call, if it is not the session itself.
	Subagent string `json:"subagent,omitempty"`
	// TerminalOnly is true if the host takes the answer only in its own terminal.
	// The question is listed, and the operator's answer to it is refused.
	TerminalOnly bool `json:"terminal_only,omitempty"`
}

// Answer is the person's word on an [Ask] or a [Confirm]. Anything but Allow is a no.
type Answer struct {
	Allow bool `json:"allow"`
	// Always is true if the person also allows what the question offered beyond this call.
	Always bool `json:"always,omitempty"`
	// Reason is for the model, after a no.
	Reason string `json:"reason,omitempty"`
}

// The ops by which the sidecar puts an approval of its own to the person at the caller's terminal.
// They are no tools, so nothing that a model writes can reach them.
const (
	// OpConfirm is pushed to a connection with [CanConfirm] whose [Call] waits for an approval: [Confirm].
	OpConfirm Op = "confirm"
	// OpConfirmed is that connection's reply: [Confirmed]. No other connection's counts.
	OpConfirmed Op = "confirmed"
	// OpDismiss is pushed when the question was answered elsewhere, so that its dialog closes: [Dismiss].
	OpDismiss Op = "dismiss"
)

// Confirm is a question for the person at the terminal.
type Confirm struct {
	// ID is the request id of the call that waits.
	ID int64 `json:"id"`
	// Key names this one question.
	Key string `json:"key"`
	// Text is the whole question, with the message or the command that it is about.
	Text string `json:"text"`
	// Always says what the person may allow beyond this call, if anything.
	Always string `json:"always,omitempty"`
}

// Confirmed is what came of a [Confirm].
type Confirmed struct {
	Key string `json:"key"`
	// Answer is nil if the host could not ask, or the person closed the dialog.
	// The call then goes on as it would without [CanConfirm].
	Answer *Answer `json:"answer,omitempty"`
}

// Dismiss withdraws a [Confirm].
type Dismiss struct {
	Key string `json:"key"`
}

// GatedTools returns the tools for which the sidecar itself asks before it runs a project's code.
// A launched agent's host need not ask about them too.
func GatedTools() []string { return []string{ToolRunTests, ToolWorktree} }
