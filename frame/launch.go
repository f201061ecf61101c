package frame

import (
	"strings"
	"unicode"
)

// MaxLaunchBatch is how many agents one call may launch.
const MaxLaunchBatch = 20

// EnvStartedBy marks every program that a sidecar starts, and all that those
// start in turn. Its value tells one launch or test run from another.
const EnvStartedBy = "BEDSIT_STARTED_BY"

// StartedBySidecar is the mark of a sidecar, and of what it runs outside any launch or test run.
const StartedBySidecar = "sidecar"

// LaunchPrompt is the only prompt that a launched host is given, where it
// needs one to start a turn. The task itself travels as mail, so nobody's text
// reaches a command line. It is neither a person's prompt nor a receipt.
const LaunchPrompt = "bedsit launched you. If a task comes with this message, do it and report with the complete tool. If none does, just say that you are ready."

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
	// Repeat says that the request id had been accepted before, so nothing new was started.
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

// Launching is what the command hands the sidecar so that it can launch
// agents, since the sidecar knows no host. It never goes over the wire.
type Launching struct {
	Hosts []Launcher
	// Keeper is the command line that runs the sidecar's keeper of one agent. It starts with the bedsit binary.
	Keeper []string
}

// Launcher knows how to start one host.
type Launcher struct {
	// Name is the host's name, and the program to find on the caller's PATH.
	Name string
	// Usual is its mode when the operator, who has none to pass on, names none.
	Usual RuntimeMode
	// AsksPerson is true if, in approval-required, the person approves each call of a tool that runs or changes something.
	AsksPerson bool
	// Marks are the variables by which it tells its child processes who it is. A
	// launched agent inherits none, and a command that has one is taken for an agent's.
	Marks []string
	// Unmarked are variables that a launched agent must not inherit either, but
	// that mark nobody, because people and other programs set them too.
	Unmarked []string
	// Ready refuses a launch, from a caller with this environment, that would never mount.
	Ready func(env []string) error
	// Unattended, if set, refuses a headless launch in dir that would skip a
	// question which only a person may answer. project is dir's project.
	Unattended func(env []string, project, dir string) error
	// Command is pure, and is given only a spec that has passed [CheckModel].
	Command func(LaunchSpec) LaunchCommand
}

// LaunchSpec is what a host's command line is made from.
type LaunchSpec struct {
	// Modes are both declared, and are the most that the agent may have.
	Modes
	// Model is empty for the host's own default.
	Model string
	// Session is a fresh UUID, for a host that lets us choose.
	Session string
	// Root is the agent's checkout or, without git, its folder.
	Root     string
	Headless bool
	// Superuser says that the host will run as root.
	Superuser bool
}

// LaunchCommand is a host's command line and what comes of it.
type LaunchCommand struct {
	// Wrapper, if set, is arguments for the bedsit binary, which is then run in
	// the host's place: bedsit WRAPPER... PROGRAM ARGS...
	Wrapper []string
	// Args follow the program's name.
	Args []string
	// Env is added to its environment.
	Env []string
	// Modes are those that Args enforce: the spec's, or narrower where the host has no match.
	Modes Modes
	// Session is the id that the session will have, or "" if the host picks it.
	Session string
}

// CheckModel refuses a model name that a host could read as a flag, a file or several words.
func CheckModel(name string) error {
	const limit = 200
	for i, r := range name {
		plain := unicode.IsLetter(r) || unicode.IsDigit(r)
		if i >= limit || !plain && (i == 0 || !strings.ContainsRune("-_.:/@[]+~", r)) {
			return Invalidf("model", "%q is no model name: one starts with a letter or digit, has no spaces and is at most %d bytes long", Cut(name, 40), limit)
		}
	}
	return nil
}
