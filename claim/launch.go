package claim

import "github.com/bedsit-dev/bedsit/frame"

// Reservation keeps a role for the agent that a launch is starting.
type Reservation struct {
	// Role is the name asked for. Without one, a fresh name is made from Cwd and Host.
	Role string
	Launch
	Ceiling                        frame.Modes
	Host, Cwd, Project, LaunchedBy string
}

// Available refuses a name that is not valid, or whose role is held or reserved.
func (t *Table) Available(name string) error {
	if err := CheckRole(name); err != nil {
		return err
	}
	if role := t.roles[name]; role != nil && !role.Free() {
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
	role := t.ensure(name, r.Role == "")
	*role = Role{
		Name: name, Generation: role.Generation, Generated: role.Generated, Launch: &r.Launch,
		Ceiling: r.Ceiling, Host: r.Host, Cwd: r.Cwd, Project: r.Project, LaunchedBy: r.LaunchedBy,
	}
	t.tickets[r.Ticket], t.changedRoles[role] = role, true
	return name, nil
}

// Unreserve voids a ticket, and reports whether it was still unspent.
func (t *Table) Unreserve(ticket string) bool {
	role := t.tickets[ticket]
	if role != nil {
		t.dropTicket(role)
	}
	return role != nil
}

func (t *Table) dropTicket(role *Role) {
	if role.Launch != nil {
		delete(t.tickets, role.Launch.Ticket)
		role.Launch, t.changedRoles[role] = nil, true
	}
}
