package claim

import (
	"cmp"
	"iter"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// Process is a pid together with its start time and the boot.
type Process struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
	Boot  string `json:"boot"`
}

// Owner is what holds a role: a process, or one seat of a process that serves several terminals.
type Owner struct {
	Process
	Seat string `json:"seat,omitempty"`
}

// Role is a durable address, and the claim on it if there is one.
type Role struct {
	Name string `json:"name"`
	// Generation rises each time a session takes the claim or it moves.
	Generation int64 `json:"generation"`
	// Generated is true if nobody chose the name.
	Generated bool `json:"generated,omitempty"`
	// Retired is true if the operator removed the role. Its name stays used.
	Retired bool `json:"retired,omitempty"`

	// Owner is zero while no process has the role.
	Owner Owner `json:"owner"`
	// Session holds the claim. It is empty while the owner has only sessions without an id.
	Session string `json:"session,omitempty"`
	// Leaving is true if Session has detached, and its successor is awaited.
	Leaving bool `json:"leaving,omitempty"`
	// Launch reserves the role for an agent that is starting.
	Launch *Launch `json:"launch,omitempty"`

	Declared frame.Permissions `json:"declared"`
	// Ceiling caps whatever is declared. It comes from a ticket, or from the resident above.
	Ceiling frame.Modes `json:"ceiling"`
	// Unenforced is true if the host was not started under Ceiling, and so may really do more.
	Unenforced bool `json:"unenforced,omitempty"`
	// OwnLimits are those that it gets back when it leaves a launched conversation that it has opened.
	OwnLimits *Limits `json:"own_limits,omitempty"`

	Host string `json:"host,omitempty"`
	// Model is the one that its host has declared, if any.
	Model string `json:"model,omitempty"`
	// MountedIn is the folder in which its holder took it, and Cwd the one declared last.
	MountedIn  string `json:"mounted_in,omitempty"`
	Cwd        string `json:"cwd,omitempty"`
	Project    string `json:"project,omitempty"`
	LaunchedBy string `json:"launched_by,omitempty"`
}

// Launch says who may take a reserved role: whoever brings the ticket or, if
// there is none, a session in the process or below it.
type Launch struct {
	Ticket string `json:"ticket"`
	// Session is the only session that may spend it, where the host lets that be chosen.
	Session string  `json:"session,omitempty"`
	Process Process `json:"process,omitzero"`
}

// Held reports whether a process has the role.
func (r *Role) Held() bool { return r.Owner.PID != 0 }

// Free reports whether the role is neither held nor reserved.
func (r *Role) Free() bool { return !r.Held() && r.Launch == nil }

// Process returns the process that holds the role or has reserved it, or the zero one.
func (r *Role) Process() Process {
	if r.Launch != nil {
		return r.Launch.Process
	}
	return r.Owner.Process
}

// Modes returns the permissions that count when the role acts.
func (r *Role) Modes() frame.Modes { return r.Declared.Within(r.Ceiling) }

// ModesAtMost returns the permissions that count when the role is written to.
// A launch's ceiling is enforced by its host, so it bounds nothing once that
// declares a broader mode, as when a person has changed it in the terminal.
func (r *Role) ModesAtMost() frame.Modes {
	if r.Unenforced || r.LaunchedBy != "" && r.Declared.Runtime.Rank() > r.Modes().Runtime.Rank() {
		return cmp.Or(r.Declared.AtMost, &r.Declared.Modes).Or(frame.Broadest())
	}
	if r.Declared.AtMost != nil {
		return r.Declared.AtMost.Within(r.Ceiling)
	}
	return r.Modes()
}

// Former is what is remembered of a live process that no longer has its role,
// so that it neither sheds its ceiling nor walks back in after a release.
type Former struct {
	Owner   Owner       `json:"owner"`
	Role    string      `json:"role"`
	Session string      `json:"session,omitempty"`
	Ceiling frame.Modes `json:"ceiling"`
	// Declared still stands if it takes a role again and declares nothing.
	Declared frame.Permissions `json:"declared"`
	// Barred is true if the operator released Session.
	Barred bool `json:"barred,omitempty"`
	// Refused is true if a hello of the process was refused, so it is a host although it has no role.
	Refused bool `json:"refused,omitempty"`
}

// Effect is what a welcome did to the table.
type Effect int

// The effects of a welcome.
const (
	Joined Effect = iota // a session without an id is let in, and changes nothing
	Taken                // the process took its role, the session the claim, or both
	Kept                 // it was the holder already
	Moved                // the claim moved to it
)

// Grant is a welcome. Its rights last as long as [Table.Check] says.
type Grant struct {
	Owner      Owner
	Role       string
	Session    string
	Generation int64
	Effect     Effect
}

// Claimed reports whether the session held the claim when it was welcomed.
func (g Grant) Claimed() bool { return g.Session != "" }

// Changes is what must be stored for a table to be restored as it is now.
type Changes struct {
	Roles  []Role
	Former []Former
	// Forgotten are the owners whose [Former] record is gone.
	Forgotten []Owner
}

