package roles

import (
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
)

// presence is how a role can be reached. It is not stored.
type presence struct {
	clients []*core.Client // oldest first; some may have lost their rights
	// reachable is false once its host's own connection has dropped, and after a restart until a hello.
	reachable bool
	session   string
	// detaches counts those that announced a successor, so that only the last one's timer counts.
	detaches int
}

func (s *Roles) presenceOf(role string) *presence {
	p := s.presence[role]
	if p == nil {
		p = &presence{}
		s.presence[role] = p
	}
	return p
}

// unnamed returns a connection of the owner's whose session has no id, or nil.
func (p *presence) unnamed(owner claim.Owner) *core.Client {
	for _, c := range p.clients {
		if !c.Grant.Claimed() && c.Grant.Owner == owner {
			return c
		}
	}
	return nil
}

// Clients returns a role's connections, oldest first. Some may have lost their rights.
func (s *Roles) Clients(role string) []*core.Client {
	p := s.presence[role]
	if p != nil {
		return p.clients
	}
	return nil
}

// Newest returns the newest of a role's connections that has its rights and this capability, or nil.
func (s *Roles) Newest(role string, capability frame.Capability) *core.Client {
	return s.NewestFunc(role, func(c *core.Client) bool { return c.Can(capability) })
}

// NewestFunc is [Roles.Newest] with any test.
func (s *Roles) NewestFunc(role string, test func(*core.Client) bool) *core.Client {
	for _, c := range slices.Backward(s.Clients(role)) {
		if test(c) && s.Claims.Holds(c.Grant) {
			return c
		}
	}
	return nil
}

// MarkReachable records that a role can be woken, although its host has no connection of its own.
func (s *Roles) MarkReachable(role string) {
	s.presenceOf(role).reachable = true
	s.Changed.Emit(role)
}

// Absence returns the state of a role that cannot be reached, and "" for one that can.
func (s *Roles) Absence(role *claim.Role) frame.State {
	p := s.presence[role.Name]
	switch {
	case role.Launch != nil:
		return frame.Starting
	case !role.Held():
		return frame.Offline
	case p == nil || !p.reachable:
		return frame.Disconnected
	}
	return ""
}

func (s *Roles) bind(c *core.Client, grant claim.Grant) {
	p := s.presenceOf(grant.Role)
	if c.Grant.Role == "" {
		p.clients = append(p.clients, c)
	}
	c.Grant, c.Project = grant, s.Claims.Role(grant.Role).Project
	// A hook's hello changes nothing, so it does not wake the watchers.
	if s.Claims.Holds(grant) && (c.Lasting || !p.reachable) {
		p.reachable = true
		s.Connected.Emit(grant.Role)
	}
}

func (s *Roles) unbind(c *core.Client) {
	p := s.presence[c.Grant.Role]
	if p == nil || !slices.Contains(p.clients, c) {
		return
	}
	p.clients = slices.DeleteFunc(p.clients, func(other *core.Client) bool { return other == c })
	s.Unbound.Emit(c)
	if c.Lasting && s.Claims.Holds(c.Grant) {
		p.reachable = s.NewestFunc(c.Grant.Role, func(other *core.Client) bool { return other.Lasting }) != nil
		s.Changed.Emit(c.Grant.Role)
	}
}
