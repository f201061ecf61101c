package claim

import (
	"cmp"

	"github.com/bedsit-dev/bedsit/frame"
)

// Reservation keeps a role for the agent that a launch is starting.
type Reservation struct {
	// Role is the name asked for. Without one, a fresh name is made from Cwd and Host.
	Role string
	// Generated is true if Role came from [Table.FreshName].
	Generated bool
	Launch
	Ceiling                        frame.Modes
	Host, Cwd, Project, LaunchedBy string
}

// Available refuses a name that is not valid, or whose role is held or reserved.
func (t *Table) Available(name string) error {
	if err := CheckRole(name); err != nil {
		return err
	}
	role := t.roles[name]
	if role != nil && !role.Free() {
		return refuseTaken(role)
	}
	return nil
}

// Reserve keeps a role for whoever brings the ticket, and returns its name.
func (t *Table) Reserve(r Reservation) (string, error) {
	name := r.Role
	if name == "" {
		name = t.FreshName(r.Cwd, r.Host)
	}
	if err := t.Available(name); err != nil {
		return "", err
	}
	if r.Ticket == "" || t.tickets[r.Ticket] != nil {
		return "", frame.Invalidf("ticket", "a launch needs a ticket of its own")
	}
	t.reserve(t.ensure(name, r.Role == "" || r.Generated), r)
	return name, nil
}

// ReserveFor keeps h.Role for the first session that asks for it in h's process
// or below. It is refused as a hello from there would be, and confers nothing.
func (t *Table) ReserveFor(h Hello) error {
	if err := cmp.Or(CheckRole(h.Role), h.check()); err != nil {
		return err
	}
	process, role, above := h.Lineage[0], t.roles[h.Role], t.nearest(h.Lineage)
	earlier := t.reserved[process]
	switch {
	case role == nil || role == earlier:
	case !role.Free():
		return refuseTaken(role)
	case above != nil:
		return frame.Errorf(frame.Nested, "this command runs below %s (pid %d), and may only start an agent under a role that has never been used", above[0].Name, above[0].Owner.PID).
			WithFix("choose another name than %s", h.Role)
	}
	if earlier != nil {
		t.dropReservation(earlier)
	}
	t.reserve(t.ensure(h.Role, false), Reservation{
		Launch: Launch{Process: process}, Ceiling: narrowest(above), Host: h.Origin.Host, Cwd: h.Origin.Cwd, Project: h.Project,
	})
	return nil
}

// reserve forgets the modes of the role's last holder, so that it counts as
// having all that its ceiling allows until the new one declares its own.
func (t *Table) reserve(role *Role, r Reservation) {
	*role = Role{
		Name: role.Name, Generation: role.Generation, Generated: role.Generated, Launch: &r.Launch,
		Ceiling: r.Ceiling, Host: r.Host, Cwd: r.Cwd, Project: r.Project, LaunchedBy: r.LaunchedBy,
	}
	t.indexReservation(role)
	t.changedRoles[role] = true
}

func (t *Table) indexReservation(role *Role) {
	if role.Launch.Ticket != "" {
		t.tickets[role.Launch.Ticket] = role
	} else {
		t.reserved[role.Launch.Process] = role
	}
}

// reservedAlong returns the role that a lineage's first process may take by
// reservation. One made above another agent is not for what that agent starts.
func (t *Table) reservedAlong(lineage []Process, name string) *Role {
	for _, p := range lineage {
		role := t.reserved[p]
		if role != nil && role.Name == name {
			return role
		}
		if t.held[p] != nil {
			break
		}
	}
	return nil
}

// Unreserve voids a ticket, and reports whether it was still unspent.
func (t *Table) Unreserve(ticket string) bool {
	role := t.tickets[ticket]
	if role != nil {
		t.dropReservation(role)
	}
	return role != nil
}

func (t *Table) dropReservation(role *Role) {
	if role.Launch != nil {
		delete(t.tickets, role.Launch.Ticket)
		delete(t.reserved, role.Launch.Process)
		role.Launch, t.changedRoles[role] = nil, true
	}
}
