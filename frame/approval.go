package frame

// The ops of the approvals queue.
const (
	// OpApprovals lists the open questions, oldest first: → [Approvals].
	OpApprovals Op = "approvals"
	// OpDecide is the operator's answer to one of them: [Decision] → [Approval].
	OpDecide Op = "decide"
	// OpAllowRun reads or changes the projects whose code any agent may have run: [AllowRun] → [RunAllowances].
	OpAllowRun Op = "allow_run"
)

// ApprovalKind tells what an approval would allow.
type ApprovalKind string

// The kinds of approval.
const (
	ApproveTool  ApprovalKind = "tool"  // a command or an edit that a host asks about
	ApproveWrite ApprovalKind = "write" // a message to an agent with broader permissions
	ApproveRun   ApprovalKind = "run"   // running a project's code for an agent that could not run it unasked
)

// Approval is a question that only the person may answer.
type Approval struct {
	ID   string       `json:"id"`
	Role string       `json:"role"`
	Kind ApprovalKind `json:"kind"`
	// Text is the whole command, edit or message. It is raw, so make it printable before showing it.
	Text  string `json:"text"`
	Since string `json:"since"`
	// Wants is one printable line that follows the role's name, such as "wants to use Bash".
	Wants string `json:"wants"`
	// Always is one printable line on what an answer of "always" allows, if anything.
	Always string `json:"always,omitempty"`
	// To is the recipient of a message, and Project the project whose code would run.
	To      string `json:"to,omitempty"`
	Project string `json:"project,omitempty"`
	// TerminalOnly is true if only the agent's own terminal takes the answer.
	TerminalOnly bool `json:"terminal_only,omitempty"`
}

// ApprovalsQuery selects a page of the open questions.
type ApprovalsQuery struct {
	// After is the Next of the page before.
	After int64 `json:"after,omitempty"`
}

// Approvals is a page of the open questions. Long texts make it short.
type Approvals struct {
	Approvals []Approval `json:"approvals"`
	// Next is the cursor of the next page, and zero on the last.
	Next int64 `json:"next,omitempty"`
}

// Decision answers one approval.
type Decision struct {
	// ID is the approval's id, an unambiguous prefix of it, or a role that has one question open.
	ID string `json:"id"`
	Answer
}

// AllowRun grants or revokes the run allowance of a project. With neither, it only reads.
type AllowRun struct {
	// Project is a known project's name, or any path in a project or in one of its worktrees.
	Project string `json:"project,omitempty"`
	Grant   bool   `json:"grant,omitempty"`
	Revoke  bool   `json:"revoke,omitempty"`
}

// RunAllowances are the projects that have the run allowance.
type RunAllowances struct {
	// Project is the one that the request named, whether or not it has the allowance.
	Project string   `json:"project,omitempty"`
	Allowed []string `json:"allowed"`
}

// ShortID returns the start of an id, as people are shown it. It is accepted wherever the id is.
func ShortID(id string) string { return id[:min(len(id), 8)] }
