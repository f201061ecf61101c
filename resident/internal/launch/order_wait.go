package launch

import (
	"context"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// answerTime is how long a machine may take to answer a probe, before a call gives up on it. It ends no launch.
const answerTime = 15 * time.Second

// reach refuses a machine that does not answer just now, or that would not take an order.
func (s *Feature) reach(ctx context.Context, machine string) error {
	peer, err := s.members.Refresh(ctx, machine)
	if err != nil {
		return err
	}
	if peer.State != frame.MachineOnline || peer.Card == nil {
		return unreachable(machine)
	}
	if !slices.Contains(peer.Card.Features, orderKind) {
		return frame.Errorf(frame.MachineTooOld, "the bedsit on %s cannot launch for another machine", machine).WithFix("a person can upgrade it there")
	}
	return s.probe(ctx, machine)
}

func (s *Feature) probe(ctx context.Context, machine string) error {
	probing, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	err := s.members.Probe(probing, machine)
	if err != nil && ctx.Err() == nil && probing.Err() != nil {
		return unreachable(machine)
	}
	return err
}

func unreachable(machine string) error {
	return frame.Errorf(frame.CodeMachineUnreachable, "%s cannot be reached just now", machine).WithFix("see `bedsit machines`, and try again once it is online")
}

// awaitAnswer waits for as long as the machine answers probes, since a fetch or a setup can take minutes.
func (s *Feature) awaitAnswer(ctx context.Context, machine string, answers <-chan answer) ([]frame.Launched, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pause.For(ctx, answerTime/3) {
			if err := s.probe(ctx, machine); err != nil {
				cancel(err)
			}
		}
	}()
	select {
	case got := <-answers:
		if got.Refusal != nil {
			return nil, got.Refusal
		}
		return got.Agents, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// handOver gives an answer to the call that waits for it, and reports whether there is one.
func (s *Feature) handOver(tx *ledger.Tx, q question, got answer) bool {
	answers, awaited := s.awaited[q]
	tx.AfterCommit(func() {
		select {
		case answers <- got:
		default:
		}
	})
	return awaited
}

func (s *Feature) stopAwaiting(q question, answers chan answer) {
	if s.awaited[q] == answers {
		delete(s.awaited, q)
	}
}
