package frame

// LaneStatus is one run that holds a test lane.
type LaneStatus struct {
	// Holder is the role whose run holds the lane, and Root is where it runs.
	Holder string `json:"holder"`
	Root   string `json:"root"`
	Since  string `json:"since"`
	// Waiting lists the roles in line, first to last. In a widened lane only the oldest run has them.
	Waiting []string `json:"waiting,omitempty"`
}

// RunTestsArgs are the arguments of the run_tests tool, whose result is a [TestRun].
type RunTestsArgs struct {
	Root    string      `json:"root,omitempty" desc:"Folder; default: your worktree"`
	Files   []string    `json:"files,omitempty" desc:"Test files or folders"`
	Name    string      `json:"name,omitempty" desc:"Regexp, or pytest -k expression"`
	Project string      `json:"project,omitempty" desc:"Subfolder or project"`
	Tags    []string    `json:"tags,omitempty" desc:"All must hold: a, !a or a|b"`
	Timeout float64     `json:"timeout,omitempty" desc:"Seconds, default 120"`
	History TestHistory `json:"history,omitempty" enum:"failed,last,flaky" desc:"failed reruns"`
}

// TestHistory asks about earlier runs.
type TestHistory string

// The uses of history. Only the first runs tests.
const (
	HistoryFailed TestHistory = "failed" // run again what has failed in this worktree and not passed since
	HistoryLast   TestHistory = "last"   // give this worktree's last result
	HistoryFlaky  TestHistory = "flaky"  // list the repository's flaky tests
)

// WaitingForLane starts the text of each [Progress] that a test run sends before its turn.
const WaitingForLane = "waiting for the test lane"

// TestRunKind says how far a test run got.
type TestRunKind string

// The kinds of test run.
const (
	TestsFinished TestRunKind = "ok" // perhaps with failures
	TestsTimedOut TestRunKind = "timeout"
	TestsNoMatch  TestRunKind = "no-match" // the filters selected nothing
	TestsError    TestRunKind = "error"    // the runner is missing, the build failed or something crashed
)

// TestStatus is how one test ended.
type TestStatus string

// The ends of a test.
const (
	TestPassed  TestStatus = "passed"
	TestFailed  TestStatus = "failed"
	TestSkipped TestStatus = "skipped"
)

// TestLabel is what history says about a test's result.
type TestLabel string

// The labels. Flaky outranks the others.
const (
	LabelStable     TestLabel = "stable"
	LabelNewFailure TestLabel = "new-failure"
	LabelPersistent TestLabel = "persistent" // it failed last time too
	LabelRecovered  TestLabel = "recovered"  // it passes, and failed last time
	LabelFlaky      TestLabel = "flaky"      // the present tree contents have both passed and failed it
)

// TestRun is the result of a test run. Text that came from the project has been through [Printable].
type TestRun struct {
	Kind TestRunKind `json:"kind"`
	// Passed is true if every project ran, a test passed, none failed and no coverage threshold was missed.
	Passed bool   `json:"passed"`
	Root   string `json:"root"`
	// Commit is empty outside git and before the first commit.
	Commit  string      `json:"commit"`
	Dirty   bool        `json:"dirty"`
	Runners []string    `json:"runners,omitempty"`
	Summary TestSummary `json:"summary"`
	// Tests has the failures, the passes that are not stable, and the skips, in
	// that order. Omitted counts those that did not fit the frame.
	Tests   []TestResult `json:"tests"`
	Omitted int          `json:"omitted,omitempty"`
	// Errors are what went wrong outside any one test.
	Errors []TestError `json:"errors,omitempty"`
	// Seconds is how long the run took, after WaitedSeconds in the queue.
	Seconds       float64 `json:"seconds"`
	WaitedSeconds float64 `json:"waited_seconds"`
	// Notes say what the result does not show, and Next what to do about it.
	Notes []string `json:"notes,omitempty"`
	Next  []string `json:"next,omitempty"`
	Log   string   `json:"log,omitempty"`
	// Projects has one entry for each runner that was started, in the order of the run.
	Projects []TestProject  `json:"projects,omitempty"`
	Coverage []TestCoverage `json:"coverage,omitempty"`
	// ChangedWorktrees are the other worktrees that have changed since the caller's last run, and have no other agent in them.
	ChangedWorktrees []string `json:"changed_worktrees,omitempty"`
	// Ended is when the run ended.
	Ended string `json:"ended,omitempty"`
	// History is set if the answer comes from earlier runs, and nothing ran.
	History TestHistory `json:"history,omitempty"`
	// Stale is true if the answer is an earlier result, and the files are no longer the ones that it tested.
	Stale bool `json:"stale,omitempty"`
}

// TestProject is one runner's part of a run.
type TestProject struct {
	// Folder is its path from the root.
	Folder  string      `json:"folder"`
	Runner  string      `json:"runner"`
	Kind    TestRunKind `json:"kind"`
	Summary TestSummary `json:"summary"`
}

// TestCoverage holds the percentages that a project's runner measured.
type TestCoverage struct {
	// Of is the project's path from the root, or a Go package.
	Of         string   `json:"of"`
	Lines      *float64 `json:"lines,omitempty"`
	Statements *float64 `json:"statements,omitempty"`
	Branches   *float64 `json:"branches,omitempty"`
	Functions  *float64 `json:"functions,omitempty"`
	// Missed describes each of the project's thresholds that was not met.
	Missed []string `json:"missed,omitempty"`
}

// TestSummary counts a run's tests.
type TestSummary struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// TestResult is one test of a run.
type TestResult struct {
	Name string `json:"name"`
	// Suite is its file, package or class.
	Suite string `json:"suite"`
	// Project is the path from the root to its project, unless that is the root.
	Project string     `json:"project,omitempty"`
	Status  TestStatus `json:"status"`
	// Label is empty for a skipped test.
	Label TestLabel `json:"label"`
	// Place (file:line), Message and Output (what the test printed) are given for the first failures.
	Place   string `json:"place,omitempty"`
	Message string `json:"message,omitempty"`
	Output  string `json:"output,omitempty"`
}

// TestError is a build error, a crash, a timeout or a runner that could not start.
type TestError struct {
	Message string `json:"message"`
	// Output is the part of the run's output that shows it.
	Output string `json:"output,omitempty"`
}

// RunningTests starts the progress of a run that no longer waits.
const RunningTests = "running"
