package frame

// OpCleanup takes a [Cleanup] from the operator, and answers with [Cleaned].
const OpCleanup Op = "cleanup"

// Cleanup moves the files that ended sessions have left behind to the trash, and deletes their history.
type Cleanup struct {
	// Role limits it to one role, which is then removed from the roster.
	Role string `json:"role,omitempty"`
	// OlderThan spares what ended or changed less than this many seconds ago.
	OlderThan float64 `json:"older_than"`
	DryRun    bool    `json:"dry_run,omitempty"`
	// Env is the environment in which git checks the repositories among those files. Without it they all stay.
	Env []string `json:"env,omitempty"`
}

// Cleaned is what was removed or, in a dry run, would be.
type Cleaned struct {
	Scratch    Amount `json:"scratch"`
	LaunchLogs Amount `json:"launch_logs"`
	TestLogs   Amount `json:"test_logs"`
	Messages   Amount `json:"messages"`
	Bytes      int64  `json:"bytes"`
	// Items are the largest folders and files among them.
	Items []Leftover `json:"items"`
	// Kept is what had to stay.
	Kept []Spared `json:"kept,omitempty"`
	// Note tells of a trash that has grown large.
	Note string `json:"note,omitempty"`
	// Problems name what could not be removed.
	Problems []string `json:"problems,omitempty"`
	DryRun   bool     `json:"dry_run,omitempty"`
}

// Amount is how many things of one kind, and their size.
type Amount struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
}

// Leftover is a scratch folder or a log.
type Leftover struct {
	Role  string `json:"role"`
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	// TrashID is the entry of the trash that has it now.
	TrashID string `json:"trash_id,omitempty"`
}

// Spared is a file or folder that a clean-up left in place.
type Spared struct {
	Role   string `json:"role"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}
