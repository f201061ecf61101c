package roles

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/sessions"
)

// successorTime is how long a claim is kept for the session that a detach announced.
const successorTime = 10 * time.Second

// resumeClaims takes up the claims that the last sidecar left. Until their hosts
// reconnect they are disconnected, and as firmly held as ever.
func (s *Roles) resumeClaims() error {
	return s.Ledger.Do(func(tx *ledger.Tx) error {
		for _, p := range slices.Collect(s.Claims.Processes()) {
			if peer.Process(p).Alive() {
				s.watch(p)
			} else {
				s.ProcessDied(tx, p)
			}
		}
		for role := range s.Claims.Roles() {
			if role.Leaving {
				s.awaitSuccessor(role.Name)
			}
		}
		return nil
	})
}

// watch frees a process's claims when the kernel reports its death.
func (s *Roles) watch(p claim.Process) {
	if s.watched[p] {
		return
	}
	s.watched[p] = true
	s.Background(func(ctx context.Context) {
		if !core.WaitExit(ctx, peer.Process(p)) {
			return
		}
		s.RetryUntilStored(ctx, func(tx *ledger.Tx) {
			delete(s.watched, p)
			s.ProcessDied(tx, p)
		})
	})
}

// ProcessDied frees the roles of a process that has ended.
func (s *Roles) ProcessDied(tx *ledger.Tx, p claim.Process) {
	for _, role := range slices.Clone(s.Claims.HeldBy(p)) {
		s.holderLeft(tx, *role, "has died or exited")
	}
	s.Claims.Died(p)
}

// freeIfDead is for a host that is restarted at once, and gets here before the news of its death.
func (s *Roles) freeIfDead(tx *ledger.Tx, name string) {
	role := s.Claims.Role(name)
	if role == nil {
		return
	}
	p := role.Process()
	if p.PID != 0 && !peer.Process(p).Alive() {
		tx.Aside(func() { s.ProcessDied(tx, p) })
	}
}

func (s *Roles) arrived(tx *ledger.Tx, g claim.Grant, reason frame.Reason) {
	s.watch(g.Owner.Process)
	s.projects.Add(tx, s.Claims.Role(g.Role).Project)
	p := s.presenceOf(g.Role)
	if g.Claimed() {
		sessions.Left(tx, p.session)
		sessions.Arrived(tx, g.Session, g.Role)
	}
	p.session = g.Session
	s.Arrived.Emit(tx, Arrival{Grant: g, Replaces: g.Effect == claim.Moved, Reason: reason})
	if g.Effect == claim.Moved {
		s.LogEvent(tx, frame.EventMoved, g.Role, fmt.Sprintf("the claim moved to session %s on %s (generation %d)", g.Session, reason, g.Generation))
		return
	}
	who := "session " + g.Session
	if !g.Claimed() {
		who = "a session without an id"
	}
	s.LogEvent(tx, frame.EventMounted, g.Role, fmt.Sprintf("%s of pid %d is resident (generation %d)", who, g.Owner.PID, g.Generation))
}

func (s *Roles) holderLeft(tx *ledger.Tx, was claim.Role, why string) {
	sessions.Left(tx, was.Session)
	s.Left.Emit(tx, Departure{Role: was, Why: why})
	s.LogEvent(tx, frame.EventReleased, was.Name, "its holder "+why)
}

func (s *Roles) detach(r *core.Request) error {
	args, err := core.Decode[frame.Detach](r)
	if err != nil {
		return err
	}
	_ = r.Run(0, func(tx *ledger.Tx, _ core.Caller) (any, error) {
		s.applyDetach(tx, r.Client, args.Reason)
		return nil, nil
	})
	r.Client.HangUp()
	return nil
}

func (s *Roles) applyDetach(tx *ledger.Tx, c *core.Client, reason frame.Reason) {
	role := s.Claims.Role(c.Grant.Role)
	if role == nil {
		return
	}
	d := Detaching{Client: c, Reason: reason}
	s.Detaching.Emit(&d)
	if d.KeepsSession {
		s.unbind(c)
		return
	}
	was, unnamed := *role, s.presenceOf(role.Name).unnamed(role.Owner)
	switch s.Claims.Detach(c.Grant, d.Reason) {
	case claim.Unchanged:
	case claim.Awaiting:
		s.awaitSuccessor(was.Name)
	case claim.Released:
		s.holderLeft(tx, was, HasQuit)
		if unnamed != nil { // a session without an id takes the role back
			origin := frame.Origin{Seat: was.Owner.Seat, Permissions: was.Declared}
			grant, err := s.Claims.Hello(claim.Hello{Lineage: []claim.Process{was.Owner.Process}, Role: was.Name, Origin: origin})
			if err == nil {
				s.arrived(tx, grant, "")
			}
		}
	}
	s.unbind(c)
}

func (s *Roles) awaitSuccessor(name string) {
	p := s.presenceOf(name)
	p.detaches++
	detach := p.detaches
	s.Background(func(ctx context.Context) {
		if !pause.For(ctx, successorTime) {
			return
		}
		s.RetryUntilStored(ctx, func(tx *ledger.Tx) {
			role := s.Claims.Role(name)
			if role != nil && role.Leaving && p.detaches == detach {
				s.holderLeft(tx, *role, "ended its session and started no other")
				s.Claims.Expire(name)
			}
		})
	})
}

// Release frees a role for the operator.
func (s *Roles) Release(tx *ledger.Tx, role *claim.Role) {
	if role.Held() {
		for _, c := range s.Clients(role.Name) {
			c.Push(tx, frame.OpBye, frame.Bye{Reason: frame.ByeReleased})
		}
		s.holderLeft(tx, *role, "was released by the operator")
	}
	s.Released.Emit(tx, role.Name)
	s.Claims.Release(role.Name)
}
