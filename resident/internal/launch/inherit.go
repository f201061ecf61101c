package launch

import (
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
	"github.com/bedsit-dev/bedsit/resident/internal/sessions"
)

// limitDetached caps a host at the modes of the agent that started it, if what it has inherited names one.
// A shared or forked host is left alone: its environment is that of whoever needed it first.
func (s *Feature) limitDetached(tx *ledger.Tx, claiming *roles.Claiming) {
	h, inherited := &claiming.Hello, claiming.Inherited
	if h.Origin.Seat != "" || h.Origin.Beside || len(s.Claims.HeldBy(h.Lineage[0])) > 0 {
		return
	}
	own, _ := ByTicket(tx, h.Origin.Ticket)
	if own.State == frame.LaunchStarting { // it gets that launch's ceiling
		return
	}
	_, modes, found := s.Claims.Above(inherited.PossibleParents)
	if found {
		h.Ceiling = h.Ceiling.Within(modes)
	}
	parents := []string{sessions.RoleOfScratch(tx, inherited.Scratch)}
	for _, session := range inherited.Sessions {
		if session != h.Session {
			parents = append(parents, sessions.LastRole(tx, session))
		}
	}
	for _, name := range parents {
		role := s.Claims.Role(name)
		if role != nil {
			h.Ceiling = h.Ceiling.Within(role.Modes())
		}
	}
	launches := Live(tx)
	if inherited.StartedBy != "" {
		launches = append(launches, Ended(tx)...)
	}
	for _, r := range launches {
		adopted := slices.Contains(h.Lineage, claim.Process(r.Supervisor))
		if adopted || r.Mark() == inherited.StartedBy || r.Tmux != "" && r.Tmux == inherited.Tmux {
			h.Ceiling = h.Ceiling.Within(r.Modes)
		}
	}
}
