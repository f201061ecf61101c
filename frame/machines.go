package frame

import (
	"path"
	"strings"
	"time"
)

// The ops of membership. Only [OpMachines] is open to others than the operator.
const (
	// OpMachines lists the machines: [MachinesQuery] → [Machines].
	OpMachines Op = "machines"
	// OpInvite makes a token, on the hub's machine: [Invite] → [Invitation].
	OpInvite Op = "invite"
	// OpJoin enrols this machine: [Join] → [Joined].
	OpJoin Op = "join"
	// OpJoinOwnHub enrols this machine with the hub that runs in its state folder: [JoinOwnHub] → [Joined].
	OpJoinOwnHub Op = "join_own_hub"
	// OpLeave gives up this machine's key: [Leave] → [Left].
	OpLeave Op = "leave"
	// OpRemoveMachine revokes a machine, on the hub's machine: [RemoveMachine] → [MachineInfo].
	OpRemoveMachine Op = "remove_machine"
)

// MaxMachineName is the length of the longest name of a machine.
const MaxMachineName = 32

// CheckMachineName refuses a name that a machine cannot have.
func CheckMachineName(name string) error {
	if name == "" || len(name) > MaxMachineName || name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return Invalidf("machine", "%.60q is no machine's name, which has 1 to %d of a-z, 0-9 and -, and does not start with -", name, MaxMachineName)
	}
	return nil
}

// CheckMachinePattern refuses what is neither a machine's name, nor the start of one followed by *.
func CheckMachinePattern(pattern string) error {
	if pattern == "*" {
		return nil
	}
	return CheckMachineName(strings.TrimSuffix(pattern, "*"))
}

// MachineState says whether a machine can be reached.
type MachineState string

// The states of a machine.
const (
	MachineOnline      MachineState = "online"
	MachineUnreachable MachineState = "unreachable"
	MachineLeft        MachineState = "left"
	MachineRemoved     MachineState = "removed"
)

// MachineAllowance lets another machine write first and give tasks here.
type MachineAllowance struct {
	// Machine is a name, or the start of one followed by *.
	Machine string `json:"machine"`
	// Launch lets it launch agents here too.
	Launch bool `json:"launch,omitempty"`
	// Mode is the broadest that its agents count as. Empty means [FullAccess].
	Mode RuntimeMode `json:"mode,omitempty"`
}

// Covers reports whether the allowance is for this machine.
func (a MachineAllowance) Covers(machine string) bool {
	matched, _ := path.Match(a.Machine, machine) // a malformed pattern covers nobody
	return matched
}

// Card is what a machine tells the others about itself. The hub can read it, so it holds no text of mail or tasks.
type Card struct {
	Version string `json:"version"`
	// Features names what the machine understands.
	Features []string `json:"features,omitempty"`
	// Roles are those that it shares, by their bare names.
	Roles      []RoleInfo         `json:"roles,omitempty"`
	Projects   []SharedProject    `json:"projects,omitempty"`
	Hosts      []string           `json:"hosts,omitempty"`
	Allowances []MachineAllowance `json:"allowances,omitempty"`
	// Writers are the roles of other machines that may write to one here whatever their modes.
	Writers []Allowance `json:"writers,omitempty"`
}

// SharedProject is a project on a [Card].
type SharedProject struct {
	Path string `json:"path"`
}

// Backlog is the mail for another machine that is not yet stored there.
type Backlog struct {
	Count int `json:"count"`
	// Here is how much of it the hub does not have either.
	Here   int       `json:"here,omitempty"`
	Oldest time.Time `json:"oldest,omitzero"`
	// Why says what holds it up, if that is known.
	Why string `json:"why,omitempty"`
}