// Table holds every role and claim. It is not safe for concurrent use.
type Table struct {
	roles    map[string]*Role
	held     map[Process][]*Role
	tickets  map[string]*Role
	reserved map[Process]*Role
	former   map[Owner]Former
	// numbered is the last number tried for each stem of a generated name.
	numbered map[string]int

	changedRoles  map[*Role]bool
	changedFormer map[Owner]bool
}

// New returns a table with these stored records; with none, an empty one.
func New(roles []Role, former []Former) *Table {
	t := &Table{
		roles: map[string]*Role{}, held: map[Process][]*Role{}, tickets: map[string]*Role{},
		reserved: map[Process]*Role{}, former: map[Owner]Former{}, numbered: map[string]int{},
		changedRoles: map[*Role]bool{}, changedFormer: map[Owner]bool{},
	}
	for _, stored := range roles {
		role := &stored
		t.roles[role.Name] = role
		if role.Held() {
			t.held[role.Owner.Process] = append(t.held[role.Owner.Process], role)
		}
		if role.Launch != nil {
			t.indexReservation(role)
		}
	}
	for _, f := range former {
		t.former[f.Owner] = f
	}
	return t
}

// Changes returns what has changed since it was last called.
func (t *Table) Changes() (c Changes) {
	for role := range t.changedRoles {
		c.Roles = append(c.Roles, *role)
	}
	for owner := range t.changedFormer {
		if f, ok := t.former[owner]; ok {
			c.Former = append(c.Former, f)
		} else {
			c.Forgotten = append(c.Forgotten, owner)
		}
	}
	clear(t.changedRoles)
	clear(t.changedFormer)
	return c
}

// Role returns a role, or nil if there is none by that name or it was retired.
// Here and below, a role is the table's own: read it, and do not change it.
func (t *Table) Role(name string) *Role {
	role := t.roles[name]
	if role != nil && !role.Retired {
		return role
	}
	return nil
}

// Roles yields every role that is not retired, in no order.
func (t *Table) Roles() iter.Seq[*Role] {
	return func(yield func(*Role) bool) {
		for _, role := range t.roles {
			if !role.Retired && !yield(role) {
				return
			}
		}
	}
}

// HeldBy returns the roles of a process: none, one, or one for each seat.
func (t *Table) HeldBy(p Process) []*Role { return t.held[p] }

// Processes yields every process whose death the table must be told of. One may come twice.
func (t *Table) Processes() iter.Seq[Process] {
	return func(yield func(Process) bool) {
		for p := range t.held {
			if !yield(p) {
				return
			}
		}
		for p := range t.reserved {
			if !yield(p) {
				return
			}
		}
		for owner := range t.former {
			if !yield(owner.Process) {
				return
			}
		}
	}
}

// BarredSessions yields the sessions that the operator has released, and whose process still runs.
func (t *Table) BarredSessions() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, f := range t.former {
			if f.Barred && !yield(f.Session) {
				return
			}
		}
	}
}

// Above reports whether any process of a lineage is an agent's, as is one that is
// starting, was released or was refused. It returns that agent's modes and,
// unless it holds none or several, its role.
func (t *Table) Above(lineage []Process) (role *Role, modes frame.Modes, found bool) {
	roles := t.nearest(lineage)
	if roles != nil {
		if len(roles) == 1 {
			role = roles[0]
		}
		return role, narrowest(roles), true
	}
	if slices.ContainsFunc(lineage, func(p Process) bool { return t.reserved[p] != nil }) {
		return nil, frame.Narrowest(), true
	}
	for owner, f := range t.former {
		if (f.Barred || f.Refused) && slices.Contains(lineage, owner.Process) {
			return nil, frame.Narrowest(), true
		}
	}
	return nil, frame.Modes{}, false
}

// nearest returns the roles of the first process of a lineage that has any.
func (t *Table) nearest(lineage []Process) []*Role {
	for _, p := range lineage {
		roles := t.held[p]
		if roles != nil {
			return roles
		}
	}
	return nil
}

// narrowest is for a process with seats, where it is unknown which one a child came from.
func narrowest(roles []*Role) (modes frame.Modes) {
	for _, role := range roles {
		modes = modes.Within(role.Modes())
	}
	return modes
}

// Holds reports whether a grant still has its rights. A session without an
// id has them only while no session holds its process's claim.
func (t *Table) Holds(g Grant) bool {
	role := t.roles[g.Role]
	return role != nil && role.Owner == g.Owner && role.Session == g.Session && (!g.Claimed() || role.Generation == g.Generation)
}

// Check is [Table.Holds] with the reason for a no.
func (t *Table) Check(g Grant) error {
	role := t.roles[g.Role]
	switch {
	case t.Holds(g):
		return nil
	case role == nil || role.Owner != g.Owner:
		return refuseReleased(g.Session, g.Role)
	default:
		return refuseNotResident(g.Session, role)
	}
}
