package resident

import (
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// presence is how a role can be reached. It is not stored.
type presence struct {
	conns []*conn // oldest first; some may have lost their rights
	// reachable is false once its host's own connection has dropped, and after a restart until a hello.
	reachable bool
	courier   *conn // where mail was last pushed
	session   string
	partings  int
	// attention is why a role that is starting needs its person.
	attention string
	// quiet is the role's file under quietRoot, if it has one.
	quiet  string
	onlyne onlynePlugin
}

func (s *sidecar) presenceOf(role string) *presence {
	p := s.presence[role]
	if p == nil {
		p = &presence{}
		s.presence[role] = p
	}
	return p
}

// unnamed returns a connection of the owner's whose session has no id, or nil.
func (p *presence) unnamed(owner claim.Owner) *conn {
	for _, c := range p.conns {
		if !c.grant.Claimed() && c.grant.Owner == owner {
			return c
		}
	}
	return nil
}

// newest returns the newest of a role's connections that has its rights and passes the test, or nil.
func (s *sidecar) newest(role string, test func(*conn) bool) *conn {
	if p := s.presence[role]; p != nil {
		for _, c := range slices.Backward(p.conns) {
			if test(c) && s.claims.Holds(c.grant) {
				return c
			}
		}
	}
	return nil
}

func injects(c *conn) bool    { return c.can(frame.CanInject) }
func interrupts(c *conn) bool { return c.can(frame.CanInterrupt) }

func (s *sidecar) bind(c *conn, grant claim.Grant) {
	p := s.presenceOf(grant.Role)
	if c.grant.Role == "" {
		p.conns = append(p.conns, c)
	}
	c.grant, c.project = grant, s.claims.Role(grant.Role).Project
	// A hook's hello changes nothing, so it does not stir those who watch.
	if s.claims.Holds(grant) && (c.lasting || !p.reachable) {
		p.reachable = true
		s.mail.Resume(grant.Role)
	}
}

func (s *sidecar) unbind(c *conn) {
	p := s.presence[c.grant.Role]
	if p == nil || !slices.Contains(p.conns, c) {
		return
	}
	p.conns = slices.DeleteFunc(p.conns, func(other *conn) bool { return other == c })
	s.mail.Return(c.grant.Role, c.id)
	if c.lasting && s.claims.Holds(c.grant) {
		p.reachable = s.newest(c.grant.Role, func(other *conn) bool { return other.lasting }) != nil
		s.mail.Touch(c.grant.Role)
	}
}

func (s *sidecar) dropConn(c *conn) {
	s.unbind(c)
	if c.isCLI {
		s.mail.Return(frame.Operator, c.id)
	}
	s.view.drop(c)
}

func (s *sidecar) state(role *claim.Role) frame.State {
	switch p := s.presence[role.Name]; {
	case role.Launch != nil:
		return frame.Starting
	case !role.Held():
		return frame.Offline
	case p == nil || !p.reachable:
		return frame.Disconnected
	}
	return s.mail.State(role.Name)
}

// prose is a role's briefing, in the names of the tools that its session has.
func (s *sidecar) prose(role string) string {
	if s.newest(role, isOnlyne) != nil {
		return s.mail.Prose(role, onlyneTools)
	}
	return s.mail.Prose(role, mail.Tools)
}

func (s *sidecar) standing(role string) frame.Standing {
	return frame.Standing{Prose: s.prose(role), Unread: s.mail.Unread(role)}
}

// visit brings a role's connections up to date at the end of a batch that concerned it.
func (s *sidecar) visit(tx *ledger.Tx, name string) {
	s.view.changed = true
	role, p := s.claims.Role(name), s.presence[name]
	p.endQuiet()
	if role == nil || p == nil || !role.Held() {
		return
	}
	if c := s.newest(name, injects); c != nil && !role.Leaving {
		s.deliver(tx, p, c)
	}
	for _, c := range p.conns {
		if c.can(frame.CanStanding) && s.claims.Holds(c.grant) && c.out.room() > 0 {
			if now := s.standing(name); now != c.standing {
				c.standing = now
				c.push(tx, frame.OpStanding, now)
			}
		}
	}
	if s.view.followers[role.Owner.Process] != nil {
		s.view.tellFollowers(tx, role.Owner.Process, s.seat(role))
	}
}

// deliver pushes as much mail as the connection has room for.
func (s *sidecar) deliver(tx *ledger.Tx, p *presence, c *conn) {
	role := c.grant.Role
	if p.courier != c && p.courier != nil {
		s.mail.Return(role, p.courier.id)
	}
	p.courier = c
	s.resumeOnlyne(tx, role)
	assigns, more := s.mail.Push(tx, role, c.id, c.out.room(), c.maxText)
	prose := ""
	if len(assigns) > 0 && !c.can(frame.Lean) {
		prose = s.prose(role)
	}
	for i := range assigns {
		assigns[i].Prose = prose
		c.push(tx, frame.OpAssign, &assigns[i])
	}
	if more {
		tx.AfterCommit(func() {
			c.starved.Store(true)
			c.out.flush()
			if c.out.hasCaughtUp() {
				go c.resumeMail()
			}
		})
	}
}

func (s *sidecar) seat(role *claim.Role) frame.Seat {
	seat := frame.Seat{Seat: role.Owner.Seat, Role: role.Name, Session: role.Session, Generation: role.Generation}
	if !role.Leaving {
		seat.Wake = s.mail.Waking(role.Name)
	}
	return seat
}
