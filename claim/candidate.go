package claim

import (
	"cmp"

	"github.com/bedsit-dev/bedsit/frame"
)

// candidate is a hello, together with everything the table knows that bears on it.
type candidate struct {
	Hello
	owner    Owner
	own      *Role  // the role that its process or seat has
	seated   bool   // its process holds claims by seat
	former   Former // the role that its process or seat last gave up
	above    []*Role
	launched *Role // the role that its unspent ticket was issued for
	reserved *Role // the role it asks for, if its process or an ancestor has reserved that
	wanted   *Role // the role it asks for, if that has ever existed
}

func (t *Table) consider(h Hello) *candidate {
	c := &candidate{Hello: h, owner: Owner{h.Lineage[0], h.Origin.Seat}}
	// A process is seated or not for as long as it holds a claim.
	for _, role := range t.held[c.owner.Process] {
		c.seated = role.Owner.Seat != ""
		if !c.seated || h.Origin.Seat == "" && role.Session == h.Session {
			c.owner = role.Owner
		}
		if role.Owner == c.owner {
			c.own = role
		}
	}
	c.former = t.former[c.owner]
	c.above = t.nearest(h.Lineage[1:])
	c.launched = t.tickets[h.Origin.Ticket]
	if h.Origin.Beside || c.holder() != "" {
		c.Role = ""
	}
	c.wanted, c.reserved = t.roles[c.Role], t.reservedAlong(h.Lineage, c.Role)
	return c
}

// holder returns the session that holds the claim of the candidate's process, or "".
func (c *candidate) holder() string {
	if c.own == nil {
		return ""
	}
	return c.own.Session
}

func (c *candidate) nested() bool {
	return c.own == nil && c.above != nil && c.launched == nil && c.reserved == nil && !c.Origin.Beside && (c.Role == "" || c.wanted != nil)
}

func (c *candidate) ticketNamesAnother() bool {
	if c.launched == nil {
		return false
	}
	named := c.launched.Launch.Session
	return named != "" && c.Session != "" && named != c.Session
}

func (c *candidate) roleTaken() bool {
	return c.launched == nil && c.reserved == nil && c.wanted != nil && c.wanted != c.own && !c.wanted.Free()
}

func (c *candidate) lacksSeat() bool { return c.seated && c.owner.Seat == "" }

// barred keeps a session that the operator released out until its host declares a new start.
func (c *candidate) barred() bool {
	starts := c.Origin.Reason == frame.Startup || c.Origin.Reason.IsReplacement()
	return c.former.Barred && c.former.Session == c.Session && !starts
}

// KeptProject returns the project that a hello's role would keep in place of h.Project, or "".
func (t *Table) KeptProject(h Hello) string {
	c := t.consider(h)
	role := cmp.Or(c.own, c.launched, t.roles[c.former.Role])
	if role != nil {
		return role.Project
	}
	return ""
}
