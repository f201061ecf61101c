package resident

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// successorTime is how long a claim is kept for the session that a detach announced.
const successorTime = 10 * time.Second

// resumeClaims takes up the claims that the last sidecar left. Until their hosts
// reconnect they are disconnected, and as firmly held as ever.
func (s *sidecar) resumeClaims() error {
	return s.ledger.Do(func(tx *ledger.Tx) error {
		for _, p := range slices.Collect(s.claims.Processes()) {
			if peer.Process(p).Alive() {
				s.watch(p)
			} else {
				s.bury(tx, p)
			}
		}
		for role := range s.claims.Roles() {
			if role.Leaving {
				s.awaitSuccessor(role.Name)
			}
		}
		return nil
	})
}

// watch frees a process's claims when the kernel reports its death.
func (s *sidecar) watch(p claim.Process) {
	if s.watched[p] {
		return
	}
	s.watched[p] = true
	s.background(func(ctx context.Context) {
		if !outlive(ctx, peer.Process(p)) {
			return
		}
		s.insist(ctx, func(tx *ledger.Tx) {
			delete(s.watched, p)
			s.bury(tx, p)
		})
	})
}

// outlive reports whether p ended before ctx did.
func outlive(ctx context.Context, p peer.Process) bool {
	for p.Wait(ctx) != nil {
		if !pause.For(ctx, time.Second) { // short of descriptors, or stopping
			return false
		}
	}
	return true
}

func (s *sidecar) bury(tx *ledger.Tx, p claim.Process) {
	for _, role := range slices.Clone(s.claims.HeldBy(p)) {
		s.vacating(tx, *role, "has died or exited")
	}
	s.claims.Died(p)
}

// arrived follows a session taking a claim, or a process taking a role without one.
func (s *sidecar) arrived(tx *ledger.Tx, g claim.Grant, reason frame.Reason) {
	s.watch(g.Owner.Process)
	role := s.claims.Role(g.Role)
	s.addProject(tx, role.Project)
	s.mail.EndWaits(g.Role)
	s.mail.Arrived(tx, g.Role, g.Effect == claim.Moved)
	s.presenceOf(g.Role).attention, s.presenceOf(g.Role).onlyne = "", onlynePlugin{}
	if g.Claimed() {
		tx.Exec(`UPDATE sessions SET seen = ? WHERE id = ?`, time.Now().UnixMilli(), s.presenceOf(g.Role).session)
		tx.Exec(`INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?)`, g.Session, g.Role, scratchName(g.Session), time.Now().UnixMilli())
	}
	s.presenceOf(g.Role).session = g.Session
	if g.Effect == claim.Moved {
		s.event(tx, frame.EventMoved, g.Role, fmt.Sprintf("the claim moved to session %s on %s (generation %d)", g.Session, reason, g.Generation))
		return
	}
	who := "session " + g.Session
	if !g.Claimed() {
		who = "a session without an id"
	}
	s.event(tx, frame.EventMounted, g.Role, fmt.Sprintf("%s of pid %d is resident (generation %d)", who, g.Owner.PID, g.Generation))
	s.launchMounted(tx, g.Role)
}

// vacating follows a role losing its holder. It takes the role as it was; how completes "ROLE ...".
func (s *sidecar) vacating(tx *ledger.Tx, was claim.Role, how string) {
	s.mail.EndWaits(was.Name)
	s.mail.Left(tx, was.Name, how)
	tx.Exec(`UPDATE sessions SET seen = ? WHERE id = ?`, time.Now().UnixMilli(), was.Session)
	s.view.tellFollowers(tx, was.Owner.Process, frame.Seat{Seat: was.Owner.Seat, Role: was.Name, Generation: was.Generation})
	s.event(tx, frame.EventReleased, was.Name, "its holder "+how)
}

// parted applies a detach.
func (s *sidecar) parted(tx *ledger.Tx, c *conn, reason frame.Reason) {
	role := s.claims.Role(c.grant.Role)
	if role == nil {
		return
	}
	reason, ends := s.onlyneDetach(c, reason)
	if !ends {
		s.unbind(c)
		return
	}
	was, unnamed := *role, s.presenceOf(role.Name).unnamed(role.Owner)
	switch s.claims.Detach(c.grant, reason) {
	case claim.Unchanged:
	case claim.Awaiting:
		s.awaitSuccessor(was.Name)
	case claim.Released:
		s.vacating(tx, was, "has quit")
		if unnamed != nil { // its turn has come again
			if grant, err := s.claims.Hello(claim.Hello{Lineage: []claim.Process{was.Owner.Process}, Role: was.Name,
				Origin: frame.Origin{Seat: was.Owner.Seat, Permissions: was.Declared}}); err == nil {
				s.arrived(tx, grant, "")
			}
		}
	}
	s.unbind(c)
}

func (s *sidecar) awaitSuccessor(name string) {
	p := s.presenceOf(name)
	p.partings++
	parting := p.partings
	s.background(func(ctx context.Context) {
		if !pause.For(ctx, successorTime) {
			return
		}
		s.insist(ctx, func(tx *ledger.Tx) {
			if role := s.claims.Role(name); role != nil && role.Leaving && p.partings == parting {
				s.vacating(tx, *role, "ended its session and started no other")
				s.claims.Expire(name)
			}
		})
	})
}

func release(s *sidecar, tx *ledger.Tx, _ caller, args frame.Release) (frame.RoleInfo, error) {
	role, err := s.mail.Lookup(args.Role)
	if err != nil {
		return frame.RoleInfo{}, err
	}
	if role.Held() {
		for _, c := range s.presenceOf(role.Name).conns {
			c.push(tx, frame.OpBye, frame.Bye{Reason: frame.ByeReleased})
		}
		s.vacating(tx, *role, "was released by the operator")
	}
	s.launchReleased(tx, role.Name)
	s.claims.Release(role.Name)
	return s.describe(role), nil
}
