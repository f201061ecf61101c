package frame

// RoleInfo is one line of the roster.
type RoleInfo struct {
	Role       string `json:"role"`
	Session    string `json:"session"`
	PID        int    `json:"pid"`
	Generation int64  `json:"generation"`
	State      State  `json:"state"`
	Host       string `json:"host,omitempty"`
	Project    string `json:"project,omitempty"`
	Cwd        string `json:"cwd,omitempty"`
	// Branch is checked out in Cwd. It is filled in only on request.
	Branch     string `json:"branch,omitempty"`
	LaunchedBy string `json:"launched_by,omitempty"`
	Modes
	Unread int       `json:"unread"`
	Task   *TaskInfo `json:"task,omitempty"`
	// TasksWaiting counts the tasks in line behind Task.
	TasksWaiting int `json:"tasks_waiting,omitempty"`
	// Attention says why the role needs its person, if it does.
	Attention string `json:"attention,omitempty"`
	// Unreadable is why its adapter cannot read the host's modes, if it cannot.
	Unreadable string `json:"unreadable,omitempty"`
	// Machine is set for a role on another machine, and Role is then its address, role@machine.
	Machine string `json:"machine,omitempty"`
	// LastSeen is set while that machine is unreachable. The rest is as it was then.
	LastSeen string `json:"last_seen,omitempty"`
}

// TaskInfo describes a task that has not ended.
type TaskInfo struct {
	ID    string `json:"id"`
	From  string `json:"from"`
	To    string `json:"to"`
	Title string `json:"title"`
	Since string `json:"since"`
}

// OverviewQuery says how much of the [Overview] to fill in.
type OverviewQuery struct {
	// All includes offline roles that nobody named and that hold nothing.
	All      bool   `json:"all,omitempty"`
	Project  string `json:"project,omitempty"`
	Branches bool   `json:"branches,omitempty"`
	// Recent is how many of the latest messages and events to include. With any, the landings are included too.
	Recent int `json:"recent,omitempty"`
}

// Overview is what the sidecar knows now.
type Overview struct {
	Revision
	Roles []RoleInfo `json:"roles"`
	// OperatorUnread counts the operator's unread messages.
	OperatorUnread int `json:"operator_unread,omitempty"`
	// Alert is the latest event that needed the person.
	Alert *Event `json:"alert,omitempty"`
	// Mail and Events are oldest first. Mail holds only the start of each text, and Events only claims and refusals.
	Mail   []Entry      `json:"mail,omitempty"`
	Events []Event      `json:"events,omitempty"`
	Lanes  []LaneStatus `json:"lanes,omitempty"`
	// Landings are the merge queue, in order.
	Landings []OpenLanding `json:"landings,omitempty"`
	// Machines is set once this machine has joined a hub.
	Machines *Machines `json:"machines,omitempty"`
}

// Revision rises whenever the [Overview] may have changed. It starts afresh with each sidecar.
type Revision struct {
	Revision int64 `json:"revision"`
}

// LogQuery selects a [Page] of history. Without After it is the latest one before Before.
type LogQuery struct {
	// Role selects mail from or to a role, and With narrows that to one correspondent.
	Role    string `json:"role,omitempty"`
	With    string `json:"with,omitempty"`
	Project string `json:"project,omitempty"`
	// ID selects one message, or all messages of a task.
	ID string `json:"id,omitempty"`
	// Unread selects mail that is still owed.
	Unread bool   `json:"unread,omitempty"`
	Before int64  `json:"before,omitempty"`
	After  *int64 `json:"after,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	// MaxText cuts each text. Zero leaves it whole, and the page is shorter if need be.
	MaxText int `json:"max_text,omitempty"`
}

// StatusQuery asks for the sidecar's health.
type StatusQuery struct {
	// Check reads the whole ledger for damage.
	Check bool `json:"check,omitempty"`
}

// Status is the sidecar's health.
type Status struct {
	Server
	Home          string `json:"home"`
	Socket        string `json:"socket"`
	Ledger        string `json:"ledger"`
	SchemaVersion int    `json:"schema_version"`
	Connections   int    `json:"connections"`
	Goroutines    int    `json:"goroutines"`
	// Problems are faults in the ledger or the settings, each with its fix.
	Problems []string `json:"problems,omitempty"`
}

// Release takes a role from its holder. Its mail and tasks stay.
type Release struct {
	Role string `json:"role"`
}

// Cancel ends a task as cancelled, or withdraws an unread note. With Role
// in place of ID, it does so for everything that role is owed.
type Cancel struct {
	ID     string `json:"id,omitempty"`
	Role   string `json:"role,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Allowance lets narrower residents write to broader ones: one role to
// another, any two in one project, or any two that share a project.
type Allowance struct {
	From         string `json:"from,omitempty"`
	To           string `json:"to,omitempty"`
	Project      string `json:"project,omitempty"`
	EveryProject bool   `json:"every_project,omitempty"`
}

// Allow grants or revokes an allowance. An empty one only lists them.
type Allow struct {
	Allowance
	Revoke bool `json:"revoke,omitempty"`
}

// Allowances are all that stand.
type Allowances struct {
	Allowances []Allowance `json:"allowances"`
}

// Stop drains the sidecar. Only the operator may ask, unless ForVersion names
// a newer release that is about to take over.
type Stop struct {
	ForVersion string `json:"for_version,omitempty"`
}
