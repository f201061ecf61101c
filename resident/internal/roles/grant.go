package roles

import (
	"cmp"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/sessions"
)

// Hello decides on an agent's hello, and binds the client to what it is granted.
func (s *Roles) Hello(tx *ledger.Tx, c *core.Client, h claim.Hello) error {
	claiming := Claiming{Hello: h, Inherited: c.Evidence.Inherited}
	s.Claiming.Emit(tx, &claiming)
	h = claiming.Hello
	if claiming.Refusal != nil {
		return s.refuseHello(tx, h, claiming.Refusal)
	}
	if len(s.Claims.HeldBy(h.Lineage[0])) == 0 {
		h.Origin.Cwd = c.Cwd
	}
	if h.Role == "" {
		h.LastRole = sessions.LastRole(tx, h.Session)
	}
	wanted := s.Claims.Role(cmp.Or(h.Role, h.LastRole))
	if wanted != nil && wanted.Process() != h.Lineage[0] {
		s.freeIfDead(tx, wanted.Name)
	}
	var unclaimed []claim.Role
	for _, role := range s.Claims.HeldBy(h.Lineage[0]) {
		if role.Session == "" {
			unclaimed = append(unclaimed, *role)
		}
	}
	grant, err := s.Claims.Hello(h)
	if err != nil {
		return s.refuseHello(tx, h, err)
	}
	for _, was := range unclaimed { // without a claim, a process does not keep its role
		if was.Owner == grant.Owner && was.Name != grant.Role {
			s.holderLeft(tx, was, "has taken another role")
		}
	}
	s.welcome(tx, c, grant, h.Origin.Reason)
	return nil
}

// refuseHello remembers a host that is refused a role, so that its shell is not taken for the operator.
func (s *Roles) refuseHello(tx *ledger.Tx, h claim.Hello, refusal error) error {
	s.LogEvent(tx, frame.EventRefused, "", refusal.Error())
	s.Claims.NoteRefused(h.Lineage[0])
	s.watch(h.Lineage[0])
	return refusal
}

// Switch moves a client's claim to another session of its process.
func (s *Roles) Switch(tx *ledger.Tx, c *core.Client, args frame.Switch) error {
	grant, err := s.decideSwitch(tx, c.Grant, args)
	if err != nil {
		s.LogEvent(tx, frame.EventRefused, c.Grant.Role, err.Error())
		return err
	}
	s.welcome(tx, c, grant, args.Reason)
	return nil
}

func (s *Roles) decideSwitch(tx *ledger.Tx, from claim.Grant, args frame.Switch) (claim.Grant, error) {
	h, err := s.Claims.SwitchHello(from, args)
	if err != nil {
		return claim.Grant{}, err
	}
	claiming := Claiming{Hello: h}
	s.Claiming.Emit(tx, &claiming)
	if claiming.Refusal != nil {
		return claim.Grant{}, claiming.Refusal
	}
	return s.Claims.Hello(claiming.Hello)
}

func (s *Roles) welcome(tx *ledger.Tx, c *core.Client, grant claim.Grant, reason frame.Reason) {
	s.bind(c, grant)
	if grant.Effect == claim.Taken || grant.Effect == claim.Moved {
		s.arrived(tx, grant, reason)
	}
	s.Welcomed.Emit(tx, c)
}

// Reserve keeps a role for a process that is about to become or start a host.
func (s *Roles) Reserve(tx *ledger.Tx, wish claim.Hello) error {
	s.freeIfDead(tx, wish.Role)
	if err := s.Claims.ReserveFor(wish); err != nil {
		return err
	}
	s.watch(wish.Lineage[0])
	s.projects.Add(tx, wish.Project)
	return nil
}
