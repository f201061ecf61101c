// Package claim decides which session of a process is its resident.
//
// A [Table] is a pure state machine: it has no I/O, clock or goroutine. Its
// caller declares what happened, stores [Table.Changes], and only then answers.
// The whole rule is [Table.Hello].
package claim

import "github.com/bedsit-dev/bedsit/frame"

// Hello is a session asking to be resident.
type Hello struct {
	// Lineage is the host's process and then its ancestors, nearest first.
	Lineage []Process
	// Role is the role it asks for, and Session its id. Either may be empty.
	Role, Session string
	// LastRole is the role that this session held before, if any.
	LastRole string
	// Project is the project that its folder belongs to.
	Project string
	Origin  frame.Origin
	// Ceiling and LaunchedBy are known from elsewhere: the launch that began the session, or the agent that started the process.
	Ceiling    frame.Modes
	LaunchedBy string
}

// Hello answers by the first row that fits. A refusal is a [*frame.Error], and changes nothing.
func (t *Table) Hello(h Hello) (Grant, error) {
	if h.Origin.Agent.IsSub() { // row 1, which no other fault of the hello may hide
		return Grant{}, refuseSubagent(h)
	}
	if err := h.check(); err != nil {
		return Grant{}, err
	}
	c := t.consider(h)
	switch {
	case c.nested(): // row 2
		return Grant{}, c.refuseNested()
	case c.ticketNamesAnother(): // row 3
		return Grant{}, c.refuseTicket()
	case c.roleTaken(): // row 4
		return Grant{}, c.refuseTaken()
	case c.lacksSeat():
		return Grant{}, c.refuseSeatless()
	case c.barred():
		return Grant{}, refuseReleased(h.Session, c.former.Role)
	case h.Session == "" && c.own != nil: // row 5
		return t.grant(c.own, "", Joined), nil
	case h.Session == "", c.holder() == "": // rows 5 and 6
		return t.take(c), nil
	case h.Session == c.holder(): // row 7
		return t.keep(c), nil
	case h.Origin.Reason.IsReplacement() && (h.Origin.Replaces == "" || h.Origin.Replaces == c.holder()): // row 8
		return t.move(c), nil
	default: // row 9
		return Grant{}, c.refuseSecond()
	}
}
