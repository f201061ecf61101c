package frame

import "fmt"

// Work is what bedsit itself sees in a worktree, measured from where it left its target.
type Work struct {
	Branch string `json:"branch"`
	Into   string `json:"into"`
	// Commits counts those that the target lacks.
	Commits int `json:"commits"`
	// FilesChanged counts committed and uncommitted changes. Files names the first of them.
	FilesChanged int      `json:"files_changed"`
	Files        []string `json:"files,omitempty"`
	// Uncommitted counts the files that differ from the last commit.
	Uncommitted int         `json:"uncommitted"`
	Tests       WorkVerdict `json:"tests"`
}

// WorkVerdict is the last result of the whole suite on exactly a worktree's present contents.
type WorkVerdict string

// The verdicts.
const (
	WorkPassed   WorkVerdict = "passed"
	WorkFailed   WorkVerdict = "failed"
	WorkUntested WorkVerdict = "untested"
)

// String gives the counts and the verdict in one short line.
func (w Work) String() string {
	uncommitted, tests := "nothing", "tests "+string(w.Tests)
	if w.Uncommitted > 0 {
		uncommitted = fmt.Sprint(w.Uncommitted)
	}
	if w.Tests == WorkUntested {
		tests = string(w.Tests)
	}
	return fmt.Sprintf("%s, %s changed, %s uncommitted, %s", plural(w.Commits, "commit"), plural(w.FilesChanged, "file"), uncommitted, tests)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Overlap is another worktree that changes the same files.
type Overlap struct {
	Branch string `json:"branch"`
	// Files are the first of those that both change.
	Files []string `json:"files"`
}

// WorktreeChanges is one page of a worktree's work against its merge base, uncommitted files included.
type WorktreeChanges struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Into   string `json:"into"`
	Base   string `json:"base"`
	// Files are the first of the FilesChanged files, on the first page only.
	Files        []FileChange `json:"files,omitempty"`
	FilesChanged int          `json:"files_changed"`
	// Patch is page number Page, from 1 to Pages. The pages in order make the whole patch.
	Patch string `json:"patch"`
	Page  int    `json:"page"`
	Pages int    `json:"pages"`
}

// FileChange counts the lines that one file gains and loses.
type FileChange struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
}

// WorktreeCommitted is the result of committing everything in a worktree.
type WorktreeCommitted struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	// Commit is empty if there was nothing to commit.
	Commit string `json:"commit"`
	Files  int    `json:"files"`
	// LeftOut are untracked files that were copied in when the worktree was added, such as .env.
	LeftOut []string `json:"left_out,omitempty"`
}

// WorktreeSynced is the result of bringing a worktree's target into it.
type WorktreeSynced struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	From   string `json:"from"`
	// Commit is the branch's new commit. There is none if it was UpToDate, or has Conflicts.
	Commit   string `json:"commit,omitempty"`
	UpToDate bool   `json:"up_to_date,omitempty"`
	// Conflicts are the files to edit before the next commit.
	Conflicts []string `json:"conflicts,omitempty"`
	// Note says which dependencies were copied afresh, and what to run for those that are out of date.
	Note string `json:"note,omitempty"`
}

// LandStyle says how a branch's commits join the target. Without one, the repository's own settings decide.
type LandStyle string

// The styles.
const (
	LandSquash LandStyle = "squash"
	LandRebase LandStyle = "rebase"
)

// LandOutcome is how a landing ended.
type LandOutcome string

// The outcomes. Only a call with NoWait can get LandQueued.
const (
	Landed          LandOutcome = "landed"
	LandEmpty       LandOutcome = "empty"
	LandConflict    LandOutcome = "conflict"
	LandTestsFailed LandOutcome = "tests_failed"
	LandRefused     LandOutcome = "refused"
	LandQueued      LandOutcome = "queued"
)

// OK is true if the target has all of the branch's work.
func (o LandOutcome) OK() bool { return o == Landed || o == LandEmpty }

// Landing is what became of one worktree in the merge queue.
type Landing struct {
	ID      int64       `json:"id"`
	Branch  string      `json:"branch"`
	Into    string      `json:"into"`
	Outcome LandOutcome `json:"outcome"`
	// Commit is the commit of the target that brought the work in.
	Commit string `json:"commit"`
	// Detail gives the conflicts, the failing tests or the reason, or what became of the worktree.
	Detail string `json:"detail,omitempty"`
	// HandedTo is the worker that has the task of mending it. It is queued again when that is done.
	HandedTo string `json:"handed_to,omitempty"`
}

// OpenLanding is a landing that has not ended.
type OpenLanding struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Into   string `json:"into"`
	// Phase is as [Worktree.Landing].
	Phase string `json:"phase"`
	// Role is the agent in the worktree, if there is one.
	Role  string `json:"role,omitempty"`
	Since string `json:"since"`
}
