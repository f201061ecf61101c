package land

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// A runner is the goroutine that works through one line.
type runner struct {
	*Feature
	line line

	// The feature's mutex guards these two.
	woken bool
	doing string

	// tested is the last commit of the target whose result this runner has seen, and alone is that result.
	tested string
	alone  frame.TestRun
}

// wake makes sure that a line is looked at once more.
func (s *Feature) wake(line line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.runners[line]
	if r == nil {
		r = &runner{Feature: s, line: line}
		s.runners[line] = r
		s.Background(r.run)
	}
	r.woken = true
}

func (r *runner) run(ctx context.Context) {
	if err := r.worktrees.Manager.RemoveStage(r.line.repository, r.line.target); err != nil {
		r.Log.Warn().Err(err).Msg("cannot remove the worktree of an interrupted landing")
	}
	for r.takeWaking() {
		for more := true; more && ctx.Err() == nil; {
			more = r.takeTurn(ctx)
		}
	}
}

// takeWaking is false, and the runner is gone, if nobody has woken it since the last call.
func (r *runner) takeWaking() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	woken := r.woken
	r.woken = false
	if !woken {
		delete(r.runners, r.line)
	}
	return woken
}

// takeTurn tidies up after landings, or else makes one round. It is true if there may be more to do.
func (r *runner) takeTurn(ctx context.Context) bool {
	var list []*landing
	err := r.Ledger.Do(func(tx *ledger.Tx) error {
		list = open(tx, func(l *landing) bool { return l.State != waiting && l.line() == r.line })
		return nil
	})
	if err != nil {
		return pause.For(ctx, time.Second)
	}
	if len(list) == 0 {
		return false
	}
	who, known := r.findCaller(ctx, list)
	if !known {
		r.tellOfPause(ctx, list)
		return false
	}
	landed := slices.DeleteFunc(slices.Clone(list), func(l *landing) bool { return l.State != tidying })
	if len(landed) == 0 {
		r.round(ctx, who, list)
		return true
	}
	var all sync.WaitGroup
	for _, l := range landed {
		own, known := r.callerOf(l)
		if !known {
			own = r.actingFor(l, who)
		}
		all.Go(func() { r.tidy(ctx, own, l) })
	}
	all.Wait()
	return true
}

func (r *runner) say(format string, args ...any) {
	r.mu.Lock()
	r.doing = safetext.Excerpt(fmt.Sprintf(format, args...), 400)
	r.mu.Unlock()
	r.announce()
}

// update changes the stored landing, which a task's end may have changed meanwhile, and copies it to l.
func (s *Feature) update(ctx context.Context, l *landing, change func(*ledger.Tx, *landing)) {
	s.updateAll(ctx, []*landing{l}, func(tx *ledger.Tx, _ int, now *landing) { change(tx, now) })
}

// updateAll is update for several landings in one transaction. It does nothing once the sidecar is stopping,
// since what has failed by then has failed for that reason.
func (s *Feature) updateAll(ctx context.Context, list []*landing, change func(tx *ledger.Tx, at int, now *landing)) {
	if ctx.Err() != nil {
		return
	}
	s.RetryUntilStored(ctx, func(tx *ledger.Tx) {
		for i, l := range list {
			for _, now := range load(tx, `id = ?`, l.ID) {
				change(tx, i, now)
				*l = *now
			}
		}
	})
}

// tellOfPause tells the askers that their landings cannot go on until somebody brings an environment.
func (r *runner) tellOfPause(ctx context.Context, list []*landing) {
	r.updateAll(ctx, list, func(tx *ledger.Tx, _ int, l *landing) {
		r.mail.Notify(tx, l.Asker, fmt.Sprintf("The landing of %s on %s is paused: the sidecar has restarted, and keeps nobody's environment. "+
			"It goes on with your next worktree command in that project, such as `bedsit worktree ls`.", l.Branch, l.Target))
	})
}

// tidy stops the agent of a worktree that has landed, removes the worktree, and ends the landing.
func (r *runner) tidy(ctx context.Context, who workspace.Caller, l *landing) {
	detail := r.tidyUp(ctx, who, l)
	r.update(ctx, l, func(tx *ledger.Tx, now *landing) {
		now.Detail = detail
		r.end(tx, now)
	})
}

func (r *runner) tidyUp(ctx context.Context, who workspace.Caller, l *landing) (detail string) {
	const stays = "Its worktree stays: "
	if l.Keep {
		return ""
	}
	var inside []worker
	if err := r.Ledger.Do(func(*ledger.Tx) error { inside = r.workersIn(l); return nil }); err != nil {
		return stays + reason(err)
	}
	for _, w := range inside {
		switch {
		case w.role == l.Asker || w.launcher == "":
			return stays + w.role + " works in it."
		case w.hasTask && (w.busy || l.LaunchTask != ""):
			return stays + w.role + " has an open task there."
		}
	}
	if len(inside) > 0 && !r.worktrees.Manager.HasOnly(ctx, who, l.Candidate, l.Tip) {
		return stays + "it has newer work."
	}
	stopped, err := r.launches.StopIn(ctx, l.Path, l.Asker)
	if err != nil {
		return stays + reason(err)
	}
	if len(stopped) > 0 {
		detail = "Stopped " + strings.Join(stopped, ", ") + ". "
	}
	if err := r.worktrees.Manager.RemoveLanded(ctx, who, l.Candidate); err != nil {
		return detail + stays + reason(err)
	}
	return detail + "Its worktree is removed."
}
