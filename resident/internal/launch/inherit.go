package launch

import (
	"slices"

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
	if r, _ := ByTicket(tx, h.Origin.Ticket); r.State == frame.LaunchStarting { // it gets that launch's ceiling
		return
	}
	if _, modes, found := s.Claims.Above(inherited.PossibleParents); found {
		h.Ceiling = h.Ceiling.Within(modes)
	}
	parents := []string{sessions.RoleOfScratch(tx, inherited.Scratch)}
	for _, session := range inherited.Sessions {
		if session != h.Session {
			parents = append(parents, sessions.LastRole(tx, session))
		}
	}
	for _, name := range parents {
		if role := s.Claims.Role(name); role != nil {
			h.Ceiling = h.Ceiling.Within(role.Modes())
		}
	}
	if inherited.StartedBy == "" {
		return
	}
	for _, r := range slices.Concat(Live(tx), Ended(tx)) {
		if r.Mark() == inherited.StartedBy || r.Tmux != "" && r.Tmux == inherited.Tmux {
			h.Ceiling = h.Ceiling.Within(r.Modes)
		}
	}
}
