package frame

// MaxLaunchBatch is how many agents one call may launch.
const MaxLaunchBatch = 20

// EnvStartedBy marks every program that a sidecar starts, and all that those
// start in turn. Its value tells one launch or test run from another.
const EnvStartedBy = "BEDSIT_STARTED_BY"

// StartedBySidecar is the mark of a sidecar, and of what it runs outside any launch or test run.
const StartedBySidecar = "sidecar"

// LaunchArgs are the arguments of the launch tool, which does one of three things.
type LaunchArgs struct {
	Agents    []LaunchAgent `json:"agents,omitempty" desc:"1 to 20"`
	RequestID string        `json:"request_id,omitempty" desc:"Makes a retry safe"`
	Stop      Names         `json:"stop,omitempty" desc:"Instead: end roles you launched, to free their worktrees"`
	// StopAll ends every launched agent that the caller may stop.
	StopAll bool `json:"stop_all,omitempty" desc:"-"`
	// Show asks for the latest launch of a role.
	Show string `json:"show,omitempty" desc:"-"`
}

// Workspace is the kind of checkout that an agent is launched into.
type Workspace string

// The kinds of workspace.
const (
	InRoot             Workspace = "root"
	InExistingWorktree Workspace = "existing_worktree"
	InNewWorktree      Workspace = "new_worktree"
)

// LaunchAgent asks for one agent.
type LaunchAgent struct {
	Host        string          `json:"host,omitempty" desc:"See who. Default: yours"`
	Model       string          `json:"model,omitempty"`
	Role        string          `json:"role,omitempty"`
	Task        string          `json:"task,omitempty"`
	Project     string          `json:"project,omitempty"`
	Workspace   Workspace       `json:"workspace,omitempty" enum:"root,existing_worktree,new_worktree" desc:"Default: your checkout"`
	Path        string          `json:"path,omitempty" desc:"Of existing_worktree"`
	Branch      string          `json:"branch,omitempty" desc:"For new_worktree; else expected, never switched"`
	Base        string          `json:"base,omitempty"`
	FromOrigin  bool            `json:"from_origin,omitempty"`
	Runtime     RuntimeMode     `json:"runtime_mode,omitempty" enum:"approval-required,auto-accept-edits,auto,full-access" desc:"Default and limit: yours"`
	Interaction InteractionMode `json:"interaction_mode,omitempty" enum:"plan,default"`
	Headless    bool            `json:"headless,omitempty" desc:"Run the task, then exit"`
}

// Modes returns the modes asked for; an empty one is inherited.
func (a LaunchAgent) Modes() Modes { return Modes{a.Runtime, a.Interaction} }

// Launches is the result of the launch tool.
type Launches struct {
	Agents []Launched `json:"agents"`
	// Repeat is true if the request id had been accepted before, so nothing new was started.
	Repeat bool `json:"repeat,omitempty"`
}

// LaunchState is how far a launched agent has come.
type LaunchState string

// The states of a launch.
const (
	LaunchStarting LaunchState = "starting" // alive, and not mounted yet
	LaunchRunning  LaunchState = "running"
	LaunchEnded    LaunchState = "ended"
	LaunchFailed   LaunchState = "failed" // ended without ever mounting
)

// Live reports whether the agent's process may be alive.
func (s LaunchState) Live() bool { return s == LaunchStarting || s == LaunchRunning }

// Launched describes one launched agent.
type Launched struct {
	Role    string      `json:"role"`
	State   LaunchState `json:"state"`
	Host    string      `json:"host"`
	Model   string      `json:"model,omitempty"`
	TaskID  string      `json:"task_id,omitempty"`
	Project string      `json:"project"`
	Dir     string      `json:"dir"`
	// Worktree is the root of its checkout, unless that is the project's own.
	Worktree string `json:"worktree,omitempty"`
	Branch   string `json:"branch,omitempty"`
	Modes
	// Tmux is the socket of its terminal. A headless agent has none.
	Tmux string `json:"tmux,omitempty"`
	// Log holds a headless agent's output, or a terminal's last screen once it has ended.
	Log string `json:"log"`
	// Output is the end of what an agent that has not mounted shows or printed.
	Output string `json:"output,omitempty"`
}
