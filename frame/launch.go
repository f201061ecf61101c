package frame

// MaxLaunchBatch is how many agents one call may launch.
const MaxLaunchBatch = 20

// EnvStartedBy marks every program that a sidecar starts, and all that those
// start in turn. Its value tells one launch or test run from another.
const EnvStartedBy = "BEDSIT_STARTED_BY"

// StartedBySidecar is the mark of a sidecar, and of what it runs outside any launch or test run.
const StartedBySidecar = "sidecar"

// LaunchArgs are the arguments of the launch tool, which does one thing in a call.
type LaunchArgs struct {
	Agents    []LaunchAgent `json:"agents,omitempty" desc:"1 to 20"`
	RequestID string        `json:"request_id,omitempty" desc:"Makes a retry safe"`
	Stop      Names         `json:"stop,omitempty" desc:"Roles to end"`
	Output    string        `json:"output,omitempty" desc:"Role whose recent output to show"`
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
	Machine     string          `json:"machine,omitempty"`
	Workspace   Workspace       `json:"workspace,omitempty" enum:"root,existing_worktree,new_worktree" desc:"Default: your checkout"`
	Path        string          `json:"path,omitempty" desc:"Of existing_worktree"`
	Branch      string          `json:"branch,omitempty" desc:"For new_worktree; else expected, never switched"`
	Base        string          `json:"base,omitempty"`
	FromOrigin  bool            `json:"from_origin,omitempty"`
	Runtime     RuntimeMode     `json:"runtime_mode,omitempty" enum:"approval-required,auto-accept-edits,auto,full-access" desc:"Default and limit: yours"`
	Interaction InteractionMode `json:"interaction_mode,omitempty" enum:"plan,default"`
	Headless    bool            `json:"headless,omitempty" desc:"Run the task, then exit"`
	Land        bool            `json:"land,omitempty" desc:"Land its worktree once done"`
}

// Kind returns the kind of workspace that is asked for or that the other fields imply, or "" for the default.
func (a LaunchAgent) Kind() Workspace {
	switch {
	case a.Workspace != "":
		return a.Workspace
	case a.Path != "":
		return InExistingWorktree
	case a.Base != "" || a.FromOrigin || a.Land:
		return InNewWorktree
	}
	return ""
}

// Modes returns the modes asked for; an empty one is inherited.
func (a LaunchAgent) Modes() Modes { return Modes{a.Runtime, a.Interaction} }

// Launches is the result of the launch tool.
type Launches struct {
	Agents []Launched `json:"agents"`
	// Repeat is true if the request id had been accepted before, so nothing new was started.
	Repeat bool `json:"repeat,omitempty"`
	// Remarks say what was left out, such as uncommitted changes that another machine does not get.
	Remarks []string `json:"remarks,omitempty"`
	// NotResumed are the agents that a resume could not bring back.
	NotResumed []NotResumed `json:"not_resumed,omitempty"`
}

// OpResume starts launched agents again, for the operator: [ResumeArgs] → [Result] of [Launches].
const OpResume Op = "resume"

// ResumeArgs name the agents to bring back.
type ResumeArgs struct {
	Roles Names `json:"roles,omitempty"`
	// All asks for every launched agent that has ended, unless it was stopped or had finished.
	All bool `json:"all,omitempty"`
	// Env is the caller's environment, as in a [Call].
	Env []string `json:"env,omitempty"`
}

// NotResumed says why an agent was not brought back.
type NotResumed struct {
	Role   string `json:"role"`
	Reason string `json:"reason"`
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
	// Base is the commit at which its new worktree began.
	Base string `json:"base,omitempty"`
	// Machine is set if it runs on another one. Role is then an address, and the paths are that machine's.
	Machine string `json:"machine,omitempty"`
	// Port is the first of its worktree's own ports, and Missing says what that worktree still lacks.
	Port    int      `json:"port,omitempty"`
	Missing []string `json:"missing,omitempty"`
	// Land is true if its worktree is landed when its first task ends as done.
	Land bool `json:"land,omitempty"`
	// Resumed is true if it carries on from an earlier launch.
	Resumed bool `json:"resumed,omitempty"`
	// ByHand is true if a person resumed it in a terminal of their own, so it has no Tmux and its Log is empty.
	ByHand bool `json:"by_hand,omitempty"`
	Modes
	// Tmux is the socket of its terminal. A headless agent has none.
	Tmux string `json:"tmux,omitempty"`
	// Log holds a headless agent's output, or a terminal's last screen once it has ended.
	Log string `json:"log"`
	// Output is the end of what it shows or printed, if that was asked for or it has not mounted.
	Output string `json:"output,omitempty"`
}

// Opener returns the command by which a person sees the agent, and where to run it.
func (l Launched) Opener() string {
	role, machine := SplitAddress(l.Role)
	if machine != "" {
		return "`bedsit open " + role + "` on " + machine
	}
	return "`bedsit open " + role + "`"
}