// MachineInfo describes another machine.
type MachineInfo struct {
	Name  string       `json:"name"`
	State MachineState `json:"state"`
	// LastContact is when the hub last heard from it, by this machine's clock.
	LastContact string `json:"last_contact,omitempty"`
	Version     string `json:"version,omitempty"`
	// MayHere is what it may do on this machine, and MayThere what this machine may do on it. Without one, a machine may only answer.
	MayHere  *MachineAllowance `json:"may_here,omitempty"`
	MayThere *MachineAllowance `json:"may_there,omitempty"`
	Projects []string          `json:"projects,omitempty"`
	Hosts    []string          `json:"hosts,omitempty"`
	// Waiting counts the mail that is not yet stored there, of which the oldest was sent at WaitingSince.
	Waiting      int    `json:"waiting"`
	WaitingSince string `json:"waiting_since,omitempty"`
	// Problem says what holds its mail up, or why a probe failed.
	Problem string `json:"problem,omitempty"`
	// ProbeMillis is how long a probe took to its ledger and back.
	ProbeMillis float64 `json:"probe_ms,omitempty"`
}

// MachinesQuery says what to include in [Machines].
type MachinesQuery struct {
	// All includes the machines that have left or were removed.
	All bool `json:"all,omitempty"`
	// Probe sends a probe to each machine that is online.
	Probe bool `json:"probe,omitempty"`
}

// Machines is this machine's place among the others.
type Machines struct {
	// Self is this machine's name, and is empty if it has not joined a hub.
	Self      string `json:"self,omitempty"`
	Hub       string `json:"hub,omitempty"`
	Connected bool   `json:"connected"`
	// Stale is true if it is connected, but the hub did not answer in time just now.
	Stale bool `json:"stale,omitempty"`
	// Problem says why it is not connected.
	Problem  *Error        `json:"problem,omitempty"`
	Machines []MachineInfo `json:"machines"`
}

// Invite asks for a token with which a machine can join.
type Invite struct {
	Name string `json:"name"`
	// Uses, if set, is how many machines may join with it. They are named Name-1, Name-2 and so on.
	Uses int `json:"uses,omitempty"`
	// Seconds is how long the token is good for. Zero means an hour.
	Seconds float64 `json:"seconds,omitempty"`
	// Allow lets the newcomers give tasks and launch here.
	Allow bool `json:"allow,omitempty"`
}

// Invitation holds a token, which is a secret until it is spent.
type Invitation struct {
	Token   string `json:"token"`
	Expires string `json:"expires"`
	// Replaces is true if a member has the name, and will be removed when the token is used.
	Replaces bool `json:"replaces,omitempty"`
	// Permissions is set if the hub uses an existing cluster.
	Permissions *SubjectRights `json:"permissions,omitempty"`
}

// SubjectRights are the subjects that a machine's user needs on an existing NATS cluster.
type SubjectRights struct {
	Publish   []string `json:"publish"`
	Subscribe []string `json:"subscribe"`
}

// Join enrols this machine with a hub.
type Join struct {
	Token string `json:"token"`
	// Allow lists the machines that may give tasks and launch here.
	Allow []string `json:"allow,omitempty"`
	// Hub replaces the address in the token. With no token, it replaces the one that this machine dials.
	Hub string `json:"hub,omitempty"`
	// Creds is the path of the credentials for an existing NATS cluster.
	Creds string `json:"creds,omitempty"`
}

// JoinOwnHub names the hub's own machine. With no name, it keeps the one it has or takes its host name.
type JoinOwnHub struct {
	Name string `json:"name,omitempty"`
}

// Joined says what a machine has become.
type Joined struct {
	Name string `json:"name"`
	Hub  string `json:"hub"`
	// Problem is set if it has joined, but is not connected yet.
	Problem *Error `json:"problem,omitempty"`
}

// Leave gives up this machine's key, once its mail is on its way.
type Leave struct {
	// Seconds is how long to wait for that. Zero means 30.
	Seconds float64 `json:"seconds,omitempty"`
	// Force leaves even if mail is left behind, or the hub cannot be told.
	Force bool `json:"force,omitempty"`
}

// Left says how a machine has left.
type Left struct {
	Name string `json:"name"`
	// AtHub counts the mail of which the hub has the only copy.
	AtHub int `json:"at_hub,omitempty"`
	// Unsent counts the mail that was left behind by force.
	Unsent int `json:"unsent,omitempty"`
	// HubTold is false if the hub still counts the machine as a member.
	HubTold bool `json:"hub_told"`
}

// RemoveMachine names the machine to revoke.
type RemoveMachine struct {
	Name string `json:"name"`
}
