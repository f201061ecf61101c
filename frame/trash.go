package frame

// The ops of the trash, which holds the files that a removal could find nowhere else.
const (
	// OpTrashList takes nothing, and answers with [Trash].
	OpTrashList Op = "trash_ls"
	// OpTrashRestore takes a [TrashRestore] from the operator, and answers with [TrashRestored].
	OpTrashRestore Op = "trash_restore"
	// OpTrashEmpty takes a [TrashEmpty] from the operator, and answers with the [Trash] that was deleted.
	OpTrashEmpty Op = "trash_empty"
)

// Trash is a list of entries, the newest first.
type Trash struct {
	// Entries are at most the 1,000 newest. Count and Bytes cover them all.
	Entries []TrashEntry `json:"entries"`
	Count   int          `json:"count"`
	Bytes   int64        `json:"bytes"`
}

// TrashEntry is what one removal moved to the trash.
type TrashEntry struct {
	ID string `json:"id"`
	// Kind is worktree, scratch, launch_log or test_logs.
	Kind string `json:"kind"`
	// Name is the worktree's branch, or the role.
	Name string `json:"name,omitempty"`
	// From is the folder that the files were in, and Path the one that they are in now.
	From string `json:"from"`
	Path string `json:"path"`
	// TS is when they were moved, in RFC 3339.
	TS    string `json:"ts"`
	Bytes int64  `json:"bytes"`
	// Files are the first few names at the top of Path. A folder's name ends in a slash.
	Files []string `json:"files"`
}

// TrashRestore moves an entry's files out of the trash.
type TrashRestore struct {
	ID string `json:"id"`
	// To is an absolute folder. By default it is the one that they came from.
	To string `json:"to,omitempty"`
}

// TrashRestored says where an entry's files went.
type TrashRestored struct {
	ID string `json:"id"`
	To string `json:"to"`
	// Kept are the first 1,000 files that stay in the trash because their names are taken.
	Kept []string `json:"kept,omitempty"`
}

// TrashEmpty deletes entries for good.
type TrashEmpty struct {
	// IDs limits it to these entries.
	IDs []string `json:"ids,omitempty"`
	// OlderThan spares those that were made less than this many seconds ago.
	OlderThan float64 `json:"older_than,omitempty"`
	DryRun    bool    `json:"dry_run,omitempty"`
}
