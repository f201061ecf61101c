package frame

// WorktreeAction is what the worktree tool is asked to do.
type WorktreeAction string

// The actions of the worktree tool, each with the data of its result.
const (
	WorktreeAdd    WorktreeAction = "add"    // [WorktreeAdded]
	WorktreeList   WorktreeAction = "ls"     // a list of [Worktree]
	WorktreeMerge  WorktreeAction = "merge"  // [WorktreeMerged]
	WorktreeDiff   WorktreeAction = "diff"   // [WorktreeChanges]
	WorktreeCommit WorktreeAction = "commit" // [WorktreeCommitted]
	WorktreeSync   WorktreeAction = "sync"   // [WorktreeSynced]
	WorktreeLand   WorktreeAction = "land"   // a list of [Landing]
	WorktreeRemove WorktreeAction = "rm"     // [WorktreeRemoved]
	WorktreePrune  WorktreeAction = "prune"  // [WorktreesPruned]
)

// WorktreeArgs are the arguments of the worktree tool.
type WorktreeArgs struct {
	Action WorktreeAction `json:"action" enum:"add,ls,diff,commit,sync,land,merge,rm,prune"`
	Branch string         `json:"branch,omitempty"`
	// Path names a worktree, as Branch also does for every action but add.
	Path string `json:"path,omitempty" desc:"Or role or branch. Default: yours"`
	// Paths name several worktrees to land.
	Paths      []string  `json:"paths,omitempty"`
	Message    string    `json:"message,omitempty"`
	Page       int       `json:"page,omitempty"`
	Style      LandStyle `json:"style,omitempty" enum:"squash,rebase"`
	NoTest     bool      `json:"no_test,omitempty"`
	Keep       bool      `json:"keep,omitempty"`
	Base       string    `json:"base,omitempty"`
	FromOrigin bool      `json:"from_origin,omitempty"`
	Carry      bool      `json:"carry,omitempty" desc:"add: move your edits in"`
	Into       string    `json:"into,omitempty"`
	Force      bool      `json:"force,omitempty"`
	DryRun     bool      `json:"dry_run,omitempty"`
	// All widens ls and prune from the caller's repository to every one.
	All bool `json:"all,omitempty" desc:"-"`
	// NoWait makes land answer as soon as the landings are queued.
	NoWait bool `json:"no_wait,omitempty" desc:"-"`
	// Await makes land queue nothing, and wait for these landings instead.
	Await []int64 `json:"await,omitempty" desc:"-"`
	// AwaitTask is like Await for the landing that follows a launch's task. It also waits while the worker mends its work.
	AwaitTask string `json:"await_task,omitempty" desc:"-"`
}

// Worktree is one checkout of a repository.
type Worktree struct {
	Path string `json:"path"`
	// Branch is empty when HEAD is detached.
	Branch string `json:"branch"`
	Head   string `json:"head"`
	// Managed is set if bedsit made it. Owner is then the role that asked, or the operator.
	Managed     bool     `json:"managed"`
	Owner       string   `json:"owner,omitempty"`
	MergeTarget string   `json:"merge_target,omitempty"`
	Residents   []string `json:"residents,omitempty"`
	// State is ready, locked, missing, or the change in progress.
	State string `json:"state"`
	// Work is left out for a checkout that has no merge target, or cannot be read.
	Work *Work `json:"work,omitempty"`
	// Overlaps are the other worktrees that change some of the same files.
	Overlaps []Overlap `json:"overlaps,omitempty"`
	// Landing says how far its landing has come, if it has one: after its task, queued, in progress or handed back.
	Landing string `json:"landing,omitempty"`
}

// WorktreeAdded is a new worktree.
type WorktreeAdded struct {
	Path        string `json:"path"`
	Branch      string `json:"branch"`
	Base        string `json:"base"`
	MergeTarget string `json:"merge_target,omitempty"`
	// Carried counts the changed files moved in, and Copied those from .worktreeinclude.
	Carried int `json:"carried,omitempty"`
	Copied  int `json:"copied,omitempty"`
	// Dependencies are the installed folders, and the other ignored files, that were copied in.
	Dependencies []string `json:"dependencies,omitempty"`
	// Port is the first of the ten ports that are the worktree's own.
	Port int `json:"port,omitempty"`
	// Missing says, in a sentence each, what the worktree still lacks and what to do about it.
	Missing []string `json:"missing,omitempty"`
	// Note says why carried changes are also still in the checkout they came from.
	Note string `json:"note,omitempty"`
}

// WorktreeMerged is a merge, or the preview of one.
type WorktreeMerged struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Into   string `json:"into"`
	// Commit is the target's new commit. There is none in a dry run, or if AlreadyMerged.
	Commit        string `json:"commit,omitempty"`
	Files         int    `json:"files"`
	AlreadyMerged bool   `json:"already_merged,omitempty"`
	DryRun        bool   `json:"dry_run,omitempty"`
}

// WorktreeRemoved is a removal, or the preview of one.
type WorktreeRemoved struct {
	Path          string `json:"path"`
	Branch        string `json:"branch"`
	BranchDeleted bool   `json:"branch_deleted"`
	// RecoveryRef holds the commits and edits that no branch has.
	RecoveryRef string `json:"recovery_ref,omitempty"`
	// Discarded are the folders that the settings declare disposable.
	Discarded []string `json:"discarded,omitempty"`
	// Trashed are the first of the TrashedCount files and folders that were moved to the trash's entry TrashID.
	Trashed      []string `json:"trashed,omitempty"`
	TrashedCount int      `json:"trashed_count,omitempty"`
	TrashID      string   `json:"trash_id,omitempty"`
	// Note tells of a trash that has grown large, or of settings that could not be read.
	Note   string `json:"note,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// WorktreesPruned says what became of each worktree that bedsit made.
type WorktreesPruned struct {
	Removed []WorktreeRemoved `json:"removed"`
	Kept    []WorktreeKept    `json:"kept"`
	// Note is as in [WorktreeRemoved].
	Note string `json:"note,omitempty"`
}

// WorktreeKept is a worktree that pruning left alone.
type WorktreeKept struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Reason string `json:"reason"`
}
