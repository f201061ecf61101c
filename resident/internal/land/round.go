package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// busyPatience is how long a landing that has passed waits for agents at work in the target's checkout.
const busyPatience = 10 * time.Minute

// A round is one attempt to land the first landings of a line together.
type round struct {
	*runner
	who    workspace.Caller
	target *workspace.Target
	// settings is a folder with the target's settings.
	settings string
	// chain holds the landings that are merged, each on top of the one before. Their Commit is the result.
	chain []*landing
	// timeout is what a test run gets unless the settings say otherwise.
	timeout time.Duration
}

// round deals with at least the first of the landings, unless the target moves or the sidecar stops.
func (r *runner) round(ctx context.Context, who workspace.Caller, list []*landing) {
	// Those that skip the tests must not get in on the strength of others, or make others skip them.
	at := slices.IndexFunc(list, func(l *landing) bool { return l.NoTest != list[0].NoTest })
	if at >= 0 {
		list = list[:at]
	}
	rd := &round{runner: r, who: who, timeout: suiteTime}
	err := rd.play(ctx, list)
	if err == nil || errors.Is(err, workspace.ErrTargetMoved) {
		return
	}
	if len(rd.chain) > 0 {
		list = rd.chain
	}
	for _, l := range list {
		if l.State == queued {
			r.fail(ctx, l, frame.LandRefused, reason(err), nobody)
		}
	}
}

func (rd *round) play(ctx context.Context, list []*landing) (err error) {
	candidates := make([]workspace.Candidate, len(list))
	for i, l := range list {
		candidates[i] = l.Candidate
	}
	if rd.target, err = rd.worktrees.Manager.OpenTarget(ctx, rd.who, candidates); err != nil {
		return err
	}
	defer func() {
		if err := rd.target.Close(context.WithoutCancel(ctx)); err != nil {
			rd.Log.Warn().Err(err).Msg("cannot remove the worktree of a landing")
		}
	}()
	var remove func()
	rd.settings, remove, err = rd.target.Settings(ctx)
	defer remove()
	if err != nil {
		return err
	}
	tests, err := rd.wantsTests(rd.settings)
	if err != nil {
		return err
	}
	tests = tests && !list[0].NoTest
	for _, l := range list {
		// On a target that fails alone, only a branch that mends it can land, so each is tried by itself.
		if len(rd.chain) == 0 || !rd.targetFails() {
			rd.merge(ctx, l, tests)
		}
	}
	switch {
	case len(rd.chain) == 0:
		return nil
	case tests:
		return rd.landPassing(ctx)
	}
	return rd.land(ctx, rd.chain)
}

// merge adds a landing to the chain, or ends it, or leaves it for a later round if it only fails on top of the others.
func (rd *round) merge(ctx context.Context, l *landing, forTests bool) {
	if l.Commit != "" && rd.target.Has(ctx, l.Commit) { // the last sidecar was killed just after it had moved the target
		rd.conclude(ctx, []*landing{l}, frame.Landed)
		return
	}
	rd.say("merging %s into %s", l.Branch, l.Target)
	if !rd.commitLeft(ctx, l) {
		return
	}
	alone, err := rd.target.Preview(ctx, rd.target.Base, l.Tip)
	switch {
	case err != nil:
		rd.fail(ctx, l, frame.LandRefused, reason(err), nobody)
		return
	case alone.Empty:
		rd.conclude(ctx, []*landing{l}, frame.LandEmpty)
		return
	case len(alone.Conflicts) > 0:
		rd.fail(ctx, l, frame.LandConflict, "It conflicts in "+wording.Some(alone.Conflicts)+".", itsWorker)
		return
	}
	head := rd.target.Base
	if len(rd.chain) > 0 {
		head = rd.chain[len(rd.chain)-1].Commit
		together, err := rd.target.Preview(ctx, head, l.Tip)
		if err != nil || together.Empty || len(together.Conflicts) > 0 {
			return
		}
	}
	l.Commit, err = rd.target.Join(ctx, head, workspace.Branch{Name: l.Branch, Tip: l.Tip, Style: l.Style, Message: l.Message}, forTests)
	if err == nil {
		rd.chain = append(rd.chain, l)
	} else if len(rd.chain) == 0 {
		rd.fail(ctx, l, frame.LandRefused, reason(err), nobody)
	}
}

// commitLeft fixes the commit that is to land, and is false if the landing has failed.
func (rd *round) commitLeft(ctx context.Context, l *landing) bool {
	who, known := rd.callerOf(l) // the commit is by whoever asked
	if !known {
		who = rd.who
	}
	tip, err := l.Tip, rd.worktrees.Manager.StillThere(ctx, who, l.Candidate)
	if err != nil {
		rd.fail(ctx, l, frame.LandRefused, reason(err), nobody)
		return false
	}
	if tip != "" {
		return true
	}
	if tip, err = rd.worktrees.Manager.CommitLeft(ctx, who, l.Candidate, cmp.Or(l.Message, l.Summary, "Finish the work on "+l.Branch)); err != nil {
		outcome := frame.LandRefused
		if _, ok := errors.AsType[workspace.MarkersError](err); ok {
			outcome = frame.LandConflict
		}
		rd.fail(ctx, l, outcome, reason(err), itsWorker)
		return false
	}
	rd.update(ctx, l, func(tx *ledger.Tx, now *landing) {
		now.Tip = tip
		now.save(tx)
		rd.MarkChanged()
	})
	return ctx.Err() == nil
}

// land moves the target to the last of the landings, which follow on its present commit.
func (rd *round) land(ctx context.Context, list []*landing) error {
	if err := rd.awaitQuiet(ctx); err != nil {
		return err
	}
	rd.updateAll(ctx, list, func(tx *ledger.Tx, at int, now *landing) {
		now.Commit = list[at].Commit
		now.save(tx)
	})
	if err := rd.target.Move(ctx, list[len(list)-1].Commit); err != nil {
		return err
	}
	rd.conclude(ctx, list, frame.Landed)
	return nil
}

func (rd *round) awaitQuiet(ctx context.Context) error {
	for deadline := time.Now().Add(busyPatience); ; {
		busy, err := rd.busyOthers()
		if len(busy) == 0 || err != nil {
			return err
		}
		names := strings.Join(busy, ", ")
		if time.Now().After(deadline) {
			return fmt.Errorf("%s has been in the middle of a turn in the checkout of %s for ten minutes; land again when it is idle", names, rd.line.target)
		}
		rd.say("waiting for %s to end its turn in the checkout of %s", names, rd.line.target)
		if !pause.For(ctx, 200*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// busyOthers names the agents at work in the target's checkout. Those that have asked for
// a landing on it do not count, since they expect its files to change, and may be waiting for that.
func (rd *round) busyOthers() ([]string, error) {
	busy, err := rd.target.Busy()
	if len(busy) == 0 || err != nil {
		return nil, err
	}
	err = rd.Ledger.Do(func(tx *ledger.Tx) error {
		for _, l := range open(tx, func(l *landing) bool { return l.line() == rd.line }) {
			busy = slices.DeleteFunc(busy, func(role string) bool { return role == l.Asker })
		}
		return nil
	})
	return busy, err
}

// conclude records that the target has the work of the landings.
func (rd *round) conclude(ctx context.Context, list []*landing, outcome frame.LandOutcome) {
	rd.updateAll(ctx, list, func(tx *ledger.Tx, _ int, now *landing) {
		now.Outcome = outcome
		rd.worktrees.Manager.SetTarget(tx, now.Candidate)
		rd.store(tx, now, tidying)
	})
}
