package mail

import (
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// follower is a connection that follows a process's claims, with what it was last told of each seat.
type follower struct {
	Client *core.Client
	told   map[string]frame.Seat
}

func (s *Service) follow(r *core.Request) error {
	args, err := core.Decode[frame.Follow](r)
	if err != nil {
		return err
	}
	c := r.Client
	at := c.Ancestor(args.PID)
	if at < 0 {
		return frame.Invalidf("pid", "process %d is not an ancestor of this one", args.PID)
	}
	_ = r.Run(core.Anyone, func(*ledger.Tx, core.Caller) (any, error) {
		process := c.Lineage[at]
		s.dropFollower(c)
		s.followers[process] = append(s.followers[process], &follower{c, map[string]frame.Seat{}})
		for _, role := range s.Claims.HeldBy(process) {
			s.roles.MarkReachable(role.Name) // its host's own child is here, and can wake it
		}
		return nil, nil
	})
	return nil
}

func (s *Service) tellFollowers(tx *ledger.Tx, p claim.Process, seat frame.Seat) {
	for _, f := range s.followers[p] {
		if f.told[seat.Seat] != seat {
			f.told[seat.Seat] = seat
			f.Client.Push(tx, frame.OpResident, seat)
		}
	}
}

func (s *Service) dropFollower(c *core.Client) {
	for _, p := range c.Lineage {
		followers := slices.DeleteFunc(s.followers[p], func(f *follower) bool { return f.Client == c })
		if len(followers) > 0 {
			s.followers[p] = followers
		} else {
			delete(s.followers, p)
		}
	}
}

func (s *Service) seat(role *claim.Role) frame.Seat {
	seat := frame.Seat{Seat: role.Owner.Seat, Role: role.Name, Session: role.Session, Generation: role.Generation}
	if !role.Leaving {
		seat.Wake = s.Store.wakingMessage(role.Name)
	}
	return seat
}
