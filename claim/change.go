package claim

import (
	"cmp"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

func (t *Table) grant(role *Role, session string, effect Effect) Grant {
	return Grant{role.Owner, role.Name, session, max(role.Generation, 1), effect}
}

// take gives a process without a claim its role.
func (t *Table) take(c *candidate) Grant {
	role, ceiling := t.choose(c), c.ceiling()
	if c.own != nil && c.own != role {
		t.vacate(c.own)
	}
	if c.own != role {
		role.Owner, role.Retired, role.Declared, role.MountedIn = c.owner, false, c.former.Declared, c.Origin.Cwd
		t.held[c.owner.Process] = append(t.held[c.owner.Process], role)
		if c.launched == nil && c.former.Role != role.Name {
			role.Project, role.LaunchedBy, role.Model = c.Project, "", ""
			// Only a launch starts a host under its ceiling.
			role.Unenforced = ceiling.Or(frame.Broadest()) != frame.Broadest()
		}
	}
	t.dropReservation(role)
	t.forget(c.owner)
	role.Ceiling, role.Host = ceiling, cmp.Or(c.Origin.Host, role.Host)
	role.narrow(c.Hello)
	t.changedRoles[role] = true
	t.declare(role, c.Origin.Permissions, c.Origin.Cwd)
	if c.Session == "" {
		return t.grant(role, "", Taken)
	}
	role.Session = c.Session
	role.Generation++
	return t.grant(role, c.Session, Taken)
}

// choose returns the role for a session that rows 1 to 4 have let through.
func (t *Table) choose(c *candidate) *Role {
	switch {
	case c.launched != nil:
		return c.launched
	case c.Role != "":
		return t.ensure(c.Role, false)
	case c.own != nil:
		return c.own
	}
	for _, name := range []string{c.former.Role, c.LastRole} {
		role := t.Role(name)
		if role != nil && role.Free() && !c.Origin.Beside {
			return role
		}
	}
	return t.ensure(t.FreshName(c.Origin.Cwd, c.Origin.Host), true)
}

// ceiling is the narrowest of every cap that applies to a process taking a role.
func (c *candidate) ceiling() frame.Modes {
	ceiling := c.former.Ceiling
	switch {
	case c.launched != nil:
		ceiling = ceiling.Within(c.launched.Ceiling)
	case c.Origin.Beside: // the person's own doing, but no way out of a launch's ceiling
		for _, role := range c.above {
			ceiling = ceiling.Within(role.Ceiling)
		}
	default:
		ceiling = ceiling.Within(narrowest(c.above))
	}
	if c.reserved != nil {
		ceiling = ceiling.Within(c.reserved.Ceiling)
	}
	if c.own != nil {
		ceiling = ceiling.Within(c.own.Ceiling)
	}
	return ceiling
}

func (t *Table) ensure(name string, generated bool) *Role {
	if t.roles[name] == nil {
		t.roles[name] = &Role{Name: name, Generated: generated}
	}
	return t.roles[name]
}

func (t *Table) keep(c *candidate) Grant {
	if c.own.Leaving {
		c.own.Leaving, t.changedRoles[c.own] = false, true
	}
	t.declare(c.own, c.Origin.Permissions, c.Origin.Cwd)
	return t.grant(c.own, c.Session, Kept)
}

func (t *Table) move(c *candidate) Grant {
	c.own.Session, c.own.Leaving = c.Session, false
	c.own.Generation++
	c.own.narrowForSession(c.Hello)
	t.changedRoles[c.own] = true
	t.declare(c.own, c.Origin.Permissions, c.Origin.Cwd)
	return t.grant(c.own, c.Session, Moved)
}

func (t *Table) declare(role *Role, p frame.Permissions, cwd string) {
	declared := role.Declared
	if p.Modes != (frame.Modes{}) || p.AtMost != nil {
		declared = frame.Permissions{Modes: p.Or(declared.Modes), AtMost: p.AtMost}
	}
	if p.Unreadable != "" {
		declared.Unreadable = safetext.Excerpt(p.Unreadable, maxUnreadable)
	}
	was, now := role.Declared.AtMost, declared.AtMost
	sameAtMost := was == now || was != nil && now != nil && *was == *now
	cwd = cmp.Or(cwd, role.Cwd)
	if declared.Modes != role.Declared.Modes || !sameAtMost || declared.Unreadable != role.Declared.Unreadable || cwd != role.Cwd {
		role.Declared, role.Cwd, t.changedRoles[role] = declared, cwd, true
	}
}

// Declare records the permissions and folder that a resident reports. What is omitted stays.
func (t *Table) Declare(g Grant, p frame.Permissions, cwd string) error {
	if err := cmp.Or(t.Check(g), checkPermissions(p)); err != nil {
		return err
	}
	t.declare(t.roles[g.Role], p, cwd)
	return nil
}

// Switch replaces the holder's session in place. It is a hello that names what it replaces.
func (t *Table) Switch(g Grant, s frame.Switch) (Grant, error) {
	h, err := t.SwitchHello(g, s)
	if err != nil {
		return Grant{}, err
	}
	return t.Hello(h)
}

// SwitchHello returns the hello that a switch stands for.
func (t *Table) SwitchHello(g Grant, s frame.Switch) (Hello, error) {
	if err := t.Check(g); err != nil {
		return Hello{}, err
	}
	if s.Session == "" {
		return Hello{}, frame.Invalidf("session", "a switch must name the new session")
	}
	return Hello{
		Lineage: []Process{g.Owner.Process}, Session: s.Session,
		Origin: frame.Origin{Seat: g.Owner.Seat, Reason: s.Reason, Replaces: g.Session, Cwd: s.Cwd},
	}, nil
}

// Parting is what a detach did to the claim.
type Parting int

// The effects of a detach.
const (
	Unchanged Parting = iota // the session was not the holder
	Awaiting                 // the claim is kept for a successor, until [Table.Expire]
	Released
)

// Detach is a session's goodbye.
func (t *Table) Detach(g Grant, reason frame.Reason) Parting {
	if !g.Claimed() || t.Check(g) != nil {
		return Unchanged
	}
	role := t.roles[g.Role]
	if reason.IsReplacement() || reason == frame.Reload {
		role.Leaving, t.changedRoles[role] = true, true
		return Awaiting
	}
	t.leave(role, false)
	return Released
}

// Expire releases a claim whose successor has not come, and reports whether it did.
func (t *Table) Expire(name string) bool {
	role := t.roles[name]
	if role == nil || !role.Leaving {
		return false
	}
	t.leave(role, false)
	return true
}

// Release is the operator taking a role from its holder, or from the launch
// that reserved it. It reports whether there was either.
func (t *Table) Release(name string) bool {
	role := t.roles[name]
	if role == nil || role.Free() {
		return false
	}
	if role.Held() {
		t.leave(role, true)
	}
	t.dropReservation(role)
	return true
}

// Died frees everything that a process held or reserved, and returns the roles that it held.
func (t *Table) Died(p Process) (freed []string) {
	for _, role := range slices.Clone(t.held[p]) {
		t.vacate(role)
		freed = append(freed, role.Name)
	}
	role := t.reserved[p]
	if role != nil {
		t.dropReservation(role)
	}
	for owner := range t.former {
		if owner.Process == p {
			t.forget(owner)
		}
	}
	return freed
}

// NoteRefused remembers that a process is a host whose hello was refused, for [Table.Above].
func (t *Table) NoteRefused(p Process) {
	owner := Owner{Process: p}
	f := t.former[owner]
	if t.held[p] == nil && !f.Refused {
		f.Owner, f.Refused = owner, true
		t.former[owner], t.changedFormer[owner] = f, true
	}
}

func (t *Table) leave(role *Role, barred bool) {
	role.restoreLimits()
	t.former[role.Owner] = Former{Owner: role.Owner, Role: role.Name, Session: role.Session, Ceiling: role.Ceiling, Declared: role.Declared, Barred: barred}
	t.changedFormer[role.Owner] = true
	t.vacate(role)
}

func (t *Table) vacate(role *Role) {
	role.restoreLimits()
	p := role.Owner.Process
	t.held[p] = slices.DeleteFunc(t.held[p], func(r *Role) bool { return r == role })
	if len(t.held[p]) == 0 {
		delete(t.held, p)
	}
	role.Owner, role.Session, role.Leaving, t.changedRoles[role] = Owner{}, "", false, true
}

func (t *Table) forget(owner Owner) {
	if _, ok := t.former[owner]; ok {
		delete(t.former, owner)
		t.changedFormer[owner] = true
	}
}

// Retire hides a free role and stops mail to it, until a session asks for it by name.
func (t *Table) Retire(name string) error {
	role := t.Role(name)
	if role == nil {
		return nil
	}
	if !role.Free() {
		return refuseTaken(role)
	}
	role.Retired, t.changedRoles[role] = true, true
	return nil
}
