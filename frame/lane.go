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
	Root    string   `json:"root,omitempty" desc:"Folder in this repository; default: your worktree"`
	Files   []string `json:"files,omitempty" desc:"Test files or folders"`
	Name    string   `json:"name,omitempty" desc:"Regexp, or pytest -k expression"`
	Project string   `json:"project,omitempty" desc:"Vitest project, or subfolder"`
	Tags    []string `json:"tags,omitempty" desc:"All must hold: a, !a or a|b"`
	Timeout float64  `json:"timeout,omitempty" desc:"Seconds, default 120"`
}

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
	// Passed means that the run finished, a test passed and none failed.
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
	Suite  string     `json:"suite"`
	Status TestStatus `json:"status"`
	// Label is empty for a skipped test.
	Label TestLabel `json:"label"`
	// Place (file:line) and Message are given for the first failures.
	Place   string `json:"place,omitempty"`
	Message string `json:"message,omitempty"`
}

// TestError is a build error, a crash, a timeout or a runner that could not start.
type TestError struct {
	Message string `json:"message"`
	// Output is the part of the run's output that shows it.
	Output string `json:"output,omitempty"`
}
