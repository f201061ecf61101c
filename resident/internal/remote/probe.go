package remote

import (
	"context"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// A wait that leads to another machine sends a probe there, which each sidecar passes
// along its own waits. If it comes back to the wait that sent it, they form a ring.
// A probe follows all earlier mail on its link, so between two machines it cannot overtake a reply.

const (
	// probeAfter spares a probe for the many waits that end sooner.
	probeAfter = 2 * time.Second
	maxSteps   = 64
)

// probe says that the last of these waits is for the role To. In records, every step names its machine.
type probe struct {
	Steps []mail.Step `json:"steps"`
	To    string      `json:"to"`
}

// ring says that each of these waits is for the next, and the last for the first.
type ring struct {
	Steps []mail.Step `json:"steps"`
}

func (s *Feature) addProbes() {
	s.probes = link.Declare(s.links, "wait_probe", link.Handlers[probe]{Receive: s.receiveProbe})
	s.rings = link.Declare(s.links, "wait_ring", link.Handlers[ring]{Receive: s.receiveRing})
	s.mail.WaitBegan.Subscribe(func(w *mail.Waiter) {
		if len(s.mail.ChainsFrom(w)) == 0 {
			return
		}
		s.Background(func(ctx context.Context) {
			if pause.For(ctx, probeAfter) {
				s.RetryUntilStored(ctx, func(tx *ledger.Tx) { s.follow(tx, s.mail.ChainsFrom(w)) })
			}
		})
	})
}

// follow passes a probe on along each chain, or ends the ring that it has found.
func (s *Feature) follow(tx *ledger.Tx, chains []mail.Chain) {
	for _, chain := range chains {
		steps := rename(chain.Steps, s.global)
		if chain.Next != "" {
			role, machine := frame.SplitAddress(chain.Next)
			send(s, tx, s.probes, machine, "", probe{steps, role})
			continue
		}
		s.mail.BreakRing(chain.Steps)
		told := map[string]bool{"": true}
		for _, step := range chain.Steps {
			machine := frame.MachineOf(step.Role)
			if !told[machine] {
				told[machine] = true
				send(s, tx, s.rings, machine, "", ring{steps})
			}
		}
	}
}

func rename(steps []mail.Step, name func(string) string) []mail.Step {
	renamed := slices.Clone(steps)
	for i := range renamed {
		renamed[i].Role = name(renamed[i].Role)
	}
	return renamed
}

func wellFormed(steps []mail.Step) bool {
	return len(steps) > 0 && len(steps) <= maxSteps &&
		!slices.ContainsFunc(steps, func(step mail.Step) bool { return !frame.IsRemote(step.Role) || claim.CheckAddress(step.Role) != nil })
}

func (s *Feature) receiveProbe(tx *ledger.Tx, from string, p probe) error {
	if !wellFormed(p.Steps) || frame.MachineOf(p.Steps[len(p.Steps)-1].Role) != from {
		return frame.Invalidf("steps", "a probe needs up to %d waits, the last of them on its sender's machine", maxSteps)
	}
	role := s.Claims.Role(p.To)
	if role != nil && (s.shares(role.Project) || s.mail.HasWritten(p.To, p.Steps[len(p.Steps)-1].Role)) {
		s.follow(tx, s.mail.ChainsAfter(rename(p.Steps, s.Local), p.To))
	}
	return nil
}

// receiveRing needs no allowance: only a machine that a probe has reached knows the random id of a wait.
func (s *Feature) receiveRing(_ *ledger.Tx, _ string, r ring) error {
	if !wellFormed(r.Steps) {
		return frame.Invalidf("steps", "a ring needs up to %d waits", maxSteps)
	}
	s.mail.BreakRing(rename(r.Steps, s.Local))
	return nil
}
